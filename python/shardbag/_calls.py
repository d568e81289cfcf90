"""The library's calls as each rank makes them. Their arguments and results can be pickled."""

import ctypes
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

from shardbag._c import c, encode, make
from shardbag._channel import Channel, Line, Outcome, Status
from shardbag._context import Context
from shardbag._errors import InputError
from shardbag._figures import MAIN_METRICS, label_outcome, main_figures
from shardbag._frames import take_scores
from shardbag._progress import Progress

_PROGRESS_SECONDS = 0.2


def _choice(keyword: str, parse: Callable[..., None], name: str) -> ctypes.c_int:
    chosen = ctypes.c_int()
    try:
        parse(encode(str(name)), ctypes.byref(chosen))
    except InputError as fault:
        raise InputError(f"{keyword}: {fault}") from None
    return chosen


def _overrides(settings: list[str], sharding: str | None) -> dict[str, Any]:
    """The fields by which options change a job."""
    overrides: dict[str, Any] = {"settings": settings, "setting_count": len(settings)}
    if sharding is not None:
        chosen = ctypes.pointer(_choice("sharding", c.sb_sharding_parse, sharding))
        overrides["sharding"] = ctypes.cast(chosen, ctypes.c_void_p)  # which keeps it alive
    return overrides


def _data_fields(data: list[str]) -> dict[str, Any]:
    return {"data": data[0], "more_data": data[1:], "more_data_count": len(data) - 1}


def _parsed(note: Any) -> Status:
    return Status(f"read {note.rows:,} rows of {os.path.basename(os.fsdecode(note.path))}")


def _evaluated(evaluation: Any) -> Line:
    first = evaluation.labels[0]
    figures = main_figures({key: getattr(first, key) for key in MAIN_METRICS})
    return Line(f"eval at step {evaluation.step}: {', '.join(figures) or 'no metrics'}")


def _results(summary: dict[str, Any]) -> Iterator[Outcome]:
    if summary["ended"] == "patience":
        yield Outcome(
            f"ended for lack of gain; the best model is of step {summary['eval']['step']}"
        )
    for kind in "eval", "test":
        found = summary[kind]
        for label, metrics in (found.get("labels") or {"": found}).items() if found else ():
            title = f"{kind} {label!r}" if label else kind
            yield Outcome(f"{title}: {label_outcome(metrics, found['samples'])}")


def _training_callbacks(channel: Channel) -> dict[str, Any]:
    def on_progress(progress: Any) -> None:
        channel.tell(Progress(*(getattr(progress[0], field.name) for field in fields(Progress))))

    def on_checkpoint(note: Any) -> None:
        if note[0].was_read:
            channel.tell(Line(f"resumed from step {note[0].step}"))

    return {
        "on_parsed": lambda note: channel.tell(_parsed(note[0])),
        "on_progress": on_progress,
        "progress_every_s": _PROGRESS_SECONDS,
        "on_checkpoint": on_checkpoint,
        "on_evaluation": lambda evaluation: channel.tell(_evaluated(evaluation[0])),
    }


def _tell_first_rank(context: Context, channel: Channel, status: str) -> None:
    if context.rank == 0:
        channel.tell(Status(status))


def read_summary(folder: Path) -> dict[str, Any] | None:
    """None unless the run has finished."""
    try:
        summary: dict[str, Any] = json.loads((folder / "summary.json").read_bytes())
    except FileNotFoundError:
        return None
    return summary


def suggest(
    channel: Channel, data: list[str], labels: list[str], settings: list[str], **model: Any
) -> dict[str, Any]:
    """Local."""
    options = channel.options(
        c.sb_suggestion_options,
        **_data_fields(data),
        label=labels[0],
        more_labels=labels[1:],
        more_label_count=len(labels) - 1,
        settings=settings,
        setting_count=len(settings),
        **model,
    )
    suggestion = make(c.sb_suggestion_create, options)
    try:
        job: dict[str, Any] = json.loads(c.sb_suggestion_json(suggestion))
    finally:
        c.sb_suggestion_destroy(suggestion)
    return job


def train(
    context: Context,
    channel: Channel,
    *,
    job: Path | str,
    settings: list[str],
    sharding: str | None,
    dedup: str,
    **given: Any,
) -> tuple[Path, dict[str, Any] | None]:
    """`job` is a file, or a text of JSON. Returns the run's folder and its summary."""
    folder = Path(given["out"])
    with ExitStack() as owned:
        with context.agreement():
            options = channel.options(
                c.sb_train_options,
                dedup=_choice("dedup", c.sb_dedup_parse, dedup),
                **_training_callbacks(channel),
                **given,
            )
            read = c.sb_job_load if isinstance(job, Path) else c.sb_job_from_json
            handle = make(read, encode(job), c.sb_job_options(**_overrides(settings, sharding)))
            owned.callback(c.sb_job_destroy, handle)
        _tell_first_rank(context, channel, "reading the data")
        c.sb_train(context.handle, handle, options, c.sb_train_result())
    with context.agreement():  # so that no rank goes on to change the folder before all have read
        summary = read_summary(folder)
    if summary and context.rank == 0:
        for line in _results(summary):
            channel.tell(line)
    return folder, summary


def predict(
    context: Context,
    channel: Channel,
    *,
    data: list[str],
    keep: list[str],
    settings: list[str],
    sharding: str | None,
    **given: Any,
) -> Any:
    """Returns the predictions, unless they go to a file."""
    scores = ctypes.c_void_p()
    with context.agreement():
        options = channel.options(
            c.sb_predict_options,
            **_data_fields(data),
            kept_columns=keep,
            kept_count=len(keep),
            scores=None if given["out"] else ctypes.addressof(scores),
            on_progress=lambda rows: channel.tell(Status(f"scored {rows:,} rows")),
            **_overrides(settings, sharding),
            **given,
        )
    _tell_first_rank(context, channel, "reading the model")
    c.sb_predict(context.handle, options, c.sb_predict_result())
    if not scores.value:
        return None
    return take_scores(scores.value)


def evaluate(
    context: Context,
    channel: Channel,
    *,
    data: list[str],
    settings: list[str],
    sharding: str | None,
    **given: Any,
) -> dict[str, Any]:
    with context.agreement():
        options = channel.options(
            c.sb_evaluate_options,
            data=data,
            data_count=len(data),
            on_parsed=lambda note: channel.tell(_parsed(note[0])),
            on_shuffled=lambda done: channel.tell(Status(f"shuffled {done[0].column.decode()!r}")),
            **_overrides(settings, sharding),
            **given,
        )
    _tell_first_rank(context, channel, "evaluating")
    assessment = make(c.sb_evaluate, context.handle, options)
    try:
        metrics: dict[str, Any] = json.loads(c.sb_assessment_json(assessment))
    finally:
        c.sb_assessment_destroy(assessment)
    return metrics


def export(context: Context, channel: Channel, *, dtype: str, **given: Any) -> Path:
    with context.agreement():
        chosen = _choice("dtype", c.sb_export_dtype_parse, dtype)
        options = channel.options(c.sb_export_options, dtype=chosen, **given)
    c.sb_export(context.handle, options, c.sb_export_result())
    return Path(given["out"])
