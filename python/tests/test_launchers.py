"""Who launched a process, how its ranks join, and how they end. None of these ranks loads torch."""

import os
import signal
import subprocess
import sys
import time

import pytest
from launching import command_of, is_running, run_command
from shardbag import InputError, _launch

OPEN_MPI = {
    "OMPI_COMM_WORLD_RANK": "5",
    "OMPI_COMM_WORLD_SIZE": "8",
    "OMPI_COMM_WORLD_LOCAL_RANK": "1",
    "OMPI_COMM_WORLD_LOCAL_SIZE": "4",
}
HYDRA = {"PMI_RANK": "5", "PMI_SIZE": "8", "MPI_LOCALRANKID": "1", "MPI_LOCALNRANKS": "4"}
BATCH = {"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_JOB_ID": "9"}
STEP = BATCH | {
    "SLURM_STEP_NUM_TASKS": "7",
    "SLURM_STEP_TASKS_PER_NODE": "2(x2),3",
    "SLURM_PROCID": "5",
    "SLURM_LOCALID": "1",
    "SLURM_NODEID": "2",
}
TERMINAL = STEP | {"SLURM_PROCID": "0", "SLURM_PTY_PORT": "1", "SLURM_TASK_PID": "1"}
TORCHRUN = {
    "TORCHELASTIC_RUN_ID": "none",
    "RANK": "1",
    "WORLD_SIZE": "2",
    "LOCAL_RANK": "1",
    "LOCAL_WORLD_SIZE": "2",
}
ALONE = ("no launcher", 0, 1, 0, 1)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ALONE),
        (BATCH, ALONE),
        (TERMINAL, ALONE),
        (OPEN_MPI, ("mpirun", 5, 8, 1, 4)),
        (STEP | OPEN_MPI, ("mpirun", 5, 8, 1, 4)),
        (STEP | HYDRA, ("mpirun", 5, 8, 1, 4)),
        (STEP, ("srun", 5, 7, 1, 3)),
        (STEP | {"PMI_RANK": "5", "PMI_SIZE": "7"}, ("srun", 5, 7, 1, 3)),
        (STEP | TORCHRUN, ("torchrun", 1, 2, 1, 2)),
        (OPEN_MPI | TORCHRUN, ("torchrun", 1, 2, 1, 2)),
        (OPEN_MPI | {"RANK": "0", "WORLD_SIZE": "1"}, ("mpirun", 5, 8, 1, 4)),
        (STEP | {"RANK": "11", "WORLD_SIZE": "14"}, ("WORLD_SIZE", 11, 14, 0, 0)),
    ],
)
def test_the_innermost_launcher_is_found_and_a_ranks_child_is_alone(
    monkeypatch, variables, expected
):
    monkeypatch.setattr(os, "environ", dict(variables))
    _launch.claim()
    assert _launch.find()[:5] == expected
    monkeypatch.setattr(os, "getpid", lambda: 2)
    assert _launch.find()[:5] == ALONE


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"RANK": "x", "WORLD_SIZE": "2"}, "RANK is 'x'"),
        ({"RANK": "2", "WORLD_SIZE": "2"}, "must be below WORLD_SIZE"),
        ({"PMIX_RANK": "3"}, "several processes were started, but not how many"),
    ],
)
def test_variables_that_give_no_place_are_refused(monkeypatch, variables, message):
    monkeypatch.setattr(os, "environ", variables)
    with pytest.raises(InputError, match=message):
        _launch.find()


def test_what_was_provided_for_a_parent_gives_way_and_what_the_user_set_does_not(monkeypatch):
    monkeypatch.setattr(os, "environ", {"MASTER_PORT": "7"})
    _launch.provide({"RANK": "0", "MASTER_PORT": "8"})
    _launch.provide({"RANK": "5", "MASTER_PORT": "9"})
    assert (os.environ["RANK"], os.environ["MASTER_PORT"]) == ("5", "7")


def test_ranks_get_whole_cores_unless_there_are_too_few():
    cores = [[0, 3], [1, 4], [2, 5]]
    assert _launch.share_cores(cores, 2) == [{0, 3}, {1, 4, 2, 5}]
    assert _launch.share_cores(cores, 4) == [set(range(6))] * 4


JOIN = """
import os, subprocess, sys, threading, time
from shardbag._context import join_ranks
context = join_ranks()
"""

# Rank 1 has a forked child that exits, as a DataLoader's worker does, and a child of its own.
COUNT = f"""{JOIN}
if context.rank == 1:
    if os.fork() == 0:
        sys.exit(9)
    os.wait()
    subprocess.run([sys.executable, "-c", {JOIN!r} + "assert context.size == 1"], check=True)
os.write(1, b"<%d of %d>" % (context.rank, join_ranks().greatest([context.rank])[0] + 1))
"""


def launch(tmp_path, launcher, program, **options):
    (tmp_path / "program.py").write_text(program)
    return run_command([*command_of(launcher, 2), tmp_path / "program.py"], 60, **options)


@pytest.mark.parametrize("launcher", ["mpirun", "torchrun"])
def test_launched_processes_join_and_end_cleanly(tmp_path, launcher):
    ended = launch(tmp_path, launcher, COUNT)
    assert ended.returncode == 0, ended.stdout
    assert "<0 of 2>" in ended.stdout
    assert "<1 of 2>" in ended.stdout


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit(3) if context.rank else context.greatest([0])", 3),
        ("1 / 0 if context.rank else time.sleep(600)", 1),
        ("time.sleep(context.rank / 2); print('saved', context.rank); sys.exit(75)", 75),
    ],
)
def test_mpirun_ends_with_the_status_of_a_rank(tmp_path, ending, status):
    ended = launch(tmp_path, "mpirun", JOIN + ending)
    assert ended.returncode == status, ended.stdout
    assert ("saved 1" in ended.stdout) == (status == 75)


def test_a_rank_that_ends_early_fails_a_wait_but_not_work_that_needs_no_others(tmp_path):
    program = f"""{JOIN}
import shardbag._ending
shardbag._ending._LAST_WAIT_SECONDS = 0.1
if context.rank == 0:
    time.sleep(0.5)
    print("worked alone", flush=True)
    context.greatest([0])
"""
    ended = launch(tmp_path, "mpirun", program)
    assert ended.returncode == 1, ended.stdout
    assert "worked alone" in ended.stdout
    assert "CommunicationError: rank 1 has ended" in ended.stdout


def test_processes_that_mpi_leaves_apart_are_refused(tmp_path):
    (tmp_path / "program.py").write_text(JOIN)
    task = STEP | {"PMI_SIZE": "1", "SHARDBAG_MPI": "openmpi"}
    ended = run_command([sys.executable, tmp_path / "program.py"], environment=task)
    assert "srun started 7 processes, but MPI has joined 1" in ended.stdout


def test_a_thread_does_not_keep_a_failed_rank_alive():
    program = f"""{JOIN}
import shardbag._ending
shardbag._ending._EXIT_SECONDS = 1
threading.Thread(target=time.sleep, args=[600]).start()
1 / 0 if context.rank else context.greatest([0])
"""
    with _launch.start_ranks(2, ["-c", program], stderr=subprocess.PIPE, text=True) as children:
        assert [child.wait(60) for child in children] == [-signal.SIGALRM] * 2
        assert "rank 1 has ended" in children[0].stderr.read()


def test_started_ranks_die_with_their_parent():
    rank = f"{JOIN}print(os.getpid(), flush=True); time.sleep(600)"
    parent = f"""
import os, subprocess
from shardbag._launch import start_ranks
with start_ranks(2, ["-c", {rank!r}], stdout=subprocess.PIPE) as children:
    print(*(int(child.stdout.readline()) for child in children), flush=True)
    os.kill(os.getpid(), 9)
"""
    ranks = [int(word) for word in run_command([sys.executable, "-c", parent]).stdout.split()]
    assert len(ranks) == 2
    deadline = time.monotonic() + 20
    while any(map(is_running, ranks)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
