"""Suggesting a job, training it, and the run that comes of that."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from shardbag import _calls, _model
from shardbag._errors import InputError
from shardbag._figures import main_figures
from shardbag._inputs import (
    Data,
    Inputs,
    PathName,
    Settings,
    count_of,
    names_of,
    optional_path,
    path_of,
    seconds_of,
)
from shardbag._own_ranks import Call
from shardbag._placement import run_on_ranks
from shardbag._supervision import Supervisor, Watcher
from shardbag._tables import is_table

# For each keyword of train: the job key that it sets, and those that would hold rows out instead.
_DATA_KEYS = {
    "data": ("data.train", ()),
    "eval": ("data.eval", ("data.eval_fraction", "data.split_by")),
    "test": ("data.test", ("data.test_fraction",)),
}


class Run:
    """A run's folder, as `train` or the command has written it.

    `Run("run")` opens one again. A Run stands for its folder wherever a path may.

    Attributes:
        folder: An absolute path.
    """

    def __init__(self, folder: PathName) -> None:
        self.folder = Path(path_of(folder))
        if not (self.folder / "checkpoints").is_dir():
            raise InputError(f"{self.folder}: holds no run; name the folder that was train's out=")
        self._summary = _calls.read_summary(self.folder)
        self._kept_tables: dict[str, Data] = {}  # as settings

    @classmethod
    def _finished(
        cls, folder: Path, summary: dict[str, Any] | None, kept: dict[str, Data]
    ) -> "Run":
        run = cls.__new__(cls)
        run.folder, run._summary, run._kept_tables = folder, summary, kept
        return run

    @property
    def summary(self) -> dict[str, Any]:
        """The run's summary.json, as in `run.summary["eval"]["auc"]`. It needs a finished run."""
        self._summary = self._summary or _calls.read_summary(self.folder)
        if self._summary is None:
            raise InputError(
                f"{self.folder}: has not finished, so it has no summary; "
                "train with resume=True would finish it"
            )
        return self._summary

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        if self._summary is None:
            return f"<Run {str(self.folder)!r}: not finished>"
        facts = [f"{self._summary['steps']} steps"]
        for kind in "eval", "test":
            facts += [f"{kind} {text}" for text in main_figures(self._summary.get(kind) or {})[:1]]
        return f"<Run {str(self.folder)!r}: {', '.join(facts)}>"

    # Their first argument is the model, which a Run stands for.
    predict = _model.predict
    evaluate = _model.evaluate
    export = _model.export


def suggest(
    data: Data,
    label: str | Sequence[str] = "label",
    *,
    history: Sequence[str] | None = None,
    attention: bool = False,
    experts: bool = False,
    settings: Settings | None = None,
) -> dict[str, Any]:
    """Returns a job that suits the data, as a dict with the job file's keys.

    Each guess that needs checking is a `ShardbagWarning`. A job for files names them as
    `data.train`. One for a table does not, so give `train` the table too.

    Args:
        data: A pandas, Polars or Arrow table, a file, a folder or a pattern, or a list of them.
        label: The column to predict, or a list of several. Each is a yes or no, a probability, or
            an amount such as a rating or a count.
        history: The user's column and the item's, to list each user's earlier items from a log.
        attention: Whether to attend to each history, instead of taking its mean.
        experts: Whether each label gets its own mix of experts.
        settings: Keys under `data` that the rows cannot show, as in `{"data.threshold": 4}` or
            `{"data.label.bought.given": "clicked"}`.
    """
    labels = names_of("label", label)
    if not labels:
        raise InputError("label: is an empty list; name the column to predict")
    model: dict[str, Any] = {"attention": attention, "experts": experts}
    if history is not None:
        columns = names_of("history", history)
        if len(columns) != 2:
            raise InputError('history: needs two columns, as in history=("user", "item")')
        model["history_user"], model["history_item"] = columns
    with Supervisor(progress=False) as supervisor, Inputs() as inputs:
        stated = inputs.settings(settings)
        if inputs.frames:
            raise InputError("settings: a job cannot keep a table; give it to train instead")
        entries = inputs.entries("data", data)
        work = partial(_calls.suggest, data=entries, labels=labels, settings=stated, **model)
        job = supervisor.run(work)
    if inputs.frames:
        del job["data"]["train"]
    return job


def _settings_for(inputs: Inputs, settings: Settings | None, **data: Data) -> list[str]:
    """Those that put the data in place of the job's own, and then the caller's."""
    replaced: dict[str, Any] = {}
    stated = inputs.settings(settings)
    for keyword, (key, rivals) in _DATA_KEYS.items():
        if data[keyword] is None:
            continue
        if any(setting.startswith((f"{key}=", f"{key}.", "data=")) for setting in stated):
            raise InputError(f"{keyword}= and settings= both set {key}; keep one")
        replaced |= {key: inputs.entries(keyword, data[keyword]), **dict.fromkeys(rivals)}
    return inputs.settings(replaced) + stated


def _job_of(inputs: Inputs, job: Mapping[str, Any] | PathName) -> Path | str:
    if isinstance(job, Mapping):
        return inputs.job(job)
    if isinstance(job, str | os.PathLike):
        return Path(path_of(job))
    raise TypeError(
        f"the job is a {type(job).__name__}, not a dict or a job file's path; "
        "call train(suggest(table, label=...), data=table)"
    )


def _joined_tables(job: Mapping[str, Any] | PathName, stated: list[str]) -> dict[str, Data]:
    """Settings that give a valid job's joined tables again. A stream can be read only once."""
    if not isinstance(job, Mapping) or any(s.startswith(("data.join", "data=")) for s in stated):
        return {}
    joins = (job.get("data") or {}).get("join") or []
    files = [join.get("file") for join in ([joins] if isinstance(joins, Mapping) else joins)]
    return {
        f"data.join.{i}.file": file
        for i, file in enumerate(files)
        if is_table(file) and not isinstance(file, Iterator)
    }


def _log_tables(
    job: Mapping[str, Any] | PathName, stated: list[str], settings: Settings | None, **given: Data
) -> dict[str, Data]:
    """The same for the tables that its histories are made from. `given` has train's own."""
    data = (job.get("data") or {}) if isinstance(job, Mapping) else {}
    named = settings if isinstance(settings, Mapping) else {}
    has_history = data.get("history") or any(s.startswith("data.history") for s in stated)
    tables = {}
    for key in ("train", "eval", "test", "earlier") if has_history else ():
        is_replaced = any(s.startswith((f"data.{key}=", "data=")) for s in stated)
        table = named.get(f"data.{key}", given.get(key)) if is_replaced else data.get(key)
        parts = table if isinstance(table, list | tuple) and not is_table(table) else [table]
        if parts and all(is_table(part) and not isinstance(part, Iterator) for part in parts):
            tables[f"data.{key}"] = table
    return tables


def train(
    job: Mapping[str, Any] | PathName,
    data: Data = None,
    *,
    out: PathName = "run",
    eval: Data = None,
    test: Data = None,
    settings: Settings | None = None,
    resume: bool = False,
    continue_from: PathName | None = None,
    allow_fresh: bool = False,
    latest: bool = False,
    init: PathName | None = None,
    time_limit: float | str | timedelta | None = None,
    progress: Watcher = True,
    ranks: int | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    sharding: str | None = None,
    plan: PathName | None = None,
    profile: PathName | None = None,
    replan: bool = False,
    dedup: str = "auto",
    overlap: bool = True,
    record: PathName | None = None,
    record_steps: int | None = None,
    trace: PathName | None = None,
) -> Run:
    """Trains the job's model, evaluates it, and returns the run.

    Ctrl-C, SIGUSR1, SIGTERM and the time limit all stop it with a checkpoint. Ctrl-C then raises
    KeyboardInterrupt, and the others `Stopped`.

    Args:
        job: A dict with the job file's keys, which is not changed, or a job file's path.
        data: Replaces the job's `data.train`: a pandas, Polars or Arrow table, a file, a folder or
            a pattern, or a list of them.
        out: The run's folder. One that holds a run is refused, unless `resume` is true.
        eval, test: As `data`. Each replaces the job's own, or the rows that it would hold out.
        settings: Overrides job keys, as in `{"train.epochs": 3, "tables.item.dim": 32}`.
        resume: Goes on from the newest checkpoint in `out`, or starts afresh if there is none.
        continue_from: Another run, whose model, optimizer state and step this one starts from.
        allow_fresh: Lets the tables and layers that do not match that run start afresh.
        latest: Takes that run's newest checkpoint, even if another is the best.
        init: A file of weights to start from, as `export` or TorchRec wrote it.
        time_limit: Seconds, a timedelta, or a text such as "10m" or "1:30:00".
        progress: False shows nothing. A function is called with each `Progress` instead.
        ranks: Starts so many processes on this machine. Under mpirun or srun, leave it out: the
            launched processes are the ranks, and all make the same call.
        threads: In each rank. The default is the rank's share of the cores.
        timeout: The seconds that a rank waits for the others in one exchange; 1800 by default.
        sharding: For all tables: "auto", "table_wise", "row_wise", "column_wise" or
            "data_parallel".
        plan: A plan file, which places the tables.
        profile: A file from `shardbag calibrate`, with the rates to plan by.
        replan: Makes a new plan on a resume, even with as many ranks as before.
        dedup: Whether equal bags are looked up once: "auto", "on" or "off".
        overlap: Whether communication overlaps computation. The results are the same.
        record, record_steps: A folder for a recording of the first steps, and their number.
        trace: A file for a timeline of all ranks, which Perfetto opens.
    """
    stated: list[str] = []

    def prepare(inputs: Inputs) -> Call[tuple[Path, dict[str, Any] | None]]:
        stated.extend(_settings_for(inputs, settings, data=data, eval=eval, test=test))
        return partial(
            _calls.train,
            out=path_of(out),
            resume=bool(resume),
            continue_from=optional_path(continue_from),
            allow_fresh=bool(allow_fresh),
            latest=bool(latest),
            init=optional_path(init),
            time_limit_s=seconds_of("time_limit", time_limit),
            sharding=sharding,
            plan=optional_path(plan),
            profile=optional_path(profile),
            replan=bool(replan),
            dedup=dedup,
            no_overlap=not overlap,
            record=optional_path(record),
            record_steps=count_of("record_steps", record_steps),
            trace=optional_path(trace),
            job=_job_of(inputs, job),
            settings=stated,
        )

    folder, summary = run_on_ranks(prepare, progress, ranks, threads, timeout)
    log = _log_tables(job, stated, settings, train=data, eval=eval, test=test)
    return Run._finished(folder, summary, _joined_tables(job, stated) | log)
