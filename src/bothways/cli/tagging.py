"""`bothways train` and `bothways evaluate`"""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bothways
from bothways import defaults
from bothways.cli import options
from bothways.cli.console import is_leader, print_json, printable, progress_bar
from bothways.cli.tables import headline, print_scores
from bothways.data.files import list_files
from bothways.folders import TAGGER, check_destination


@options.reads_files(labelled=True)
def train(
    data: options.Labelled,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    dev: Annotated[Path | None, Option(help="Labelled data to score and calibrate on.")] = None,
    model: Annotated[
        str, Option(metavar="ID|DIR", help="A decoder or an encoder: a hub id or a folder.")
    ] = defaults.MODEL,
    backward: Annotated[
        str, Option(metavar="auto|none|echo|ID|DIR", help="Where right context comes from.")
    ] = "auto",
    recipe: Annotated[
        str, Option(metavar="default|paper", help="`paper` is the head of Goto et al. (2024).")
    ] = "default",
    shots: Annotated[
        int | None, Option(metavar="K", help="Train on only K sentences for each label.")
    ] = None,
    seed: options.Seed = 0,
    task: options.TaskName = None,
    layer: Annotated[
        int | None, Option(metavar="N", help="The deepest layer to read. `probe` names one.")
    ] = None,
    adapt: Annotated[
        str, Option(help="What trains beside the head.", metavar="|".join(defaults.ADAPTATIONS))
    ] = "frozen",
    rank: Annotated[
        int | None, Option(help="LoRA's rank.", show_default=f"{defaults.LORA_RANK}")
    ] = None,
    alpha: Annotated[
        float | None, Option(help="LoRA's scale.", show_default="twice the rank")
    ] = None,
    target_modules: Annotated[
        list[str] | None,
        Option(
            help="LoRA's matrices, as in q_proj,v_proj or attention.",
            show_default=defaults.LORA_TARGETS,
        ),
    ] = None,
    prefix_length: Annotated[
        int | None,
        Option(help="Keys and values in a prefix.", show_default=f"{defaults.PREFIX_LENGTH}"),
    ] = None,
    attention: Annotated[
        str,
        Option(
            help="Whether a tuned decoder's tokens see those after them. auto: if it allows.",
            metavar="|".join(defaults.ATTENTIONS),
        ),
    ] = "auto",
    epochs: Annotated[int | None, Option(help="Of tuning, or else of the head.")] = None,
    learning_rate: Annotated[float | None, Option(help="Of tuning, or else of the head.")] = None,
    resume: Annotated[bool, Option(help="Go on from DIR.checkpoint, after a kill.")] = False,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Train a tagger, or a classifier or regressor of texts."""
    started = time.monotonic()
    check_destination(out, TAGGER)
    list_files([data, *filter(None, [dev])])
    with progress_bar() as progress:
        tagger = bothways.train(
            data,
            dev=dev,
            model=model,
            backward=backward,
            recipe=recipe,
            shots=shots,
            seed=seed,
            task=task,
            layer=layer,
            adapt=adapt,
            rank=rank,
            alpha=alpha,
            target_modules=",".join(target_modules) if target_modules else None,
            prefix_length=prefix_length,
            attention=attention,
            epochs=epochs,
            learning_rate=learning_rate,
            checkpoint=f"{out.resolve()}.checkpoint",
            resume=resume,
            device=device,
            dtype=dtype,
            progress=progress,
            **reading,
        )
    if not is_leader():
        return
    tagger.save(out)
    seconds = time.monotonic() - started
    if json:
        print_json({"out": str(out), "seconds": round(seconds, 1), **tagger.training})
        return
    kind = {"classes": "classifier", "regression": "regressor"}.get(tagger.task, "tagger")
    trained = f"{tagger.training['trained_parameters']:,} trained parameters"
    print(printable(f"Saved the {kind} to {out} in {seconds:.0f} s, with {trained}."))
    if tagger.training["scores"] is None:
        print("It has no score, as no labels were held out. Give some with --dev.")
    else:
        print(f"{headline(tagger.training['scores'])} of {tagger.training['scored_on']}.")


@options.reads_files(labelled=True)
def evaluate(
    folder: options.SavedTagger,
    gold: options.Gold,
    errors: options.Errors = False,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Score a tagger on labelled data."""
    list_files(gold)
    with progress_bar() as progress:
        tagger = bothways.load(folder, device=device, dtype=dtype)
        scores = tagger.evaluate(gold, progress=progress, **reading)
    print_scores(scores, errors=errors, json=json)
