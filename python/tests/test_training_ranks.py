"""Training on ranks that the call starts, and on those of a launcher."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import shardbag
from clicks import make_clicks, small_job, train, write_csv
from launching import command_of, is_running, run_command

pytestmark = pytest.mark.usefixtures("in_empty_folder")
CLICKS = make_clicks(1000)


def children_of(process):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == process:
                found.append(int(stat.parent.name))
    return found


def test_own_ranks_give_the_results_of_one_with_its_progress_and_warnings():
    alone, steps = train(small_job(), CLICKS, out="alone"), []
    run = train(small_job(), CLICKS, ranks=3, progress=lambda progress: steps.append(progress.step))
    assert (run.summary["ranks"], steps[-1]) == (3, run.summary["steps"])
    assert run.summary["eval"]["logloss"] == pytest.approx(alone.summary["eval"]["logloss"], 1e-3)
    np.testing.assert_allclose(run.predict(CLICKS, ranks=4), run.predict(CLICKS), rtol=1e-4)
    with pytest.warns(shardbag.ShardbagWarning, match="the model was trained on"):
        metrics = [run.evaluate(CLICKS, ranks=ranks) for ranks in (1, 2)]
    assert metrics[0]["auc"] == pytest.approx(metrics[1]["auc"], 1e-4)


def test_own_ranks_raise_what_one_raises():
    def fault_on(ranks):
        with pytest.raises(shardbag.InputError) as caught:
            train(small_job(epoch=1), CLICKS, ranks=ranks)
        return str(caught.value)

    assert fault_on(2) == fault_on(1)


def test_a_killed_rank_is_an_exception_and_none_is_left():
    others, ranks = set(children_of(os.getpid())), []

    def kill_one(_):
        if not ranks:
            ranks.extend(set(children_of(os.getpid())) - others)
            os.kill(ranks[0], signal.SIGKILL)

    with pytest.raises(shardbag.CommunicationError, match=r"rank \d was killed by signal 9"):
        train(small_job(epochs=10**6), CLICKS, ranks=2, progress=kill_one)
    assert [is_running(rank) for rank in ranks] == [False, False]


def test_the_ranks_of_an_unguarded_script_on_stdin_die_with_it():
    write_csv(CLICKS, Path("clicks.csv"))
    script = f"import shardbag\nshardbag.train({small_job(epochs=10**6)}, 'clicks.csv', ranks=2, "
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-u"], **pipes) as parent:
        try:
            parent.stdin.write(script + "progress=print)")
            parent.stdin.close()
            assert parent.stdout.readline().startswith("Progress(step=")
            ranks = children_of(parent.pid)
        finally:
            parent.kill()
    deadline = time.monotonic() + 20
    while any(map(is_running, ranks)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert [is_running(rank) for rank in ranks] == [False, False]


UNDER_A_LAUNCHER = f"""
import csv, json, os, pathlib, shardbag

job = {small_job(epochs=2)}
run = shardbag.train(job, list(csv.DictReader(open("clicks.csv"))))
run.export("model.safetensors")
found = [run.summary, run.predict("clicks.csv").tolist(), run.evaluate("clicks.csv")]
try:
    run.predict("clicks.csv", ranks=2)
except shardbag.InputError as fault:
    found.append(str(fault))
is_last = os.environ["OMPI_COMM_WORLD_RANK"] == "2"
for call in (
    lambda: run.predict({{"user": [1], "item": [1] * (1 + is_last), "price": [1]}}),
    lambda: run.export("other.safetensors", dtype="int9" if is_last else "int8"),
):
    try:
        call()
    except shardbag.InputError as fault:
        found.append(str(fault).removeprefix("rank 2: "))
pathlib.Path(f"{{os.getpid()}}.json").write_text(json.dumps(found))
shardbag.train(job, "clicks.csv", out="stopped", time_limit=1e-6)
"""


def test_a_script_is_collective_under_mpirun():
    write_csv(CLICKS, Path("clicks.csv"))
    ended = run_command([*command_of("mpirun", 3), "-c", UNDER_A_LAUNCHER])
    assert ended.returncode == 75, ended.stdout
    assert ended.stdout.count("eval: AUC") == 1
    found = [json.loads(path.read_text()) for path in Path().glob("*.json")]
    assert found == 3 * found[:1]
    summary, scores, metrics, refusal, bad_table, bad_dtype = found[0]
    assert (summary["ranks"], metrics["samples"]) == (3, 1000)
    np.testing.assert_allclose(scores, shardbag.predict("model.safetensors", CLICKS), rtol=1e-4)
    assert "leave ranks= out" in refusal
    assert bad_table.startswith('column "item" has 2 values')
    assert bad_dtype.startswith('dtype: "int9"')
