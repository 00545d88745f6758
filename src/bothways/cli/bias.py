"""`bothways bias ...`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer
from typer.core import TyperCommand

import bothways
from bothways import defaults
from bothways.cli import bias_tables
from bothways.cli.console import print_json, printable, progress_bar
from bothways.cli.options import Device, Dtype, Encoding, Json, Model, Seed, TextFiles
from bothways.folders import BIAS, check_destination
from bothways.reporting import log

app = Typer(help="Adapt a language model to a domain from token counts.", no_args_is_help=True)

Folder = Annotated[str, Argument(metavar="DIR", help="A folder from `bias fit`, or a hub id.")]
OtherModel = Annotated[
    str | None, Option(metavar="ID|DIR", help="Another model with the same vocabulary.")
]
Strength = Annotated[float, Option(help="Multiplies the bias. 0 is the plain model.")]


class _ManySources(TyperCommand):
    """Reads `--source a b` as two sources. Left alone, b would be counted as target text."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for argument in args:
            after_source = spelled[-2:-1] == ["--source"] or "".join(spelled[-1:]).startswith(
                "--source="
            )
            if after_source and not argument.startswith("-"):
                spelled.append("--source")
            spelled.append(argument)
        return super().parse_args(ctx, spelled)


@app.command(cls=_ManySources)
def fit(
    text: TextFiles,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    model: Model = defaults.MODEL,
    source: Annotated[
        list[Path] | None,
        Option(metavar="TEXT...", help="What the model was trained on, for the paper's method."),
    ] = None,
    bound: Annotated[
        float | None,
        Option(
            help="The most that a token's odds are multiplied or divided by.",
            show_default=f"{defaults.BIAS_BOUND:g} with --source, else chosen on held-out text",
        ),
    ] = None,
    min_count: Annotated[
        int | None,
        Option(
            help="A token seen less often gets no bias.",
            show_default=f"{defaults.BIAS_MIN_COUNT} with --source, else 0",
        ),
    ] = None,
    check: Annotated[
        bool, Option(help="Measure on held-out text. --source with --no-check loads no weights.")
    ] = True,
    window: Annotated[
        int | None,
        Option(help="Tokens that the model reads at once.", show_default=str(defaults.BIAS_WINDOW)),
    ] = None,
    sample: Annotated[
        int, Option(help="Tokens that the model reads in all. The whole text is counted.")
    ] = defaults.BIAS_SAMPLE,
    seed: Seed = 0,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    dtype: Dtype = "auto",
    json: Json = False,
) -> None:
    """Fit a bias on a model's logits to your text."""
    check_destination(out.expanduser(), BIAS)
    with progress_bar() as progress:
        bias = bothways.fit_bias(
            text,
            model=model,
            source=source,
            bound=bound,
            min_count=min_count,
            check=check,
            window=window,
            sample=sample,
            seed=seed,
            encoding=encoding,
            device=device,
            dtype=dtype,
            progress=progress,
        )
    bias.save(out)
    bias_tables.print_bias(bias, 10, json=json)
    log.info("Saved the bias to %s.", out)


@app.command()
def show(
    folder: Folder,
    top: Annotated[int, Option(min=0, help="Tokens to list on each side.")] = 25,
    json: Json = False,
) -> None:
    """List the most raised and lowered tokens, and the settings."""
    bias_tables.print_bias(bothways.load_bias(folder), top, json=json)


@app.command()
def evaluate(
    folder: Folder,
    text: TextFiles,
    window: Annotated[
        int | None, Option(help="Tokens that the model reads at once.", show_default="the fit's")
    ] = None,
    grid: Annotated[
        bool, Option("--grid", help="Also try other bounds and minimum counts.")
    ] = False,
    strength: Strength = 1.0,
    model: OtherModel = None,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    dtype: Dtype = "auto",
    json: Json = False,
) -> None:
    """Measure perplexity on text, with the bias and without."""
    bias = bothways.load_bias(folder, model=model, device=device, dtype=dtype)
    with progress_bar() as progress:
        options: Any = {"window": window, "strength": strength, "encoding": encoding}
        table = bias.grid(text, progress=progress, **options) if grid else None
        effect = table.fitted if table else bias.evaluate(text, progress=progress, **options)
    if json:
        print_json(asdict(effect) | ({"grid": asdict(table)} if table else {}))
        return
    if table:
        bias_tables.print_grid(table)
    print(bias_tables.verdict("Perplexity", effect))


@app.command()
def generate(
    folder: Folder,
    prompt: Annotated[str, Argument(help="The text to continue.")],
    strength: Strength = 1.0,
    max_tokens: Annotated[int, Option(help="The most tokens to write.")] = 50,
    temperature: Annotated[float, Option(help="0 always takes the likeliest token.")] = 1.0,
    seed: Seed = 0,
    model: OtherModel = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
) -> None:
    """Continue a prompt with the biased model."""
    bias = bothways.load_bias(folder, model=model, device=device, dtype=dtype)
    text = bias.generate(
        prompt, strength=strength, max_tokens=max_tokens, temperature=temperature, seed=seed
    )
    print(printable(text))


@app.command()
def export(
    folder: Folder,
    format: Annotated[str, Option(metavar="openai|vllm|llama.cpp", help="The kind of server.")],
    max_entries: Annotated[
        int | None, Option(help="Keep this many tokens.", show_default="the server's limit")
    ] = None,
    strength: Strength = 1.0,
    measure: Annotated[
        Path | None, Option(metavar="TEXT", help="Measure the gain that is left on this text.")
    ] = None,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    dtype: Dtype = "auto",
) -> None:
    """Print the bias as JSON for a request to an inference server."""
    bias = bothways.load_bias(folder, device=device, dtype=dtype)
    with progress_bar() as progress:
        exported = bias.export(
            format,
            max_entries=max_entries,
            strength=strength,
            measure=measure,
            encoding=encoding,
            progress=progress,
        )
    print_json(exported.request)
    log.info("%s", bias_tables.gain_left(exported))
    log.info("The ids hold only for a model with the tokenizer of %s.", bias.model)
