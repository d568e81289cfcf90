"""The build backend. Hatchling packs the Python, make compiles the C, and auditwheel adds the
libraries that the C needs. docs/installing.md has the settings."""

import os
import shutil
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import hatchling.build
import shardbag_licences
import shardbag_native
from hatchling.build import build_sdist
from wheel.wheelfile import WheelFile  # type: ignore[import-untyped]

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

Settings = dict[str, str] | None

# A process must have one OpenMP, which it shares with torch, and the MPI of its launcher.
NOT_CARRIED = ("libgomp.so*", "libomp.so*", "libmpi*")


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    return ["editables", "patchelf", "pip"]


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return ["auditwheel>=6.3", "patchelf", "pip"]


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    """Lets pip resolve the dependencies before anything is compiled."""
    with (
        TemporaryDirectory() as folder,
        WheelFile(Path(folder, hatchling.build.build_wheel(folder))) as pure,
    ):
        pure.extract(f"{pure.dist_info_path}/METADATA", metadata_directory)
        return str(pure.dist_info_path)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    shardbag_native.build(Path("python/shardbag/native"), (config_settings or {}).get("build-dir"))
    return hatchling.build.build_editable(wheel_directory)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    settings = config_settings or {}
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        native, licences = scratch / "native", scratch / "licences"
        copied = shardbag_native.build(native, settings.get("build-dir"))
        shardbag_licences.collect(licences, native, copied, NOT_CARRIED)
        pure = scratch / hatchling.build.build_wheel(folder)
        compiled = _add_compiled_part(pure, native, licences)
        repaired = _repair(compiled, scratch / "repaired", settings.get("compression", "6"))
        return Path(shutil.copy(repaired, wheel_directory)).name


def _add_compiled_part(pure: Path, native: Path, licences: Path) -> Path:
    """Makes a wheel for this platform. It is left uncompressed, since auditwheel packs it anew."""
    platform = f"linux_{os.uname().machine}"
    path = pure.with_name(pure.name.replace("-any.whl", f"-{platform}.whl"))
    with WheelFile(pure) as old, WheelFile(path, "w", zipfile.ZIP_STORED) as new:
        for entry in old.infolist():
            content = old.read(entry)
            if entry.filename == f"{old.dist_info_path}/WHEEL":
                content = content.replace(b"Purelib: true", b"Purelib: false")
                content = content.replace(b"-any", f"-{platform}".encode())
            if entry.filename != old.record_path:
                new.writestr(entry, content)
        places = {native: "shardbag/native", licences: f"{new.dist_info_path}/licenses/carried"}
        for folder, place in places.items():
            for file in sorted(filter(Path.is_file, folder.rglob("*"))):
                new.write(str(file), f"{place}/{file.relative_to(folder)}")
    return path


def _repair(wheel: Path, folder: Path, compression: str) -> Path:
    """Adds the libraries, and names the wheel for the oldest glibc that it runs on."""
    exclusions = [f"--exclude={pattern}" for pattern in NOT_CARRIED]
    repair = [sys.executable, "-m", "auditwheel", "repair", *exclusions]
    shardbag_native.run(*repair, "--zip-compression-level", compression, "-w", folder, wheel)
    (repaired,) = folder.iterdir()
    return repaired
