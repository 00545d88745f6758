"""Turn a frozen language model into a tagger for your own labels."""

from importlib import import_module
from typing import TYPE_CHECKING

from bothways.data.examples import Span
from bothways.data.predictions import Prediction
from bothways.errors import BothwaysError

if TYPE_CHECKING:
    from bothways.backward.evaluation import evaluate_backward
    from bothways.backward.training import train_backward
    from bothways.bias.fitting import fit_bias
    from bothways.bias.saved import Bias, load_bias
    from bothways.data.comparison import score
    from bothways.data.summary import inspect
    from bothways.data.writers import write_predictions
    from bothways.integrations.batches import BatchTagger
    from bothways.integrations.corpus import predict_to_folder
    from bothways.studies.comparison import compare
    from bothways.studies.probing import probe
    from bothways.tasks.tagger import Tagger, load
    from bothways.tasks.training import train

__all__ = [
    "BatchTagger",
    "Bias",
    "BothwaysError",
    "Prediction",
    "Span",
    "Tagger",
    "compare",
    "evaluate_backward",
    "fit_bias",
    "inspect",
    "load",
    "load_bias",
    "predict_to_folder",
    "probe",
    "score",
    "train",
    "train_backward",
    "write_predictions",
]

# Imported on first use, so that work on data alone never waits for torch.
_MODULES = {
    "BatchTagger": "integrations.batches",
    "Bias": "bias.saved",
    "Tagger": "tasks.tagger",
    "compare": "studies.comparison",
    "evaluate_backward": "backward.evaluation",
    "fit_bias": "bias.fitting",
    "inspect": "data.summary",
    "load": "tasks.tagger",
    "load_bias": "bias.saved",
    "predict_to_folder": "integrations.corpus",
    "probe": "studies.probing",
    "score": "data.comparison",
    "train": "tasks.training",
    "train_backward": "backward.training",
    "write_predictions": "data.writers",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'bothways' has no attribute {name!r}")
        return getattr(import_module(f"bothways.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
