"""Trains recommendation models on CPUs, from DataFrames or files.

    job = shardbag.suggest(frame, label="clicked")
    run = shardbag.train(job, data=frame, out="run", ranks=2)
    run.summary["eval"]["auc"]
    run.predict(new_frame)
    run.export("model.safetensors")
    shardbag.Scorer("model.safetensors").score(new_frame)

`shardbag.torch` shards the tables of a TorchRec model.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from shardbag._errors import (
    CommunicationError,
    DamagedError,
    DivergedError,
    Error,
    FileError,
    InputError,
    OutOfMemoryError,
    ShardbagWarning,
    Stopped,
)

__all__ = [
    "CommunicationError",
    "DamagedError",
    "DivergedError",
    "Error",
    "FileError",
    "InputError",
    "OutOfMemoryError",
    "Progress",
    "Run",
    "Scorer",
    "ShardbagWarning",
    "Stopped",
    "evaluate",
    "export",
    "predict",
    "suggest",
    "train",
]

# The rest is imported when it is first used, so that the command starts quickly.
_MODULE_OF = {
    "Progress": "_progress",
    "Run": "_run",
    "Scorer": "_scorer",
    "evaluate": "_model",
    "export": "_model",
    "predict": "_model",
    "suggest": "_run",
    "train": "_run",
}

if TYPE_CHECKING:
    from shardbag._model import evaluate, export, predict
    from shardbag._progress import Progress
    from shardbag._run import Run, suggest, train
    from shardbag._scorer import Scorer

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("shardbag._c").c.sb_version().decode()
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'shardbag' has no attribute {name!r}")
        return getattr(import_module(f"shardbag.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "__version__"})
