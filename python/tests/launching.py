"""Runs a function of a test module on several ranks.

    def sum_of_ranks(start):
        context, group = join()
        ...
        return total

    assert run_ranks(sum_of_ranks, 3, args=(10,)) == [13, 13, 13]

Each rank has a default gloo group and one thread. "fork" costs no imports. Under "torchrun" and
"mpirun" each rank imports the function's module again, so run many cases in one launch.
"""

import importlib
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

ENVIRONMENT = {
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def command_of(launcher, ranks):
    """What comes before a Python script's path."""
    if launcher == "mpirun":
        return ["mpirun", "-n", str(ranks), sys.executable]
    assert launcher == "torchrun"
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return [sys.executable, "-m", "torch.distributed.run", *rendezvous, f"--nproc-per-node={ranks}"]


def run_command(command, timeout=120, environment=None):
    """Returns a CompletedProcess with both streams in `stdout`. No process outlives a timeout."""
    with subprocess.Popen(
        [str(word) for word in command],
        env=os.environ | ENVIRONMENT | (environment or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)  # which a launcher passes on to its ranks
            output, _ = process.communicate()
            raise AssertionError(f"no end after {timeout} s:\n{output}") from None
    return subprocess.CompletedProcess(command, process.returncode, output)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def run_ranks(function, ranks, launcher="fork", args=(), timeout=120):
    """Returns each rank's `function(*args)`, or fails with the ranks' tracebacks."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if launcher == "fork":
            ending = _fork(function, args, ranks, folder, timeout)
        else:
            ending = _launch(function, args, command_of(launcher, ranks), folder, timeout)
        failures = sorted(folder.glob("*.failure"), key=lambda path: path.stat().st_mtime_ns)
        if failures or ending:
            reports = [f"rank {path.stem}: {path.read_text()}" for path in failures]
            raise AssertionError("\n".join([*reports, ending]))
        return [pickle.loads((folder / f"{rank}.result").read_bytes()) for rank in range(ranks)]


def _run_rank(function, args, folder, **rendezvous):
    import torch
    import torch.distributed as dist

    torch.set_num_threads(1)
    dist.init_process_group("gloo", **rendezvous)
    rank = dist.get_rank()
    try:
        (folder / f"{rank}.result").write_bytes(pickle.dumps(function(*args)))
    except BaseException:
        (folder / f"{rank}.failure").write_text(traceback.format_exc())
        sys.exit(1)
    if dist.is_initialized():
        dist.barrier()
        dist.destroy_process_group()


def _forked_rank(function, args, folder, rank, ranks):
    os.environ.update(ENVIRONMENT)
    store = f"file://{folder}/store"
    _run_rank(function, args, folder, init_method=store, rank=rank, world_size=ranks)


def _fork(function, args, ranks, folder, timeout):
    """Returns what went wrong, or an empty text. The first failure ends all ranks."""
    importlib.import_module("torch.distributed")
    forking = multiprocessing.get_context("fork")
    children = [
        forking.Process(target=_forked_rank, args=(function, args, folder, rank, ranks))
        for rank in range(ranks)
    ]
    deadline = time.monotonic() + timeout
    for child in children:
        child.start()
    try:
        while time.monotonic() < deadline:
            statuses = [child.exitcode for child in children]
            if any(statuses):
                return f"the ranks' exit statuses are {statuses}"
            if None not in statuses:
                return ""
            time.sleep(0.01)
        return f"no end after {timeout} s"
    finally:
        for child in children:
            child.kill()
            child.join()


def _launch(function, args, command, folder, timeout):
    """Returns what went wrong, or an empty text."""
    (folder / "call").write_bytes(pickle.dumps((function, args)))
    module_folder = Path(sys.modules[function.__module__].__file__).parent
    ended = run_command([*command, __file__, folder, module_folder], timeout)
    return f"exit status {ended.returncode}:\n{ended.stdout}" if ended.returncode else ""


if __name__ == "__main__":
    importlib.import_module("shardbag.torch")  # which sets the rendezvous under mpirun
    sys.path.insert(0, sys.argv[2])
    _run_rank(*pickle.loads(Path(sys.argv[1], "call").read_bytes()), Path(sys.argv[1]))
