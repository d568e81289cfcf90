"""Tables in memory give what files give, in training and in scoring."""

import datetime as dt
import decimal
import itertools
import os
import signal
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shardbag
from shardbag import InputError, Scorer, _tables
from shardbag._frames import Frame

pytestmark = pytest.mark.filterwarnings("ignore::shardbag.ShardbagWarning")

ROWS = 600
JOB = {
    "data": {"label": "clicked", "dense": ["price"]},
    "tables": [
        {"name": "user", "dim": 4},
        {"name": "city", "dim": 4},
        {"name": "member", "dim": 4},
        {"name": "history", "dim": 4, "list_separator": "|"},
        {"name": "seen", "dim": 4, "ids": "hour"},
    ],
    "model": {"type": "dcn", "bottom": [4], "top": [8, 1], "cross_layers": 1},
    "train": {"batch_size": 100, "epochs": 2},
}
QUIET = {"progress": False, "threads": 1}


def draw(seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "clicked": random.integers(0, 2, ROWS),
            "user": pd.array(random.integers(0, 30, ROWS), "Int64"),
            "city": random.choice(["Oslo", "Århus", "a name of over twelve bytes"], ROWS),
            "member": random.random(ROWS) < 0.5,
            "price": random.integers(0, 9999, ROWS) / 100,
            "history": [random.integers(0, 9, random.integers(4)).tolist() for _ in range(ROWS)],
            "seen": pd.to_datetime(random.integers(1.6e9, 1.7e9, ROWS), unit="s", utc=True),
        }
    )
    for name in ("user", "city", "price", "history", "seen"):
        table[name] = table[name].where(random.random(ROWS) > 0.1)
    return table


def write_csv(table, path):
    bars = table.history.map(lambda items: "|".join(map(str, items)), na_action="ignore")
    table.assign(history=bars).to_csv(path, index=False)
    return path


TABLE = draw()
ARROW = pa.Table.from_pandas(TABLE)
POLARS = pl.from_arrow(ARROW)


def mixed(values, *conversions):
    turns = itertools.cycle(conversions)
    return values.astype(object).map(lambda value: next(turns)(value), na_action="ignore")


def with_column(name, values):
    return TABLE.assign(**{name: values})


PANDAS_FORMS = {
    "pandas": lambda: TABLE,
    "ids as floats": lambda: TABLE.astype({"user": "float64"}),
    "float32": lambda: TABLE.astype({"user": "float32", "price": "float32"}),
    "categoricals": lambda: TABLE.astype(dict.fromkeys(["user", "city", "member"], "category")),
    "nullable": lambda: TABLE.convert_dtypes(),
    "Arrow-backed": lambda: ARROW.to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda: TABLE.astype(object),
    "sparse": lambda: TABLE.astype({"price": pd.SparseDtype(float)}),
    "another zone": lambda: with_column("seen", TABLE.seen.dt.tz_convert("Asia/Kolkata")),
    "no zone": lambda: with_column("seen", TABLE.seen.dt.tz_localize(None)),
    "decimals": lambda: with_column("price", mixed(TABLE.price, lambda x: decimal.Decimal(str(x)))),
    "mixed ids": lambda: with_column("user", mixed(TABLE.user, int, str, float, np.int8)),
    "mixed lists": lambda: with_column(
        "history", mixed(TABLE.history, tuple, np.array, lambda items: list(map(str, items)))
    ),
    "index": lambda: TABLE.set_index("user"),
    "index and column": lambda: TABLE.set_index("user", drop=False),
    "multi-index": lambda: TABLE.set_index(["city", "seen"]),
    "odd columns": lambda: pd.concat(
        [TABLE, pd.DataFrame([[object(), 1j, len, {1: 2}]] * ROWS, columns=[0, 0, (1, 2), None])],
        axis=1,
    ),
}
FORMS = PANDAS_FORMS | {
    "Polars": lambda: POLARS,
    "enum": lambda: POLARS.cast({"city": pl.Enum(TABLE.city.dropna().unique().tolist())}),
    "lazy": lambda: POLARS.lazy().with_columns(pl.col("city").cast(pl.Categorical)),
    "Polars objects": lambda: POLARS.with_columns(
        pl.Series("user", POLARS["user"].to_list(), pl.Object),
        pl.Series("other", [object()] * ROWS, pl.Object),
    ),
    "Arrow": lambda: ARROW,
    "slices": lambda: pa.concat_tables([ARROW[:0], ARROW[:13], ARROW[13:14], ARROW[14:]]),
    "reader": lambda: ARROW.to_reader(77),
    "unread type": lambda: ARROW.append_column("gap", pa.nulls(ROWS, pa.month_day_nano_interval())),
    "dict": ARROW.to_pydict,
    "dict of series": lambda: dict(TABLE.items()),
    "dict of arrays": lambda: {name: values.to_numpy() for name, values in TABLE.items()},
    "rows": lambda: [{k: v for k, v in row.items() if v is not None} for row in ARROW.to_pylist()],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("frames")


@pytest.fixture(scope="module")
def model(folder):
    """Trained on CSV."""
    run = shardbag.train(JOB, write_csv(TABLE, folder / "rows.csv"), out=folder / "run", **QUIET)
    return run.export(folder / "model.safetensors")


@pytest.fixture(scope="module")
def expected(folder, model):
    shardbag.predict(model, folder / "rows.csv", out=folder / "scores.csv", **QUIET)
    return np.loadtxt(folder / "scores.csv", skiprows=1)


def assert_alike(scores, expected):
    assert (scores.dtype, scores.shape) == (np.float32, expected.shape)
    np.testing.assert_allclose(scores, expected, atol=2e-7, rtol=0)


def frame_bytes(table):
    with Frame(table) as frame:
        return os.pread(frame.descriptor, 1 << 24, 0)


@pytest.mark.parametrize("form", FORMS)
def test_a_table_scores_as_its_csv_does(form, model, expected):
    assert_alike(Scorer(model).score(FORMS[form]()), expected)
    assert_alike(shardbag.predict(model, FORMS[form](), **QUIET), expected)


@pytest.mark.parametrize("form", PANDAS_FORMS)
def test_pandas_needs_no_pyarrow(form, model, expected, monkeypatch):
    monkeypatch.setattr(_tables, "_pyarrow", lambda: None)
    assert_alike(shardbag.predict(model, FORMS[form](), **QUIET), expected)


def test_a_table_trains_the_model_that_its_csv_does(folder, expected, tmp_path):
    run = shardbag.train(JOB, TABLE.assign(note="unread secret"), out=tmp_path, **QUIET)
    assert_alike(run.predict(folder / "rows.csv", **QUIET), expected)
    for path in filter(os.path.isfile, tmp_path.rglob("*")):
        assert not any(text in path.read_bytes() for text in (b"secret", b"/proc/", b"memfd"))
    for name in ("cache", "checkpoints"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o700


@pytest.mark.parametrize(
    "values",
    [
        [0.1, 1e-5, 7.0, 1e22, float("inf"), float("nan")],
        [np.float32(0.1), None],
        [True, None, False],
        [b"text", b"\x00\xff"],
        [decimal.Decimal("1.50"), decimal.Decimal("-20.00")],
        [dt.date(987, 6, 5), None],
        [dt.time(18, 30, 0, 250000), dt.time()],
        [dt.datetime(2024, 2, 29, 1, tzinfo=dt.timezone(dt.timedelta(hours=2)))],
        [np.datetime64("2024-02-29T18:30:00.25", "ns"), np.datetime64("NaT", "ns")],
        [dt.timedelta(days=1, microseconds=5)],
        [[1.5, None, 2.0], None, []],
        [[[1, 2], None, [3]]],
        [{"age": 31, "city": "Oslo"}, None],
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_pythons_values_are_spelt_as_arrows(values, model, tmp_path):
    arrow = pa.table({"value": values})
    kept = []
    for column in (values, None):
        rows = TABLE[: len(values)]
        table = ARROW[: len(values)].append_column("value", arrow["value"])
        table = table if column is None else {**dict(rows.items()), "value": column}
        shardbag.predict(model, table, out=tmp_path / "kept.csv", keep="value", **QUIET)
        kept.append((tmp_path / "kept.csv").read_bytes())
    assert kept[0] == kept[1]


def test_durations_among_objects_are_in_one_unit():
    seconds = [dt.timedelta(seconds=2), np.timedelta64(2, "s"), pd.Timedelta(2 * 10**9, "ns")]
    assert frame_bytes({"wait": seconds}) == frame_bytes({"wait": ["2000000"] * 3})


def test_the_scorer_takes_what_predict_does(folder, model, expected, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    scores = Scorer(f"~/{model.name}").score([TABLE, "~/rows.csv"])
    assert_alike(scores, np.tile(expected, 2))


def test_equal_tables_make_equal_frames_and_others_do_not():
    assert len({frame_bytes(FORMS[form]()) for form in ("Arrow", "slices", "reader", "lazy")}) == 1
    assert frame_bytes(POLARS) == frame_bytes(FORMS["enum"]())
    changed = TABLE.copy()
    changed.loc[changed.price.idxmax(), "price"] += 1
    assert frame_bytes(changed) != frame_bytes(TABLE)


def test_a_resume_takes_an_equal_table_only_and_the_cache_does_not_grow(tmp_path):
    def train(table, epochs):
        settings = {"train.epochs": epochs}
        shardbag.train(JOB, table, out=tmp_path, resume=True, settings=settings, **QUIET)
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/frame-*")}

    assert train(TABLE, 1) == train(TABLE.copy(), 2)
    with pytest.raises(InputError, match="data"):
        train(draw(1), 3)
    assert len(train(TABLE, 3)) == 1


def test_trained_rows_are_refused_for_evaluation(tmp_path):
    with pytest.raises(InputError, match="<eval frame>: has rows that the model is trained on"):
        shardbag.train(JOB, TABLE, eval=POLARS.reverse(), out=tmp_path, **QUIET)


def test_no_rows_give_no_scores(model):
    for table in (TABLE[:0], POLARS.clear(), ARROW[:0]):
        assert Scorer(model).score(table).shape == (0,)
        assert shardbag.predict(model, table, **QUIET).shape == (0,)
    assert Scorer(model).score([]).shape == (0,)


def failing_batches():
    yield from ARROW.to_batches()
    raise OSError("the source went away")


@pytest.mark.parametrize(
    ("make_table", "message"),
    [
        (
            lambda: with_column("price", [1.5] * 550 + ["n/a"] * 50),
            '<data frame>, row 550: column "price": "n/a" is not a number',
        ),
        (lambda: TABLE.rename(columns={"city": "citty"}), 'no column "city".*nearest is "citty"'),
        (lambda: pd.concat([TABLE, TABLE.city], axis=1), 'column "city" twice'),
        (lambda: with_column("city", [object()] * ROWS), 'column "city" holds objects'),
        (
            lambda: with_column("price", np.ones(ROWS, "m8[ns]")),
            'column "price" has durations in another unit than microseconds',
        ),
        (pd.DataFrame, "<data frame>: has no columns"),
        (lambda: ARROW["user"], "holds one array"),
        (lambda: pa.RecordBatchReader.from_batches(ARROW.schema, failing_batches()), "went away"),
        (lambda: ARROW.to_pydict() | {"city": ["Oslo"]}, 'column "city" has 1 values'),
        (lambda: ARROW.to_pylist()[0], "put it in a list"),
    ],
)
def test_a_fault_is_named(make_table, message, model):
    with pytest.raises(InputError, match=message):
        Scorer(model).score(make_table())
    with pytest.raises(InputError, match=message):
        shardbag.predict(model, make_table(), **QUIET)


def test_suggest_leaves_out_what_it_cannot_read():
    with pytest.warns(shardbag.ShardbagWarning, match='"image" is left out: it has a type'):
        job = shardbag.suggest(FORMS["odd columns"]().assign(image=[object()] * ROWS), "clicked")
    assert "history" in [table["name"] for table in job["tables"]]
    assert "image" not in str(job)
    assert "frame" not in str(job)


@pytest.mark.parametrize("uses_scorer", [False, True])
def test_a_signal_ends_an_endless_stream(uses_scorer, model):
    """The signal comes while C waits for a batch, from a source that runs no handler."""

    class RangError(Exception):
        pass

    def ring(*_):
        raise RangError

    endless = itertools.repeat(ARROW[:1].to_batches()[0])
    reader = pa.RecordBatchReader.from_batches(ARROW.schema, endless)
    read = Scorer(model).score if uses_scorer else Frame
    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(RangError):
            read(reader)
    finally:
        signal.signal(signal.SIGALRM, before)


def test_the_scorer_takes_updates_while_threads_score(folder, model, expected, tmp_path):
    scorer = Scorer(model)
    run = shardbag.train(JOB, draw(1), continue_from=folder / "run", out=tmp_path / "run", **QUIET)
    delta = run.export(tmp_path / "delta.safetensors", since=scorer.step)
    later = run.predict(TABLE, **QUIET)
    is_over = threading.Event()

    def score():
        while not is_over.is_set():
            scores = scorer.score(ARROW)
            assert np.allclose(scores, expected, atol=1e-6) or np.allclose(scores, later, atol=1e-6)
            time.sleep(0.001)

    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(score) for _ in range(3)]
        try:
            for _ in range(5):
                scorer.reload(model)
                scorer.apply(delta)
        finally:
            is_over.set()
    for call in calls:
        call.result()
    scorer.save(tmp_path / "saved.safetensors")
    with Scorer(tmp_path / "saved.safetensors") as saved:
        assert (saved.step, saved.labels) == (24, ("clicked",))
        assert set(saved.columns) == set(TABLE) - {"clicked"}
        assert_alike(saved.score(folder / "rows.csv"), later)
    with pytest.raises(InputError, match="closed"):
        saved.score(TABLE)
