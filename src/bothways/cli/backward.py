"""`bothways backward ...`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import bothways
from bothways import defaults
from bothways.cli.console import is_leader, print_json, progress_bar
from bothways.cli.options import Device, Dtype, Encoding, Json, Model, Seed, TextFiles

app = Typer(help="Train and measure backward language models.", no_args_is_help=True)


@app.command()
def train(
    text: TextFiles,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    model: Model = defaults.MODEL,
    minutes: Annotated[
        float | None, Option(help="Train this long.", show_default=str(defaults.BACKWARD_MINUTES))
    ] = None,
    tokens: Annotated[int | None, Option(help="Train on this many tokens instead.")] = None,
    size: Annotated[
        int, Option(help="Layers, each 64 times this wide. 12 is the paper's 124M parameters.")
    ] = defaults.BACKWARD_SIZE,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint in --out.")] = False,
    seed: Seed = 0,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    dtype: Dtype = "auto",
    json: Json = False,
) -> None:
    """Train a backward LM for a model, on unlabelled text."""
    with progress_bar() as progress:
        held_out = bothways.train_backward(
            text,
            out,
            model=model,
            minutes=minutes,
            tokens=tokens,
            size=size,
            resume=resume,
            seed=seed,
            encoding=encoding,
            device=device,
            dtype=dtype,
            progress=progress,
        )
    if is_leader():
        _print_perplexity("Held-out perplexity", asdict(held_out), json)


@app.command()
def evaluate(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder from `backward train`.")],
    text: TextFiles,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    dtype: Dtype = "auto",
    json: Json = False,
) -> None:
    """Measure a backward LM's perplexity on text."""
    result = bothways.evaluate_backward(folder, text, encoding=encoding, device=device, dtype=dtype)
    _print_perplexity("Perplexity", asdict(result), json)


def _print_perplexity(title: str, result: dict[str, float], json: bool) -> None:
    if json:
        print_json(result)
    else:
        print(
            f"{title} {result['perplexity']:.1f} on {result['tokens']:,} tokens "
            f"(token counts alone give {result['unigram_perplexity']:.1f})."
        )
