"""Using a trained model: scoring rows, measuring it, and exporting it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardbag import _calls
from shardbag._errors import InputError
from shardbag._inputs import (
    Data,
    Inputs,
    PathName,
    Settings,
    count_of,
    names_of,
    optional_path,
    path_of,
)
from shardbag._own_ranks import Call
from shardbag._placement import run_on_ranks


def _settings_for(inputs: Inputs, model: PathName, settings: Settings | None) -> list[str]:
    """The tables that a Run has kept, and then the caller's own, which may replace them."""
    return inputs.settings(getattr(model, "_kept_tables", None)) + inputs.settings(settings)


def predict(
    model: PathName,
    data: Data,
    *,
    out: PathName | None = None,
    keep: str | Sequence[str] = (),
    verbatim: bool = False,
    latest: bool = False,
    settings: Settings | None = None,
    progress: bool = True,
    ranks: int | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    sharding: str | None = None,
) -> NDArray[np.float32] | Any:
    """Returns each row's probability, or its amount in the label's unit, in the data's order.

    That is a NumPy array of float32, of shape (rows,), or (rows, labels) for several labels. Every
    rank gets all rows. With `out`, the rows are not kept in memory, and the result is None.

    Args:
        model: A `Run` or its folder, whose best or newest checkpoint is used, or an export.
        data: A pandas, Polars or Arrow table, a file, a folder or a pattern, or a list of them. It
            needs no labels.
        out: A CSV file to write.
        keep: Columns of the data, such as ids, to copy to that file.
        verbatim: Puts no apostrophe before a kept cell that a spreadsheet would run as a formula.
        latest: Takes the run's newest checkpoint, even if another is the best.
        settings: Keys under `data` that say how the data is written, or name other joined tables.
        progress: False shows nothing.
        ranks, threads, timeout, sharding: As for `train`.
    """

    def prepare(inputs: Inputs) -> Call[Any]:
        kept = names_of("keep", keep)
        if out is None and (kept or verbatim):
            raise InputError("keep= and verbatim= are for a file, so they need out=")
        return partial(
            _calls.predict,
            run=path_of(model),
            out=optional_path(out),
            keep=kept,
            verbatim=bool(verbatim),
            latest=bool(latest),
            sharding=sharding,
            settings=_settings_for(inputs, model, settings),
            data=inputs.entries("data", data),
        )

    return run_on_ranks(prepare, bool(progress), ranks, threads, timeout)


def evaluate(
    model: PathName,
    data: Data,
    *,
    importance: bool = False,
    seed: int = 0,
    latest: bool = False,
    settings: Settings | None = None,
    cache: PathName | None = None,
    progress: bool = True,
    ranks: int | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    sharding: str | None = None,
) -> dict[str, Any]:
    """Returns the model's metrics on labelled data, as `shardbag eval --json` prints them.

    Args:
        model: A `Run` or its folder, a checkpoint's folder, or an export.
        data: A pandas, Polars or Arrow table, a file, a folder or a pattern, or a list of them.
        importance: Also measures how the metrics change when each input column is shuffled.
        seed: Of that shuffle.
        latest: Takes the run's newest checkpoint, even if another is the best.
        settings: As for `predict`. `{"data.eval_group": "user"}` adds metrics within users.
        cache: A folder in which to keep the parsed data, which all nodes share. The default is a
            temporary one.
        progress: False shows nothing.
        ranks, threads, timeout, sharding: As for `train`.
    """

    def prepare(inputs: Inputs) -> Call[dict[str, Any]]:
        return partial(
            _calls.evaluate,
            model=path_of(model),
            importance=bool(importance),
            seed=count_of("seed", seed, least=0),
            latest=bool(latest),
            cache=optional_path(cache),
            sharding=sharding,
            settings=_settings_for(inputs, model, settings),
            data=inputs.entries("data", data),
        )

    return run_on_ranks(prepare, bool(progress), ranks, threads, timeout)


def export(
    run: PathName,
    out: PathName,
    *,
    dtype: str = "fp32",
    since: int | None = None,
    latest: bool = False,
    ranks: int | None = None,
    timeout: float | None = None,
) -> Path:
    """Writes the weights of the run's best or newest checkpoint, and returns the file's path.

    The file is in safetensors format, with the names of TorchRec's state_dict. The vocabularies of
    NAME.safetensors go beside it, in NAME.vocabularies.safetensors. `Scorer` needs both.

    Args:
        run: A `Run` or its folder.
        out: The file to write. An earlier export there is replaced once the new one is whole.
        dtype: Of the tables: "fp32", "bf16" or "int8".
        since: A step. Writes a delta instead, with the rows that have changed after it.
        latest: Takes the run's newest checkpoint, even if another is the best.
        ranks, timeout: As for `train`.
    """

    def prepare(_: Inputs) -> Call[Path]:
        return partial(
            _calls.export,
            run=path_of(run),
            out=path_of(out),
            dtype=dtype,
            since=count_of("since", since),
            latest=bool(latest),
        )

    return run_on_ranks(prepare, progress=False, ranks=ranks, threads=None, timeout=timeout)
