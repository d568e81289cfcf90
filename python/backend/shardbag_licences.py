"""Collects the licences of the libraries that the wheel carries."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

# Every manylinux system has these, so auditwheel leaves them out.
ALWAYS_PRESENT = ("lib[cmz].so*", "libdl.*", "libpthread.*", "librt.*", "libgcc_s.*", "libstdc++.*")


def collect(folder: Path, native: Path, copied: list[Path], not_carried: Iterable[str]) -> None:
    """Fills a folder for DuckDB, for each library that was `copied` into `native`, and for each
    that those or the package's own need."""
    _copy([native / "carried/duckdb-LICENSE"], folder / "duckdb")
    needed = re.findall(r"=> (/.*) \(", _output("ldd", *native.glob("*.so"), *copied))
    left_out = (*ALWAYS_PRESENT, *not_carried)
    for library in {*copied, *map(Path, needed)}:
        if any(library.match(pattern) for pattern in left_out):
            continue
        if licences := _licences_of(library):
            _copy(licences, folder / library.name.partition(".so")[0])
        else:
            print(
                f"{library} has no known licence; add it before sharing the wheel", file=sys.stderr
            )


def _licences_of(library: Path) -> list[Path]:
    """Asks the system's package manager. Debian's files refer to common licences by their paths."""
    if shutil.which("dpkg-query"):
        owner = _output("dpkg-query", "--search", f"*/{library.resolve().name}").partition(":")[0]
        notice = Path("/usr/share/doc", owner, "copyright")
        if owner and notice.exists():
            common = re.findall(rb"/usr/share/common-licenses/[\w.-]*\w", notice.read_bytes())
            return [notice, *filter(Path.exists, (Path(path.decode()) for path in set(common)))]
    elif shutil.which("rpm"):
        listed = _output("rpm", "--query", "--licensefiles", "--file", library).splitlines()
        return list(filter(Path.is_file, map(Path, listed)))
    return []


def _output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def _copy(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy(file, folder)
