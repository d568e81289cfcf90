"""Amounts, probabilities and labels that some rows lack: their metrics and their predictions."""

import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import shardbag
from clicks import command, make_clicks, small_job, train, write_csv
from shardbag._c import c, make

pytestmark = pytest.mark.usefixtures("in_empty_folder")
LABELS = [
    {"column": "cents", "loss": "squared"},
    "clicked",
    {"column": "views", "loss": "poisson", "given": "clicked"},
    "share",
    {"column": "dose", "loss": "squared"},
]
NAMES = ["cents", "clicked", "views", "share", "dose"]


def make_rows(count, seed):
    """All labels are higher for even items. A tenth of the rows lack `cents`."""
    random = np.random.default_rng(seed)
    table = make_clicks(count, seed)
    is_even = np.array([int(item[1:]) % 2 == 0 for item in table["item"].to_pylist()])
    level = 1 + 2 * is_even + random.uniform(-0.5, 0.5, count)
    columns = {
        "cents": pa.array(1e7 * level, mask=random.random(count) < 0.1),
        "views": random.poisson(3 * level),
        "share": level / 4,
        "dose": 1e-7 * level,
        "weight": random.integers(1, 4, count),
    }
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **columns})


ROWS, NEW = make_rows(2000, 0), make_rows(300, 1)


def job_of(labels, **train_keys):
    job = small_job(**train_keys)
    job["data"] |= {"label": labels, "weight": "weight", "eval_group": "user"}
    return job


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    job = job_of(LABELS, epochs=4, patience=2)
    with pytest.warns(shardbag.ShardbagWarning, match='"cents" is empty in'):
        return train(job, ROWS, eval=NEW, out=tmp_path_factory.mktemp("kinds") / "run")


@pytest.mark.parametrize("name", ["cents", "views", "share", "dose"])
def test_the_errors_are_those_of_the_predictions_on_the_labelled_rows(run, name):
    labels = NEW[name].to_numpy().astype(float)
    rows = NEW["clicked"].to_numpy() == 1 if name == "views" else ~np.isnan(labels)
    predicted, labels = run.predict(NEW)[rows, NAMES.index(name)].astype(float), labels[rows]

    def mean(values):
        return np.average(values, weights=NEW["weight"].to_numpy()[rows])

    expected = {
        "rmse": mean((predicted - labels) ** 2) ** 0.5,
        "mae": mean(abs(predicted - labels)),
        "calibration": mean(predicted) / mean(labels),
        "mean": mean(labels),
        "baseline_rmse": mean((labels - mean(labels)) ** 2) ** 0.5,
        "labelled_samples": rows.sum(),
    }
    found = run.summary["eval"]["labels"][name]
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-4, abs=0)
    assert found["rmse"] < 0.9 * found["baseline_rmse"]
    assert ("auc" in found) == ("logloss" in found) == ("group_auc" in found) == (name == "share")


def test_a_file_and_a_scorer_have_each_label_in_its_own_unit(run):
    predicted = run.predict(NEW)
    run.predict(NEW, out="scores.csv")
    assert Path("scores.csv").read_text().split()[0] == (
        "prediction_cents,probability_clicked,prediction_views,probability_share,prediction_dose"
    )
    written = np.loadtxt("scores.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(written, predicted, rtol=2e-7)
    scorer = shardbag.Scorer(run.export("model.safetensors"))
    assert scorer.amounts == ("cents", "views", "dose")
    np.testing.assert_allclose(scorer.score(NEW), predicted, rtol=1e-4)


def test_scores_in_memory_tell_a_c_program_which_labels_are_amounts(run):
    scorer = make(c.sb_scorer_open, bytes(run.export("model.safetensors")))
    data = c.sb_scorer_data(path=write_csv(NEW, Path("new.csv")))
    scores = make(c.sb_scorer_score_data, scorer, data)
    c.sb_scorer_destroy(scorer)
    assert [i for i in range(-1, 40) if c.sb_scores_is_amount(scores, i)] == [0, 2, 4]
    c.sb_scores_destroy(scores)


def test_people_see_only_the_metrics_that_a_label_has(run):
    rows = NEW.drop_columns("cents").append_column("cents", NEW["cents"].fill_null(2e7))
    printed = command("eval", run.folder, write_csv(rows, Path("new.csv")), "--importance")
    page = (run.folder / "report.html").read_text()
    clicks = NEW["clicked"].to_numpy().sum()
    assert re.search(rf"eval of views: RMSE [\d.]+, MAE [\d.]+ on {clicks} of 300 samples", printed)
    assert re.search(r"eval of dose: RMSE \d\.\d{4}e-08", printed)
    assert re.search(r"importance of cents: .*\n +RMSE +MAE +NDCG +column\n.* item\n", printed)
    assert "<dt>RMSE</dt>" in page
    assert "<dt>AUC</dt>" not in page
    assert not re.search(r"\bnan\b", printed + page)
    assert f"eval RMSE {run.summary['eval']['rmse']:.4e}" in repr(run)


@pytest.mark.parametrize(("keys", "metric"), [({}, "rmse"), ({"best_by": "mae"}, "mae")])
def test_the_best_model_of_an_amount_has_the_least_error_also_after_a_resume(keys, metric):
    """The eval rows run against the training rows, so that training makes the model worse."""
    against = NEW.drop_columns("dose").append_column("dose", [4e-7 - NEW["dose"].to_numpy()])
    job = job_of(LABELS[-1:], eval_every=10, patience=4, epochs=9, **keys)
    train(job, ROWS, eval=against, out="run", settings={"train.max_steps": 20})
    summary = train(job, ROWS, eval=against, out="run", resume=True).summary
    lines = map(json.loads, Path("run/metrics.jsonl").read_text().splitlines())
    best = min((line["eval"] for line in lines if "eval" in line), key=lambda found: found[metric])
    assert (summary["ended"], summary["steps"]) == ("patience", best["step"] + 40)
    assert summary["eval"]["step"] == best["step"]


def test_patience_does_not_end_a_run_whose_eval_rows_lack_the_first_label():
    order = np.arange(len(ROWS))
    late = pa.array(ROWS["dose"].to_numpy(), mask=order >= 1500)
    rows = ROWS.drop_columns("dose").append_column("dose", late).append_column("day", [order])
    job = job_of([LABELS[-1], "clicked"], epochs=3, patience=1)
    with pytest.warns(shardbag.ShardbagWarning) as told:
        summary = train(job, rows, settings={"data.split_by": "day"}).summary
    found = summary["eval"]
    assert (summary["ended"], found["step"]) == ("as_planned", summary["steps"])
    assert (found["rmse"], found["labelled_samples"], found["calibration_bins"]) == (None, 0, [])
    assert any('"dose", so it has no metrics' in str(warning.message) for warning in told)


@pytest.mark.parametrize(
    ("labels", "keys", "words"),
    [
        (LABELS, {"target_auc": 0.7}, "is an amount, which has no AUC"),
        (LABELS, {"best_by": "logloss"}, "is an amount, which has no logloss"),
        (LABELS[1:], {"best_by": "rmse"}, "is a yes or no, which has no rmse"),
    ],
)
def test_a_metric_that_the_first_label_lacks_is_refused(labels, keys, words):
    with pytest.raises(shardbag.InputError, match=words):
        train(job_of(labels, **keys), ROWS)
