"""Makes the package's folder native: the compiled C, and the libraries that it loads by name."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.sdist import SdistBuilder

# Each with its package on Debian and Ubuntu. configure names the libraries that are missing.
TOOLS = {
    "autoreconf": "autoconf",
    "automake": "automake",
    "cc": "gcc",
    "libtoolize": "libtool",
    "make": "make",
    "pkg-config": "pkg-config",
}


def run(*command: str | Path, folder: Path = Path(), **variables: str) -> None:
    """Ends the build if the command fails, with no traceback after the command's own message."""
    if subprocess.run(command, cwd=folder, env=os.environ | variables).returncode != 0:
        sys.exit(f"shardbag was not built: {Path(command[0]).name} failed, as it says above")


def build(native: Path, configured: str | None) -> list[Path]:
    """Compiles in the folder `configured`, or in a copy of the source. Returns the system's
    libraries that it has copied."""
    _require_tools()
    native = native.resolve()
    carried = native / "carried"
    _carry_duckdb(carried)
    with TemporaryDirectory() as scratch:
        folder = Path(configured) if configured else _configure(Path(scratch), carried)
        settings = (folder / "Makefile").read_text().splitlines()
        if "HAVE_DUCKDB = yes" not in settings:
            sys.exit(f"{folder} would not read Parquet; configure it --with-duckdb")
        cores = len(os.sched_getaffinity(0))
        run("make", "-s", f"-j{cores}", "python", f"NATIVE_DIR={native}", folder=folder)
    return [_carry_onednn(carried)] if "HAVE_ONEDNN = yes" in settings else []


def _require_tools() -> None:
    missing = [package for tool, package in TOOLS.items() if not shutil.which(tool)]
    if missing:
        sys.exit(
            "shardbag was not built: tools are missing. On Debian or Ubuntu: apt-get install "
            f"{' '.join(missing)}\ndocs/installing.md also lists the libraries that it needs."
        )


def _carry_duckdb(carried: Path) -> None:
    """The script fetches it, since pip would not install DuckDB 2 for Python 3.10."""
    with TemporaryDirectory() as prefix:
        run("scripts/install-duckdb", prefix)
        shutil.copytree(Path(prefix, "lib/shardbag"), carried, dirs_exist_ok=True)


def _carry_onednn(carried: Path) -> Path:
    """The links load it by its soname, so they are told to look in `carried`."""
    library = Path(
        subprocess.check_output(["cc", "-print-file-name=libdnnl.so"], text=True).strip()
    )
    soname = subprocess.check_output(["patchelf", "--print-soname", library], text=True).strip()
    shutil.copy(library, carried / soname)
    run("patchelf", "--add-rpath", "$ORIGIN/carried", *carried.parent.glob("*.so"))
    return library


def _configure(copy: Path, carried: Path) -> Path:
    """Copies what an sdist would hold, so that nothing is written among the user's files."""
    for file in SdistBuilder(os.getcwd()).recurse_included_files():
        (copy / file.distribution_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file.path, copy / file.distribution_path)
    run("autoreconf", "--install", folder=copy)
    options = "--quiet --disable-dependency-tracking --disable-static --without-mpi --with-duckdb"
    defaults = {"CFLAGS": "-O3", "CONFIG_SHELL": "/bin/sh"} | _mpi_headers()
    variables = {name: os.environ.get(name, value) for name, value in defaults.items()}
    search_path = os.pathsep.join(filter(None, [str(carried), os.environ.get("LD_LIBRARY_PATH")]))
    run("./configure", *options.split(), folder=copy, LD_LIBRARY_PATH=search_path, **variables)
    return copy


def _mpi_headers() -> dict[str, str]:
    """configure's flags for the MPIs that pkg-config may not know: PyPI's, and a module's."""
    prefixes = [Path(sysconfig.get_path("data"))]
    if wrapper := shutil.which("mpicc"):
        prefixes.append(Path(wrapper).parent.parent)
    flags = {}
    for header in filter(Path.exists, (prefix / "include/mpi.h" for prefix in prefixes)):
        is_open_mpi = re.search(rb"#define OPEN_MPI\b", header.read_bytes())
        flags["OPENMPI_CFLAGS" if is_open_mpi else "MPICH_CFLAGS"] = shlex.quote(
            f"-I{header.parent}"
        )
    return flags
