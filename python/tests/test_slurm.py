"""A user's own program under the batch script, in a real Slurm of two nodes."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from launching import run_command

SCRIPTS = Path(__file__).parents[2] / "scripts" / "slurm"

pytestmark = pytest.mark.skipif(
    not shutil.which("slurmctld", path=f"{os.defpath}:/usr/sbin")
    or run_command(["unshare", "--net", "true"]).returncode != 0,
    reason="needs Slurm's daemons and the right to make a network namespace",
)

# It stops when it is asked to, and finishes when it is run again. It loads no torch.
PROGRAM = """
import os, signal, sys, time
from shardbag._context import join_ranks

signals = []
signal.signal(signal.SIGUSR1, lambda *_: signals.append(1))
context = join_ranks()
print(f"<{context.rank} of {context.size}, {sys.argv[1]}, {os.environ['MASTER_ADDR']}>", flush=True)
while "SLURM_RESTART_COUNT" not in os.environ:
    if context.greatest([len(signals)])[0]:
        sys.exit(75)
    time.sleep(0.05)
"""


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """Runs one of Slurm's commands in the cluster, and returns its output."""
    folder = tmp_path_factory.mktemp("slurm")

    def run(*command, status=0):
        ended = run_command(["bash", "-c", '. "$0" && exec "$@"', folder / "env", *command])
        assert (ended.returncode == 0) == (status == 0), ended.stdout
        return ended.stdout.strip()

    started = run_command([SCRIPTS / "loopback", "start", folder])
    assert started.returncode == 0, started.stdout
    yield run
    run_command([SCRIPTS / "loopback", "stop", folder])


def wait_until(condition, log):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.2)


@pytest.mark.parametrize(("mpi", "nodes"), [("pmix", 2), ("none", 1)])
def test_a_program_stops_on_the_warning_and_is_run_again(slurm, tmp_path, mpi, nodes):
    log = tmp_path / "log"
    log.touch()
    job = slurm(
        *("env", f"SLURM_MPI_TYPE={mpi}", "MASTER_ADDR=", "sbatch", "--parsable"),
        *(f"--nodes={nodes}", "--ntasks=2", f"--output={log}", SCRIPTS / "train.sbatch"),
        *("--", sys.executable, "-c", PROGRAM, "two words"),
    )

    def state():
        return slurm("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T")

    wait_until(lambda: log.read_text().count(" of 2, two words, 127.0.0.1>") == 2, log)
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: state() == "PENDING", log)
    assert "exit code 75" in log.read_text()
    time.sleep(2)  # nodes refuse a job within the second in which they revoked its credential
    slurm("scontrol", "update", f"jobid={job}", "starttime=now")
    wait_until(lambda: state() == "COMPLETED", log)
    assert log.read_text().count("<1 of 2") == 2


@pytest.mark.parametrize("options", [("--mpi=pmix", "--nodes=2"), ("--mpi=none", "--nodes=1")])
def test_an_exception_in_one_task_ends_the_step(slurm, options):
    program = (
        "import time; from shardbag._context import join_ranks\n"
        "1 / 0 if join_ranks().rank else time.sleep(600)"
    )
    output = slurm("srun", *options, "--ntasks=2", sys.executable, "-c", program, status=1)
    assert "ZeroDivisionError" in output


def test_the_script_refuses_torchrun_which_would_lose_the_stop():
    job = {"SLURM_NTASKS": "2"}
    ended = run_command([SCRIPTS / "train.sbatch", "--", "bin/torchrun", "a.py"], environment=job)
    assert (ended.returncode, "leave torchrun out" in ended.stdout) == (2, True)
