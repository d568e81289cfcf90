"""Lays out Python's values and NumPy's arrays as Arrow arrays, with no Arrow library.

A column of Python's values may mix types, so each value becomes the text that the C library spells
for the same value of an Arrow type (docs/parquet.md).
"""

import datetime
import decimal
import enum
import ipaddress
import pathlib
import struct
import uuid
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

_LISTS = (list, tuple, set, frozenset, range, np.ndarray)
_NUMBER_FORMATS = dict(zip(map(np.dtype, "bhiqBHIQefd"), "csilCSILefg", strict=True))
OPAQUE = {b"ARROW:extension:name": b"arrow.opaque"}


class Column(NamedTuple):
    """An Arrow array. Its first buffer, of validity bits, is None if no value is null."""

    format: str
    length: int
    buffers: Sequence[Any] = ()
    children: Sequence[tuple[str, "Column"]] = ()


def unreadable(length: int) -> Column:
    """Stands for objects that have no cell. Only a job that reads the column is refused."""
    return Column("n", length)


def _spell_real(value: Any) -> str:
    return "" if value != value else str(value)


def _spell_clock(value: datetime.datetime | datetime.time) -> str:
    return f"{value:%H:%M:%S.%f}".rstrip("0").rstrip(".")


def _spell_moment(value: datetime.datetime) -> str:
    zone = "" if value.utcoffset() is None else "+00"
    value = value.astimezone(datetime.timezone.utc) if zone else value
    return f"{value.date().isoformat()} {_spell_clock(value)}{zone}"


def _spell_numpy_time(value: np.datetime64) -> str:
    is_day = np.datetime_data(value.dtype)[0] in ("Y", "M", "W", "D")
    return spell((value if is_day else value.astype("M8[us]")).item())


def _spell_numpy_span(value: np.timedelta64) -> str:
    return "" if np.isnat(value) else str(value.astype("m8[us]").astype(np.int64))


# By a class, or by the name of one of pandas's. The nearest of a value's classes counts.
_SPELLERS: dict[type | str, Callable[[Any], str]] = {
    str: str.__str__,
    bytes: lambda value: value.decode(errors="surrogateescape"),
    np.timedelta64: _spell_numpy_span,
    np.datetime64: _spell_numpy_time,
    datetime.datetime: _spell_moment,
    datetime.date: datetime.date.isoformat,
    datetime.time: _spell_clock,
    datetime.timedelta: lambda value: str(value // datetime.timedelta.resolution),
    "Timedelta": lambda value: _spell_numpy_span(value.asm8),
    decimal.Decimal: lambda value: "" if value.is_nan() else f"{value:f}",
    enum.Enum: lambda value: spell(value.value),
    int: int.__repr__,
    **dict.fromkeys((bool, np.bool_), lambda value: "true" if value else "false"),
    **dict.fromkeys((float, np.float32, np.longdouble), _spell_real),
    np.float16: lambda value: _spell_real(np.float32(value)),
    **dict.fromkeys((type(None), "NAType", "NaTType"), lambda _: ""),
    **dict.fromkeys((np.integer, uuid.UUID, pathlib.PurePath, "Period", "Interval"), str),
    **dict.fromkeys((ipaddress.IPv4Address, ipaddress.IPv6Address), str),
}


@cache
def _speller_of(kind: type) -> Callable[[Any], str] | None:
    keys = chain.from_iterable((base, base.__name__) for base in kind.__mro__)
    return next((_SPELLERS[key] for key in keys if key in _SPELLERS), None)


def spell(value: Any) -> str:
    """The cell of a value that is no list or dict. Raises TypeError if it has none."""
    kind: type = type(value)
    speller = _speller_of(kind)
    if speller is None:
        raise TypeError(f"a {kind.__name__} has no cell")
    return speller(value)


def _is_missing(value: Any) -> bool:
    return not isinstance(value, (*_LISTS, Mapping)) and spell(value) == ""


def _offsets(parts: Sequence[Sequence[Any]]) -> "array[int]":
    return array("q", accumulate(map(len, parts), initial=0))


def _validity(is_valid: Any) -> Any:
    return np.packbits(is_valid, bitorder="little")


def _items_of(value: Any) -> Sequence[Any]:
    """A set's order differs from process to process. A lone value is a list of one."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=spell)
    if isinstance(value, _LISTS):
        return list(value)
    return () if _is_missing(value) else (value,)


def _list_column(values: Sequence[Any]) -> Column:
    lists = list(map(_items_of, values))
    items = _object_column(list(chain.from_iterable(lists)))
    validity = _validity([not _is_missing(value) for value in values])
    return Column("+L", len(values), (validity, _offsets(lists)), [("item", items)])


def _struct_column(values: Sequence[Any]) -> Column:
    is_valid = [not _is_missing(value) for value in values]
    if not all(isinstance(value, Mapping) or _is_missing(value) for value in values):
        raise TypeError("dicts are mixed with other values")
    rows: list[Any] = [
        value if valid else {} for value, valid in zip(values, is_valid, strict=True)
    ]
    keys = dict.fromkeys(chain.from_iterable(rows))
    fields = [(str(key), column_of([row.get(key) for row in rows])) for key in keys]
    return Column("+s", len(values), (_validity(is_valid),), fields)


def _object_column(values: Sequence[Any]) -> Column:
    kinds = set(map(type, values))
    spellers = set(map(_speller_of, kinds))
    if None in spellers:
        if any(issubclass(kind, _LISTS) for kind in kinds):
            return _list_column(values)
        return _struct_column(values)
    speller = (spellers.pop() if len(spellers) == 1 else None) or spell
    cells = [speller(value).encode(errors="surrogateescape") for value in values]
    buffers = (None, _offsets(cells), array("B", b"".join(cells)))
    return Column("Z" if bytes in kinds else "U", len(values), buffers)


def column_of(values: Any) -> Column:
    """`values` is a sequence or a NumPy array. An array of plain numbers is not copied."""
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype in _NUMBER_FORMATS:
        buffers = (None, np.ascontiguousarray(values))
        return Column(_NUMBER_FORMATS[values.dtype], len(values), buffers)
    try:
        return _object_column(values)
    except (TypeError, UnicodeError):
        return unreadable(len(values))


class Structs:
    """A column's ArrowSchema and ArrowArray, at addresses that last as long as this object."""

    def __init__(self, column: Column) -> None:
        self._kept: list[Any] = [column]
        self.schema, self.array = self._lay_out("", column)

    def _address(self, buffer: Any) -> int:
        if buffer is None:
            return 0
        self._kept.append(buffer)
        address: int = buffer.buffer_info()[0] if type(buffer) is array else buffer.ctypes.data
        return address

    def _words(self, *words: int) -> int:
        return self._address(array("q", words)) if words else 0

    def _text(self, text: bytes) -> int:
        return self._address(array("B", text + b"\0"))

    def _lay_out(self, name: str, column: Column) -> tuple[int, int]:
        """Every member of both structs is 64 bits wide."""
        children = [self._lay_out(*child) for child in column.children]
        schemas, arrays = zip(*children, strict=True) if children else ((), ())
        schema = self._words(
            self._text(column.format.encode()),
            self._text(name.encode(errors="backslashreplace")),
            self._text(_OPAQUE_METADATA) if column.format == "n" else 0,
            *(0, len(schemas), self._words(*schemas)),  # flags, n_children, children
            *(0, 0, 0),  # dictionary, release, private_data
        )
        return schema, self._words(
            *(column.length, -1, 0),  # length, null_count, offset
            *(len(column.buffers), len(arrays)),
            self._words(*map(self._address, column.buffers)),
            self._words(*arrays),
            *(0, 0, 0),  # dictionary, release, private_data
        )


_OPAQUE_METADATA = struct.pack("i", len(OPAQUE)) + b"".join(
    struct.pack("i", len(text)) + text for text in chain.from_iterable(OPAQUE.items())
)
