"""Turns the arguments of the public functions into the texts and numbers that the library takes."""

import json
import math
import numbers
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from ctypes import byref, c_double
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeAlias

from shardbag._c import c, encode
from shardbag._errors import InputError
from shardbag._frames import Frame
from shardbag._tables import is_table

PathName: TypeAlias = str | os.PathLike[str]
# A path or a table, or a list of them. The types of tables belong to packages that may be absent.
Data: TypeAlias = Any
Settings: TypeAlias = Mapping[str, Any] | Sequence[str]

_LARGEST_INTEGER = 2**63 - 1
_MOST_LEVELS = 16  # as in a job file
_MOST_NAME_LETTERS = 50  # of a frame


def as_written(path: PathName) -> str:
    return os.path.expanduser(os.fsdecode(path))


def path_of(path: PathName) -> str:
    """Absolute, so that it outlasts a change of the working folder."""
    written = as_written(path)
    if not written:
        raise InputError("a path is empty; name a file or a folder")
    return str(Path(written).absolute())


def optional_path(path: PathName | None) -> str | None:
    return None if path is None else path_of(path)


def count_of(keyword: str, value: int | None, least: int = 1) -> int | None:
    """Refuses 0, which the library reads as a default, and numbers that ctypes would cut short."""
    if value is None:
        return None
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_whole or not least <= value <= _LARGEST_INTEGER:
        raise InputError(f"{keyword}={value!r}: is not a whole number from {least} to 2**63 - 1")
    return int(value)


def seconds_of(keyword: str, time: float | str | timedelta | None) -> float | None:
    if time is None:
        return None
    if isinstance(time, str):
        parsed = c_double()
        try:
            c.sb_duration_parse(encode(time), byref(parsed))
        except InputError as fault:
            raise InputError(f"{keyword}: {fault}") from None
        seconds = parsed.value
    else:
        seconds = time.total_seconds() if isinstance(time, timedelta) else float(time)
    if not seconds > 0:
        raise InputError(f"{keyword}={time!r}: is not a time above 0; leave it out for the default")
    return seconds


def names_of(keyword: str, names: str | Sequence[str]) -> list[str]:
    """One column's name, or several. pandas may number its columns."""
    listed = [names] if isinstance(names, str | numbers.Integral) else list(names)
    if not all(isinstance(name, str | numbers.Integral) for name in listed):
        raise InputError(f"{keyword}: needs the name of a column, or a list of names")
    return [str(name) for name in listed]


def _entry_of(path: PathName) -> str:
    """As `path_of`, for what may be a pattern. The working folder's name is no part of that."""
    whole, written = path_of(path), as_written(path)
    if os.path.isabs(written) or os.path.exists(whole) or not re.search(r"[*?[]", written):
        return whole
    return os.path.join(re.sub(r"([*?[\\])", r"\\\1", os.getcwd()), written)


def _as_yaml(value: Any) -> str:
    """JSON is YAML, but for its escapes of large code points and the characters that it leaves."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return re.sub(
        "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", text
    )


def _as_number(value: numbers.Real) -> int | float | str:
    """One that JSON cannot hold becomes text, which the job's reader judges like any other."""
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) <= _LARGEST_INTEGER else str(value)
    return float(value) if math.isfinite(value) else str(value)


def _as_text(value: PathName, place: str) -> str:
    text = value if isinstance(value, str) else as_written(value)
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(
            f"{place}: {text!r} has a zero byte, or is not UTF-8 text as a job must be"
        )
    return text


class Inputs(ExitStack):
    """The arguments of one call. It keeps the tables among them readable until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.frames: list[Frame] = []

    def entries(self, keyword: str, data: Data) -> list[str]:
        """The files, folders, patterns and frames that `data` stands for."""
        if isinstance(data, Iterator) and not is_table(data):
            data = list(data)
        is_list = isinstance(data, list | tuple)
        if is_list and not data:
            raise InputError(f"{keyword}: is an empty list; give a table or a path")
        items = data if is_list and not is_table(data) else [data]
        return [
            _entry_of(item)
            if isinstance(item, str | os.PathLike)
            else self._frame(item, f"{keyword}[{i}]" if len(items) > 1 else keyword)
            for i, item in enumerate(items)
        ]

    def job(self, job: Mapping[str, Any]) -> str:
        """As JSON."""
        return json.dumps(self._plain(job, "job"), ensure_ascii=False)

    def settings(self, settings: Settings | None) -> list[str]:
        """Each as "key=value"."""
        if not isinstance(settings, Mapping):
            return [settings] if isinstance(settings, str) else [str(s) for s in settings or ()]
        return [
            f"{key}={_as_yaml(self._plain(value, f'settings[{key!r}]'))}"
            for key, value in settings.items()
        ]

    def _frame(self, table: Any, name: str) -> str:
        self.frames.append(self.enter_context(Frame(table, name)))
        return self.frames[-1].name

    def _plain(self, value: Any, place: str, level: int = 0) -> Any:
        """A copy in JSON's types."""
        if level > _MOST_LEVELS:
            raise InputError(f"{place}: is nested more than {_MOST_LEVELS} levels deep")
        if hasattr(type(value), "tolist"):  # NumPy's arrays and scalars, and pandas' Index
            value = value.tolist()
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str | os.PathLike):
            return _as_text(value, place)
        if isinstance(value, numbers.Real):
            return _as_number(value)
        if isinstance(value, Mapping):
            return {
                _as_text(str(key), place): self._plain(item, f'{place}["{key}"]', level + 1)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple | range):
            return [self._plain(item, f"{place}[{i}]", level + 1) for i, item in enumerate(value)]
        if is_table(value):
            return self._frame(value, place[:_MOST_NAME_LETTERS])
        raise InputError(
            f"{place}: is a {type(value).__name__}; a job holds dicts, lists, texts, numbers, "
            "paths and tables"
        )
