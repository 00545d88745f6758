"""What Ray adds to tagging, and what a second process does to training."""

import shutil
from functools import partial
from typing import Any

from benchmarks.corpora import load_corpus, raw_lines
from benchmarks.processes import run, run_json
from benchmarks.workspace import Workspace, print_table

LINES = (1, 1500)
WAYS = {"one process": [], "two Ray workers": ["--workers", 2]}
TOKENS = 400_000

Result = dict[str, Any]


def tagging(work: Workspace, options: list[Any], count: int) -> Result:
    """The whole command, on lines of CrossNER."""
    tagger, text, out = (work.folder / name for name in ("scale-tagger", "scale.txt", "scale-out"))
    if not tagger.exists():
        data = work.data / "crossner/ai/train.txt"
        run(work.folder / "output", "bothways", "train", data, "--out", tagger)
    corpora = [load_corpus(work.data, name) for name in ("ai", "politics")]
    examples = [one for c in corpora for split in (c.dev, c.test) for one in split.examples][:count]
    text.write_text("".join(raw_lines(examples)), encoding="utf-8")
    shutil.rmtree(out, ignore_errors=True)
    cost = run(work.folder / "output", "bothways", "predict", tagger, text, "--out", out, *options)
    return {"seconds": cost["seconds"], "words": sum(len(one.words) for one in examples)}


def training(work: Workspace, processes: int) -> Result:
    """A backward LM of the default size, on Wikinews."""
    command = ["bothways"]
    if processes > 1:
        command = ["accelerate.commands.launch", "--multi_gpu", "--num_processes", processes, "-m"]
        command += ["bothways"]
    text, out = work.data / "text/wikinews.txt.gz", work.folder / f"backward-in-{processes}"
    options = ["--out", out, "--tokens", TOKENS, "--json"]
    return run_json(work.folder, *command, "backward", "train", text, *options)


def main() -> None:
    work, rows = Workspace.from_command_line(__doc__), []
    for way, options in WAYS.items():
        jobs = {f"tagging-{len(options)}-{n}": partial(tagging, work, options, n) for n in LINES}
        start, whole = (work.result(*job) for job in jobs.items())
        if start and whole:
            rate = (whole["words"] - start["words"]) / (whole["seconds"] - start["seconds"])
            rows.append([way, *(f"{n:,.0f}" for n in (start["seconds"], whole["seconds"], rate))])
    print_table(["", "one line, s", f"{LINES[1]:,} lines, s", "words/s after the start"], rows)
    rows = [
        [str(processes), f"{result['perplexity']:.1f}", f"{result['seconds']:.0f}"]
        for processes in (1, 2)
        if (result := work.result(f"training-{processes}", partial(training, work, processes)))
    ]
    print_table(["processes", "held-out perplexity", "seconds"], rows)


if __name__ == "__main__":
    main()
