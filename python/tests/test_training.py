"""suggest, train, predict, evaluate and export, in one process."""

import copy
import json
import os
import pickle
import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import shardbag
from clicks import command, make_clicks, small_job, train, write_csv
from shardbag._wording import in_python_words

pytestmark = pytest.mark.usefixtures("in_empty_folder")
CLICKS, NEW = make_clicks(2000), make_clicks(300, seed=1)
TOP = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(small_job(epochs=3), CLICKS, out=tmp_path_factory.mktemp("trained") / "run")


def test_a_table_gives_the_model_that_the_command_makes_of_the_same_rows(tmp_path):
    write_csv(CLICKS, tmp_path / "clicks.csv")
    write_csv(NEW, tmp_path / "new.csv")
    Path("job.yaml").write_text(command("init", "clicks.csv", "--label", "clicked"))
    command("train", "job.yaml", "--out", "theirs", "--threads", "1")
    theirs = shardbag.Run("theirs")

    job = shardbag.suggest(CLICKS, label="clicked")
    assert "train" not in job["data"]
    ours = train(job, data=CLICKS, out="ours")
    assert ours.summary["eval"] == theirs.summary["eval"]
    assert ours.summary["eval"]["auc"] > 0.8

    command("predict", "ours", "new.csv", "--out", "theirs.csv", "--keep", "user")
    assert theirs.predict(NEW, out="ours.csv", keep="user") is None
    assert Path("ours.csv").read_text() == Path("theirs.csv").read_text()
    written = np.loadtxt("theirs.csv", delimiter=",", skiprows=1, usecols=1)
    np.testing.assert_allclose(ours.predict(NEW), written, rtol=1e-5)


def test_the_metrics_are_those_of_the_predictions(run):
    scores, clicked = run.predict(NEW.drop_columns("clicked")), NEW["clicked"].to_numpy() == 1
    assert (scores.shape, scores.dtype) == ((300,), np.float32)
    pairs = np.sign(scores[clicked, None] - scores[None, ~clicked])
    metrics = run.evaluate(NEW, importance=True)
    assert metrics["auc"] == pytest.approx((pairs.mean() + 1) / 2, abs=1e-4)
    assert metrics["importance"][0]["column"] == "item"


def test_an_export_scores_as_its_run(run):
    model = run.export("model.safetensors")
    np.testing.assert_allclose(shardbag.Scorer(model).score(NEW), run.predict(NEW), rtol=1e-4)
    np.testing.assert_allclose(shardbag.predict(model, NEW), run.predict(NEW), rtol=1e-4)


def test_several_labels_are_columns_of_the_predictions():
    table = CLICKS.append_column("cheap", pa.array(CLICKS["price"].to_numpy() < 1))
    job = small_job(epochs=3)
    job["data"]["label"] = ("clicked", "cheap")
    scores = train(job, table).predict(NEW)
    assert scores.shape == (300, 2)
    assert np.mean((scores[:, 1] > 0.5) == (NEW["price"].to_numpy() < 1)) > 0.8


def test_a_run_opens_again_and_outlasts_a_change_of_folder(tmp_path):
    trained = train(small_job(), CLICKS, out="run")
    opened = shardbag.Run("run")
    os.chdir("/")
    assert opened.summary == trained.summary == pickle.loads(pickle.dumps(trained)).summary
    steps, auc = trained.summary["steps"], trained.summary["eval"]["auc"]
    assert f"{steps} steps, eval AUC {auc:.4f}" in repr(opened)
    assert np.array_equal(opened.predict(NEW), trained.predict(NEW))
    with pytest.raises(shardbag.InputError, match="holds no run"):
        shardbag.Run(tmp_path)


def test_a_second_run_in_a_folder_loses_nothing(run):
    def contents():
        return {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}

    before = contents()
    with pytest.raises(shardbag.InputError, match="holds a run; go on with it by resume=True"):
        train(small_job(), NEW, out=run)
    assert contents() == before
    later = train(small_job(), NEW, out="later", continue_from=run)
    assert later.summary["continued_from_step"] == run.summary["steps"]


def test_data_replaces_the_files_that_a_job_was_suggested_from(tmp_path):
    first = write_csv(CLICKS, tmp_path / "first.csv")
    first.write_text(first.read_text().replace(",", ";"))
    job = shardbag.suggest("first.csv", "clicked", settings={"data.separator": ";"})
    assert job["data"]["train"] == [str(first)]
    first.unlink()
    rows = train(job, NEW, out="a").summary["data"]
    assert rows["train_rows"] + rows["eval_rows"] == 300
    rows = train(job, NEW, eval=make_clicks(70, 2), test=make_clicks(50, 3)).summary["data"]
    assert (rows["train_rows"], rows["eval_rows"], rows["test_rows"]) == (300, 70, 50)


def test_a_suggested_job_predicts_amounts_with_attention_and_experts():
    row = np.arange(1000)
    user, item = row * 7 % 23, row * row % 41
    clicked = (user + row) % 3 == 0
    seconds = pa.array(100.0 * (item % 4) + 15 * (row % 11), mask=~clicked)
    log = pa.table(
        {"user": user, "item": item, "time": 1_700_000_000 + 600 * row}
        | {"clicked": clicked, "seconds": seconds}
    )
    labels = ["seconds", "clicked"]
    job = shardbag.suggest(log, labels, history=("user", "item"), attention=True, experts=True)
    assert job["data"]["label"][0].items() >= {"loss": "squared", "given": "clicked"}.items()
    assert {"attention", "experts"} <= {block["type"] for block in job["model"]["blocks"]}
    metrics = train(job, log, settings={"train.epochs": 5}).summary["eval"]
    assert metrics["rmse"] < 0.7 * metrics["baseline_rmse"]
    with pytest.raises(shardbag.InputError, match=r"attention=True needs .* history=\(user, item"):
        shardbag.suggest(log, labels, attention=True)


def test_paths_of_keywords_start_from_the_working_folder_whatever_its_name(tmp_path):
    (tmp_path / "job.yaml").write_text(json.dumps(small_job()))
    (tmp_path / "a [b]").mkdir()
    os.chdir("a [b]")
    for day in range(3):
        write_csv(make_clicks(100, day), Path(f"day{day}.csv"))
    rows = train("../job.yaml", "day[01].csv", eval=[Path("day2.csv"), NEW]).summary["data"]
    assert (rows["train_rows"], rows["eval_rows"]) == (200, 400)


def test_a_job_may_hold_numpy_paths_and_tuples_and_is_not_changed(tmp_path):
    job = small_job(epochs=np.int64(2), shuffle=np.bool_(False), max_steps=None)
    job["data"]["train"] = (write_csv(CLICKS, tmp_path / "clicks.csv"),)
    job["model"]["top"] = np.array([8, 1])
    before = copy.deepcopy(job)
    odd = train(job, out="odd", settings={"tables.item.min_count": np.int32(1)})
    assert repr(job) == repr(before)
    plain = train(small_job(epochs=2, shuffle=False), CLICKS, out="plain")
    assert odd.summary["eval"] == plain.summary["eval"]


def test_a_joined_table_is_remembered_or_given_again_to_score():
    items = {"item": [f"i{item}" for item in range(40)], "kind": ["even", "odd"] * 20}
    job = small_job(epochs=3)
    job["data"]["join"] = [{"file": pa.table(items), "key": "item"}]
    job["tables"][1]["name"] = "kind"
    joined = train(job, CLICKS)
    assert joined.evaluate(NEW)["auc"] > 0.8
    swapped = {"data.join.0.file": pa.table(items | {"kind": ["odd", "even"] * 20})}
    for model in joined, "run":
        assert shardbag.evaluate(model, NEW, settings=swapped)["auc"] < 0.5


def test_a_log_in_a_table_is_remembered_or_given_again_to_score():
    log = CLICKS.append_column("time", pa.array(range(len(CLICKS))))
    job = small_job()
    job["data"]["history"] = {"of": "item", "by": "user", "time": "time", "length": 2}
    job["tables"][1]["features"] = ["item", "history"]
    run = train(job, log[100:], settings={"data.earlier": log[:100]})
    *past, last = (row for row in log.to_pylist() if row["user"] == log["user"][0].as_py())
    listed = run.predict([last | {"history": [row["item"] for row in past[-2:]]}])
    assert run.predict([last]) == listed != run.predict([last | {"history": []}])
    again = {"data.train": log, "data.earlier": []}
    assert shardbag.predict("run", [last], settings=again) == listed
    with pytest.raises(shardbag.InputError, match="the histories need the job's files"):
        shardbag.predict("run", [last])


@pytest.mark.parametrize(
    "names",
    [("no", "1e3", "a: b", "null"), ('say "hi"', "it's \\ #1", "007", "\U0001f600\u2028é")],
)
def test_the_names_of_columns_stay_text(names):
    table = CLICKS.rename_columns(names)
    job = shardbag.suggest(table, names[3])
    assert {names[0], names[1]} <= {entry["name"] for entry in job["tables"]}
    settings = {"data.eval_group": names[0], "data.label": names[3], "train.epochs": 1}
    assert train(job, table, settings=settings).summary["eval"]["groups"] == 50


def test_a_warning_is_ours_and_comes_from_the_callers_line():
    leaky = CLICKS.append_column("paid", CLICKS["clicked"])
    with pytest.warns(shardbag.ShardbagWarning, match='"paid" is left out') as caught:
        shardbag.suggest(leaky, "clicked")
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(shardbag.ShardbagWarning):
            shardbag.suggest(leaky, "clicked")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"job": small_job(epoch=2)}, 'job["train"]: unknown key "epoch"'),
        ({"job": small_job(epochs=float("nan"))}, 'epochs: "nan" is not a whole number'),
        ({"job": small_job(seed=2**70)}, f'seed: "{2**70}" is not a whole number'),
        ({"job": small_job(epochs={2})}, 'job["train"]["epochs"]: is a set'),
        ({"job": small_job() | {"tables": [{"name": "a"}]}}, 'job["tables"][0]'),
        ({"data": None}, "has no data.train; pass data="),
        ({"data": []}, "data: is an empty list"),
        ({"data": "absent.csv"}, "absent.csv: no such file"),
        ({"settings": {"train.epochs": "a: b"}}, 'settings["train.epochs"]: epochs: "a: b" is'),
        ({"settings": ["data.train=a.csv"]}, "data= and settings= both set data.train"),
        ({"latest": True}, "allow_fresh=True and latest=True need continue_from="),
        ({"sharding": "rows"}, 'sharding: "rows"'),
        ({"time_limit": 0}, "time_limit=0: is not a time above 0"),
        ({"time_limit": "soon"}, 'time_limit: "soon" is not a time'),
        ({"ranks": 0}, "ranks=0: is not a whole number"),
        ({"threads": 2**64 + 1}, "is not a whole number"),
    ],
)
def test_bad_input_is_refused_in_pythons_words(arguments, message):
    with pytest.raises(shardbag.InputError, match=re.escape(message)):
        train(**{"job": small_job(), "data": NEW} | arguments)


def test_no_message_of_these_calls_keeps_a_flag():
    folders = "job", "data", "run/train", "run/evaluate", "run/predict", "store/checkpoint"
    sources = [path for folder in folders for path in (TOP / "src" / folder).rglob("*.c")]
    flags = {flag for path in sources for flag in re.findall(r" --[a-z-]+", path.read_text())}
    assert " --resume" in flags
    assert [flag for flag in flags if "--" in in_python_words(f"use{flag}")] == []
    assert in_python_words('a/--out: "x --resume y"') == 'a/--out: "x --resume y"'


def test_threads_train_at_once_and_each_gets_its_own_result():
    def logloss(seed, out):
        return train(small_job(), make_clicks(500, seed), out=out).summary["eval"]["logloss"]

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(logloss, range(3), "abc"))
    assert together == list(map(logloss, range(3), "def"))
    assert len(set(together)) == 3


def test_a_log_gets_whole_lines_and_progress_can_be_off(capfd):
    train(small_job(), CLICKS, out="silent")
    assert capfd.readouterr() == ("", "")
    summary = train(small_job(epochs=99, patience=1), CLICKS, progress=True).summary
    steps, auc = summary["steps"], summary["eval"]["auc"]
    output, log = capfd.readouterr()
    bar, ending, result = log.splitlines()[-3:]
    assert bar.startswith(f"step {steps}/{steps}  100%")
    assert ending.endswith(f"the best model is of step {summary['eval']['step']}")
    assert result.startswith(f"eval: AUC {auc:.4f}")
    assert (output, "\r" in log) == ("", False)


def test_a_terminal_gets_a_bar_that_fits_it(monkeypatch):
    screen, device = os.openpty()
    with open(device, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        train(small_job(), CLICKS, progress=True)
        shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    assert "\r[########] 100%" in shown
    assert max(map(len, re.split("[\r\n]", shown))) < 80


def test_the_package_has_a_version_and_imports_no_large_package():
    script = (
        "import sys; from shardbag import *; import shardbag; print(shardbag.__version__, "
        "*{'torch', 'pandas', 'polars', 'pyarrow'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", printed)


def test_the_example_learns_and_scores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    printed = subprocess.check_output([sys.executable, TOP / "examples/dataframe.py"], text=True)
    assert float(re.search(r"held-out rows: (\S+)", printed)[1]) > 0.75
    scores = np.array([line.split()[-2:] for line in printed.splitlines()[-5:]], float)
    np.testing.assert_allclose(scores[:, 0], scores[:, 1], atol=1e-5)
