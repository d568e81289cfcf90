"""Ctrl-C, signals and the time limit, and what a resumed run then ends with."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import shardbag
from clicks import make_clicks, small_job, train, write_csv
from shardbag._c import c, make
from shardbag._context import join_ranks

pytestmark = pytest.mark.usefixtures("in_empty_folder")
CLICKS = make_clicks(1000)


def weights_of(run):
    return run.export("model.safetensors").read_bytes()


def sending(number):
    """A progress function that sends this process a signal."""
    return lambda _: os.kill(os.getpid(), number)


def last_step(folder):
    return int(max(Path(folder, "checkpoints").iterdir()).name.removeprefix("step-"))


@pytest.mark.parametrize("ranks", [None, 2])
def test_ctrl_c_leaves_a_checkpoint_that_resumes_to_the_same_bits(ranks):
    job = small_job(epochs=10**6)
    job["optimizer"].pop("averaging")
    with pytest.raises(KeyboardInterrupt, match="go on with resume=True"):
        train(job, CLICKS, out="broken", ranks=ranks, progress=sending(signal.SIGINT))
    assert "not finished" in repr(shardbag.Run("broken"))
    job["train"]["max_steps"] = last_step("broken") + 20
    resumed = train(job, CLICKS, out="broken", ranks=ranks, resume=True)
    assert resumed.summary["resumed_from_step"] == job["train"]["max_steps"] - 20
    assert weights_of(resumed) == weights_of(train(job, CLICKS, out="whole", ranks=ranks))


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM])
def test_a_signal_raises_stopped_and_the_process_is_left_as_it_was(number):
    def state():
        rounding = ctypes.CDLL("libm.so.6").fegetround()
        tasks = threading.active_count(), len(os.listdir("/proc/self/fd"))
        return rounding, tasks, os.sched_getaffinity(0), os.getcwd(), 5e-324 * 2, dict(os.environ)

    heard = []
    earlier = signal.signal(number, lambda *_: heard.append(number))
    try:
        before = state()
        with pytest.raises(shardbag.Stopped, match="on request, with a checkpoint"):
            train(small_job(epochs=10**6), CLICKS, progress=sending(number))
        assert state() == before
        signal.raise_signal(number)
    finally:
        signal.signal(number, earlier)
    assert heard == [number]


def test_a_signal_that_comes_while_a_table_is_copied_is_kept():
    class SlowTable:
        def __arrow_c_stream__(self, requested_schema=None):
            signal.raise_signal(signal.SIGUSR1)
            return CLICKS.__arrow_c_stream__(requested_schema)

    with pytest.raises(shardbag.Stopped):
        train(small_job(), SlowTable())


def test_an_exception_of_the_progress_function_is_raised_after_a_checkpoint():
    with pytest.raises(ZeroDivisionError):
        train(small_job(epochs=10**6), CLICKS, progress=lambda progress: progress.step / 0)
    assert last_step("run") > 0


def test_an_uncaught_stop_exits_with_75():
    write_csv(CLICKS, Path("clicks.csv"))
    script = f"import shardbag; shardbag.train({small_job()}, 'clicks.csv', time_limit=1e-6)"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 75
    assert "stopped at the time limit, with a checkpoint of step 1 of" in ended.stderr
    assert "Traceback" not in ended.stderr


def train_in_c(job, **fields):
    """For a should_stop that chooses its moment."""
    context, handle = join_ranks(1), make(c.sb_job_from_json, json.dumps(job).encode(), None)
    try:
        c.sb_train(context.handle, handle, c.sb_train_options(**fields), c.sb_train_result())
    finally:
        c.sb_job_destroy(handle)
        context.close()


def test_a_stop_between_parsing_and_the_first_step_leaves_no_run():
    job, parsed = small_job(), []
    job["data"]["train"] = str(write_csv(CLICKS, Path("clicks.csv")))

    def on_parsed(*_):
        parsed.append(True)
        time.sleep(0.11)  # the library asks ten times a second

    with pytest.raises(shardbag.Stopped, match=r"^stopped on request$"):
        train_in_c(job, out="run", on_parsed=on_parsed, should_stop=lambda _: bool(parsed))
    assert train(job).summary["resumed_from_step"] == 0


def train_until_an_evaluation(job):
    """Trains on or resumes, and asks to stop within the first evaluation after a step."""
    asked = []  # since the latest step
    has_stepped = []

    def on_progress(*_):
        has_stepped.append(True)
        asked.clear()

    def should_stop(_):
        asked.append(True)
        return bool(has_stepped) and len(asked) > 1

    callbacks = {"should_stop": should_stop, "on_progress": on_progress}
    train_in_c(job, out="broken", resume=True, progress_every_s=1e-9, **callbacks)


@pytest.mark.parametrize("ending", [{"epochs": 50, "patience": 2}, {"epochs": 2, "patience": 99}])
def test_a_run_whose_every_evaluation_is_cut_short_ends_as_an_unbroken_one(ending):
    def history(run):
        lines = map(json.loads, (run.folder / "metrics.jsonl").read_text().splitlines())
        return [line | {"samples_per_s": 0} for line in lines]

    job = small_job(eval_every=5, **ending)
    job["data"]["train"] = str(write_csv(CLICKS, Path("clicks.csv")))
    whole = train(job, out="whole")
    evaluated = [line["step"] for line in history(whole) if "eval" in line]
    assert len(evaluated) > 3
    for step in evaluated:
        with pytest.raises(shardbag.Stopped, match=f"checkpoint of step {step} of"):
            train_until_an_evaluation(job)
    resumed = train(job, out="broken", resume=True)
    assert history(resumed) == history(whole)
    assert resumed.summary["eval"] == whole.summary["eval"]
    assert resumed.summary["ended"] == whole.summary["ended"]
    assert weights_of(resumed) == weights_of(whole)
