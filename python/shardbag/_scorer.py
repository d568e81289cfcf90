"""Scores rows with an exported model, in this process."""

import os
import threading
import weakref

import numpy as np
from numpy.typing import NDArray

from shardbag._c import c, encode, make
from shardbag._errors import InputError
from shardbag._frames import names_from, stop_on_signal, take_scores
from shardbag._inputs import PathName, as_written
from shardbag._tables import Wanted, is_table, stream_of


class _Model:
    """Owns an sb_scorer, which lasts until the last call that uses it has returned."""

    def __init__(self, path: PathName) -> None:
        self.handle = make(c.sb_scorer_open, encode(as_written(path)))
        weakref.finalize(self, c.sb_scorer_destroy, self.handle).atexit = False
        self.read_names()

    def read_names(self) -> None:
        self.labels = names_from(c.sb_scorer_label, self.handle)
        self.wanted = Wanted(names_from(c.sb_scorer_column, self.handle))

    def score(self, data: object) -> NDArray[np.float32]:
        if isinstance(data, str | os.PathLike):
            return self._score(path=as_written(data))
        if isinstance(data, list | tuple) and not is_table(data):
            return np.concatenate([self.score(part) for part in data])
        with stream_of(data, self.wanted) as stream:
            return self._score(stream=stream)

    def _score(self, **data: object) -> NDArray[np.float32]:
        request = c.sb_scorer_data(should_stop=stop_on_signal(), **data)
        return take_scores(make(c.sb_scorer_score_data, self.handle, request))


class Scorer:
    """An export in memory. It needs no MPI, and any number of threads may use it at once.

        with shardbag.Scorer("model.safetensors") as scorer:
            scorer.score([{"user": 7, "item": "a12", "history": [3, 4]}])

    Nothing that happens to the file afterwards reaches the scorer.
    """

    def __init__(self, path: PathName) -> None:
        self._model: _Model | None = _Model(path)
        self._updating = threading.Lock()

    def _current(self) -> _Model:
        model = self._model
        if model is None:
            raise InputError("the scorer is closed; make a new one")
        return model

    def score(self, data: object) -> NDArray[np.float32]:
        """The prediction for each row, in order: [rows], or [rows, labels] for several labels.

        It is a probability, or for one of `amounts`, a value in that label's unit.

        `data` is a table of pandas, Polars or Arrow, a dict of columns, a list with a dict for each
        row, the path of a file, a folder or a pattern, or a list of tables and paths. It has all of
        `columns`, also those that the job took from joined files. A call uses one model throughout,
        even during an update.
        """
        return self._current().score(data)

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the labels, in the order of the scores' columns."""
        return self._current().labels

    @property
    def amounts(self) -> tuple[str, ...]:
        """Those of `labels` that are amounts. The scores of the others are probabilities."""
        model = self._current()
        labels = enumerate(model.labels)
        return tuple(name for i, name in labels if c.sb_scorer_is_amount(model.handle, i))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the model reads."""
        return tuple(self._current().wanted.names)

    @property
    def step(self) -> int:
        """The steps of training that the model has had."""
        model = self._current()
        return int(c.sb_scorer_step(model.handle))

    def apply(self, delta: PathName) -> None:
        """Applies a delta without holding up any scoring. After a failure nothing has changed."""
        with self._updating:
            model = self._current()
            c.sb_scorer_apply(model.handle, encode(as_written(delta)))
            model.read_names()

    def reload(self, path: PathName) -> None:
        """Changes to any whole export, in the same way."""
        with self._updating:
            self._current()
            self._model = _Model(path)

    def save(self, path: PathName) -> None:
        """Writes the model with its deltas, as a whole export."""
        model = self._current()
        c.sb_scorer_save(model.handle, encode(as_written(path)))

    def close(self) -> None:
        """Frees the model, as soon as the calls that are using it have returned."""
        with self._updating:
            self._model = None

    def __enter__(self) -> "Scorer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
