"""The command, the choice of an MPI, and the libraries that share a process with ours."""

import importlib.metadata
import json
import os
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
from launching import ENVIRONMENT, run_command
from shardbag import InputError, _library, _mpi

TESTS = Path(__file__).parents[2] / "tests"
PARQUET = TESTS / "fixtures/parquet/clicks.parquet"
COMMAND = [sys.executable, "-m", "shardbag"]
LAUNCHERS = {"mpirun.openmpi": "Open MPI", "mpirun.mpich": "MPICH"}

LOAD = """
from shardbag._c import c, make
platform = c.sb_platform()
c.sb_platform_describe(platform)
"""
SUGGEST = f"""
from shardbag._c import c, make
options = c.sb_suggestion_options(data={str(PARQUET)!r}, label="clicked")
assert b"city" in c.sb_suggestion_json(make(c.sb_suggestion_create, options))
"""
PRINT_MAPS = "print(open('/proc/self/maps').read())"

in_wheel = pytest.mark.skipif(
    not _library.NATIVE.parents[1].joinpath("shardbag.libs").exists(),
    reason="shardbag is not installed from a wheel",
)


def succeed(*command, **environment):
    ended = run_command(command, environment=environment)
    assert ended.returncode == 0, ended.stdout
    return ended.stdout


def python(*code, **environment):
    return succeed(sys.executable, "-c", "\n".join(code), **environment)


def libraries_in(maps):
    return {Path(line[line.index("/") :]) for line in maps.splitlines() if ".so" in line}


@pytest.fixture
def job(tmp_path):
    path = tmp_path / "job.yaml"
    data = {"train": str(PARQUET), "label": "clicked", "dense": ["price", "count"]}
    tables = [{"name": "city", "dim": 4}]
    model = {"bottom": [4], "top": [4, 1]}
    path.write_text(json.dumps({"data": data, "tables": tables, "model": model}))
    return path


def test_the_command_imports_no_other_package():
    imports = succeed(*COMMAND, "--version", PYTHONPROFILEIMPORTTIME="1")
    assert "shardbag._mpi" in imports
    assert "numpy" not in imports


def test_no_mpi_is_loaded_without_a_launcher():
    names = {path.name for path in libraries_in(python(LOAD, PRINT_MAPS))}
    assert "libshardbag-none.so" in names
    assert not [name for name in names if name.startswith("libmpi")]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_command_trains_on_parquet_and_stops_with_75(launcher, job, tmp_path):
    """Each rank notes its own status, since MPICH 4.0's mpirun at times reports 0 for 75."""
    run, statuses = tmp_path / "run", tmp_path / "statuses"
    noting = ["bash", "-c", 'trap : USR1; "$@"; echo $? >>"$0"', statuses]
    train = [launcher, "-n", "2", *noting, *COMMAND, "train", job, "--out", run]
    train += ["--set", "train.epochs=1000000", "--set", "train.batch_size=16"]
    with subprocess.Popen(train, env=os.environ | ENVIRONMENT) as process:
        try:
            deadline = time.monotonic() + 60
            while not any(path.stat().st_size for path in run.glob("metrics.jsonl")):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.02)
            process.send_signal(signal.SIGUSR1)
            process.wait(60)
        finally:
            process.terminate()
    assert statuses.read_text() == "75\n75\n"
    assert list(run.rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("variables", "mpi"),
    [
        ({}, "none"),
        ({"PMIX_RANK": "0", "SLURM_STEP_NUM_TASKS": "2"}, "Open MPI"),
        ({"PMI_SIZE": "2", "SLURM_STEP_NUM_TASKS": "2"}, "MPICH"),
        ({"PMIX_RANK": "0", "SLURM_STEP_NUM_TASKS": "1"}, "none"),
        ({"PMIX_RANK": "0", "MPI_LOCALNRANKS": "2", "SLURM_STEP_NUM_TASKS": "1"}, "MPICH"),
        ({"PMIX_RANK": "0", "TORCHELASTIC_RUN_ID": "run", "WORLD_SIZE": "2"}, "none"),
        ({"OMPI_COMM_WORLD_SIZE": "2", "SHARDBAG_MPI": "mpich"}, "MPICH"),
        ({"OMPI_COMM_WORLD_SIZE": "2", "SHARDBAG_MPI": "none"}, "none"),
        ({"SHARDBAG_MPI": "libmpi.so.40"}, "Open MPI"),
    ],
)
def test_the_mpi_follows_the_launcher_unless_one_is_stated(variables, mpi):
    assert f"MPI:     {mpi}" in succeed(*COMMAND, "--version", **variables)


def test_the_launchers_library_comes_before_that_of_another_module(tmp_path):
    (tmp_path / "libmpi.so.12").write_text("another module's")
    version = [*COMMAND, "--version"]
    assert "MPICH" in succeed("mpirun.mpich", "-n", "1", *version, LD_LIBRARY_PATH=str(tmp_path))

    under_srun = run_command(
        version, environment={"PMI_SIZE": "2", "LD_LIBRARY_PATH": str(tmp_path)}
    )
    assert under_srun.returncode == 2
    assert f"MPICH's library, which cannot be loaded ({tmp_path}/libmpi.so.12" in under_srun.stdout


def test_mpi4py_decides_if_it_came_first():
    pytest.importorskip("mpi4py")
    start = "import mpi4py; mpi4py.rc.initialize = False; import mpi4py.MPI"
    assert "Open MPI" in python(start, LOAD, "print(platform.mpi)")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"SHARDBAG_MPI": "lam"}, "set it to openmpi, mpich, none or the path"),
        ({"SHARDBAG_MPI": "libm.so.6"}, "neither Open MPI nor MPICH"),
        ({"SHARDBAG_MPI": "none", "OMPI_COMM_WORLD_SIZE": "3"}, "3 processes were started"),
        ({"SLURM_STEP_NUM_TASKS": "3"}, "3 processes were started"),
        ({"TORCHELASTIC_RUN_ID": "run", "WORLD_SIZE": "3"}, "3 processes were started"),
    ],
)
def test_a_wrong_launch_is_refused(variables, message, tmp_path):
    ended = run_command([*COMMAND, "synth", "--out", tmp_path / "data"], environment=variables)
    assert ended.returncode == 2
    assert message in ended.stdout
    assert not (tmp_path / "data").exists()


def test_a_build_that_lacks_the_launchers_mpi_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(_mpi, "chosen", lambda: _mpi.Mpi(_mpi.MPICH, "libmpi.so.12"))
    monkeypatch.setattr(_library, "NATIVE", tmp_path)
    with pytest.raises(InputError, match="needs MPICH, whose headers were missing"):
        _library.link_path()


def test_loading_starts_no_thread_and_leaves_the_environment():
    report = "print(len(os.listdir('/proc/self/task')), os.environ['OPENBLAS_NUM_THREADS'])"
    assert python("import os", LOAD, report, OPENBLAS_NUM_THREADS="2") == "1 2\n"


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX2")
def test_openblas_gets_fast_kernels_on_a_processor_that_it_does_not_know(tmp_path):
    preload = tmp_path / "unknown.so"
    succeed("cc", "-shared", "-fPIC", "-fopenmp", TESTS / "cli/unknown_processor.c", "-o", preload)
    core = "SkylakeX" if "avx512vl" in Path("/proc/cpuinfo").read_text() else "Haswell"
    assert f" {core} " in python(LOAD, "print(platform.blas)", LD_PRELOAD=str(preload))
    assert f" {core} " in succeed(*COMMAND, "--version", LD_PRELOAD=str(preload))


def test_parquet_is_read_beside_the_users_duckdb():
    pytest.importorskip("duckdb")
    query = "import duckdb; assert duckdb.sql('select 6 * 7').fetchall() == [(42,)]"
    python(query, SUGGEST, query)
    python(SUGGEST, query, SUGGEST)


def test_torch_shares_the_openmp_that_was_loaded_before_it():
    product = "import torch; assert torch.ones(1 << 20).sum() == 1 << 20"
    loaded = libraries_in(python(LOAD, product, PRINT_MAPS, OMP_NUM_THREADS="2"))
    assert len([path for path in loaded if path.name.startswith("libgomp")]) == 1


@in_wheel
def test_the_wheel_carries_its_libraries_with_their_licences():
    before = libraries_in(python("import shardbag._c", PRINT_MAPS))
    added = libraries_in(python(LOAD, SUGGEST, PRINT_MAPS)) - before
    carried = {path for path in added if path.is_relative_to(_library.NATIVE.parents[1])}
    of_system = {path.name.partition(".")[0] for path in added - carried}
    assert of_system <= {"libgomp", "libstdc++", "libgcc_s", "libz", "libdl", "libpthread"}

    files = importlib.metadata.files("shardbag")
    licensed = {file.parent.name for file in files if file.match("licenses/carried/*/*")}
    assert {"duckdb", "libopenblas", "libhwloc"} <= licensed
    for path in carried:
        assert any(name in path.name for name in ["shardbag", *licensed]), path


@in_wheel
def test_pip_installs_the_command_the_batch_scripts_and_the_examples():
    version = succeed(Path(sysconfig.get_path("scripts"), "shardbag"), "--version")
    assert version.startswith(f"shardbag {importlib.metadata.version('shardbag')}\n")
    shared = Path(sysconfig.get_path("data"), "share/shardbag")
    assert os.access(shared / "slurm/train.sbatch", os.X_OK)
    assert (shared / "examples/adult.yaml").exists()


@in_wheel
def test_only_numpy_is_required():
    (requirement,) = (r for r in importlib.metadata.requires("shardbag") if "extra ==" not in r)
    assert requirement.startswith("numpy")
