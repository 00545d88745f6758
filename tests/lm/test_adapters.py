import pytest
import torch
import transformers

from bothways import BothwaysError
from bothways.lm import prefix
from bothways.lm.adapters import Adaptation
from bothways.lm.backbone import load_backbone
from bothways.lm.batching import PADDING
from bothways.lm.sources import locate
from tests import toys
from tests.lm.test_states import FLOAT32

IDS = torch.tensor([[5, 9, 20, 7, 11], [8, 3, PADDING, PADDING, PADDING]])
EVERY_MODEL = pytest.mark.parametrize("architecture", [*toys.ARCHITECTURES, *toys.ENCODERS])


@pytest.fixture
def adapted(make_model):
    def load(architecture, kind=None, depth=3, **options):
        backbone = load_backbone(locate(str(make_model(architecture))), FLOAT32)
        options = {"attention": "auto" if backbone.is_encoder else "causal"} | options
        return backbone.adapted(Adaptation.of_options(kind, **options), depth) if kind else backbone

    return load


def top(backbone):
    return backbone.model.hidden_states(IDS, [3])[0][IDS != PADDING]


@EVERY_MODEL
def test_lora_starts_equal_to_the_base_model(adapted, architecture):
    tuned, base = top(adapted(architecture, "lora")), top(adapted(architecture))
    torch.testing.assert_close(tuned, base, atol=1e-4, rtol=1e-4)


@EVERY_MODEL
def test_a_prefix_that_gets_no_attention_changes_nothing(adapted, architecture, monkeypatch):
    tuned, base = adapted(architecture, "prefix"), top(adapted(architecture))
    assert not torch.allclose(top(tuned), base, atol=1e-4)
    monkeypatch.setattr(prefix, "_HANDICAP", -torch.inf)
    torch.testing.assert_close(top(tuned), base, atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:`past_key_values`")
def test_a_prefix_equals_transformers_cache_of_past_tokens(adapted, make_model, monkeypatch):
    monkeypatch.setattr(prefix, "_HANDICAP", 0.0)
    tuned = adapted("llama", "prefix", depth=4)
    cache = transformers.DynamicCache()
    for layer, (keys, values) in enumerate(tuned.trained.values()):
        cache.update(keys[None], values[None], layer)
    module = transformers.AutoModel.from_pretrained(make_model("llama"))
    truth = module(IDS[:1], past_key_values=cache, position_ids=torch.arange(5)[None])
    torch.testing.assert_close(tuned.model.hidden_states(IDS[:1], [4])[0], truth.last_hidden_state)


@pytest.mark.parametrize(
    ("architecture", "kind", "options", "count"),
    [
        # Three layers, 32 wide. Llama's two key heads of 8 make keys and values 16 wide.
        ("llama", "lora", {"rank": 2}, 3 * 2 * (2 * (32 + 32) + 2 * (32 + 16) + 3 * (32 + 48))),
        ("llama", "lora", {"rank": 3, "target_modules": "v_proj,up_proj"}, 3 * 3 * (48 + 80)),
        (
            "gpt2",
            "lora",
            {"rank": 2, "target_modules": "attention"},
            3 * 2 * ((32 + 96) + (32 + 32)),
        ),
        ("bert", "lora", {"rank": 2}, 3 * 2 * (4 * (32 + 32) + 2 * (32 + 48))),
        ("llama", "prefix", {"prefix_length": 5}, 2 * 3 * 5 * 16),
        ("bert", "prefix", {"prefix_length": 5}, 2 * 3 * 5 * 32),
    ],
)
def test_counts_match_their_formulas(adapted, architecture, kind, options, count):
    trained = adapted(architecture, kind, **options).trained
    assert sum(parameter.numel() for parameter in trained.values()) == count


@EVERY_MODEL
@pytest.mark.parametrize("kind", ["prefix", "lora", "full"])
def test_a_gradient_reaches_all_that_is_counted(adapted, architecture, kind):
    backbone = adapted(architecture, kind)
    top(backbone).square().sum().backward()
    assert backbone.trained
    assert all(parameter.grad is not None for parameter in backbone.trained.values())


@pytest.mark.parametrize("architecture", toys.ARCHITECTURES)
@pytest.mark.parametrize("kind", ["prefix", "lora", "full"])
def test_a_lifted_mask_equals_transformers_own_in_the_first_layer(
    adapted, make_model, monkeypatch, architecture, kind
):
    """Deeper layers differ, because transformers lets the start token see the others too."""
    monkeypatch.setattr(prefix, "_HANDICAP", -torch.inf)
    lifted = adapted(architecture, kind, attention="bidirectional").model
    module = transformers.AutoModel.from_pretrained(
        make_model(architecture), attn_implementation="eager"
    )
    module.config.is_causal = False
    for ids, states in zip(IDS, lifted.hidden_states(IDS, [1])[0], strict=True):
        real = ids[None, ids != PADDING]
        truth = module(real, output_hidden_states=True).hidden_states[1][0]
        torch.testing.assert_close(states[1 : len(truth)], truth[1:], atol=1e-4, rtol=1e-4)


def test_a_lifted_mask_leaves_the_start_token_as_it_was(adapted):
    lifted, causal = top(adapted("llama", "lora", attention="auto")), top(adapted("llama"))
    torch.testing.assert_close(lifted[0], causal[0], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(lifted[1], causal[1], atol=0.01)


@pytest.mark.parametrize(
    ("architecture", "sizes"),
    [
        ("bloom", {"n_layer": 4, "n_head": 4}),  # Takes its positions from the mask.
        ("gpt_neo", {"num_layers": 4, "attention_types": [[["global"], 4]]}),  # Adds its own.
    ],
)
def test_a_mask_that_cannot_be_lifted_stays(adapted, monkeypatch, architecture, sizes):
    monkeypatch.setitem(toys.ARCHITECTURES, architecture, {"hidden_size": 32, **sizes})
    tuned = adapted(architecture, "lora", attention="auto")
    assert tuned.adaptation.attention == "causal"
    torch.testing.assert_close(top(tuned), top(adapted(architecture)), atol=1e-4, rtol=1e-4)
    with pytest.raises(BothwaysError, match="cannot be lifted"):
        adapted(architecture, "lora", attention="bidirectional")


def test_an_encoder_is_never_made_causal(adapted):
    with pytest.raises(BothwaysError, match="is an encoder"):
        adapted("bert", "lora", attention="causal")


def test_a_prefix_counts_against_the_positions(adapted):
    assert adapted("gpt2", "prefix", prefix_length=10).model.context == 64 - 10


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("lora", {"target_modules": ["q_proj", "nope"]}, "attention, self_attn.q_proj"),
        ("lora", {"rank": 0}, "--rank must be"),
        ("prefix", {"rank": 4}, "need --adapt lora"),
        ("full", {"prefix_length": 4}, "needs --adapt prefix"),
        ("prefix", {"prefix_length": 33}, "at most 32"),
        ("frozen", {"attention": "bidirectional"}, "--attention needs --adapt"),
        ("lora", {"attention": "both"}, "--attention must be one of"),
        ("qlora", {}, "--adapt must be one of"),
    ],
)
def test_refusals(adapted, kind, options, cause):
    with pytest.raises(BothwaysError, match=cause):
        adapted("llama", kind, **options)
