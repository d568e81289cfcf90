"""Gives any table as an Arrow stream. It imports no library that the table does not come from, but
for pyarrow, with which pandas's tables are converted faster."""

import ctypes
import datetime
import decimal
import importlib.util
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from shardbag._c import c, make
from shardbag._columns import OPAQUE, Column, Structs, column_of, spell
from shardbag._errors import InputError

# pyarrow converts an object column of just one of these types with no loss.
_PLAIN_OBJECTS = {str, bytes, bool, int, float, decimal.Decimal, datetime.date}
_PLAIN_OBJECTS |= {list, tuple, np.ndarray, dict}

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Wanted:
    """The columns that a model reads. Converting a table's others would only take time."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self._holders = [self._holders_of(name.lower()) for name in names]
        self._all_holders = set().union(*self._holders)

    @staticmethod
    def _holders_of(name: str) -> set[str]:
        """The column "a.b" may be a field of the struct "a"."""
        parts = name.split(".")
        return {".".join(parts[: end + 1]) for end in range(len(parts))}

    def positions(self, names: Sequence[str]) -> Sequence[int]:
        """All of them if a wanted column is missing, so that the error can name the nearest."""
        folded = [name.strip().lower() for name in names]
        if not self.names or any(map(set(folded).isdisjoint, self._holders)):
            return range(len(names))
        return [i for i, name in enumerate(folded) if name in self._all_holders]


_ALL = Wanted(())


def _is_from(library: str, kind: str, table: object) -> bool:
    return library in sys.modules and isinstance(table, getattr(sys.modules[library], kind))


def _is_rows(table: object) -> bool:
    return isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table)


def is_table(table: object) -> bool:
    """Whether stream_of takes it."""
    return (
        hasattr(table, "__arrow_c_stream__")
        or isinstance(table, Mapping)
        or _is_rows(table)
        or _is_from("pandas", "DataFrame", table)
        or _is_from("polars", "LazyFrame", table)
    )


def _batch_of(columns: Sequence[tuple[str, Column]]) -> Column:
    first, length = (columns[0][0], columns[0][1].length) if columns else ("", 0)
    for name, column in columns:
        if column.length != length:
            raise InputError(
                f'column "{name}" has {column.length} values, and "{first}" has {length}; '
                "give each column a value for every row"
            )
    return Column("+s", length, (None,), columns)


def _values_of(name: str, values: Any) -> Any:
    """A dict's column, as column_of takes it."""
    if isinstance(values, list | tuple | range):
        return values
    if _is_from("pandas", "Series", values):
        is_plain = isinstance(values.dtype, np.dtype)
        return values.to_numpy() if is_plain else list(values.array)
    for method in ("to_pylist", "to_list"):
        if hasattr(values, method):
            return getattr(values, method)()
    if np.ndim(values) == 0:
        raise InputError(
            f'column "{name}" is one {type(values).__name__}, and not a list with a value for each '
            "row; to give one row as a dict, put it in a list"
        )
    return np.asanyarray(values)


def _from_dict(table: Mapping[Any, Any], wanted: Wanted) -> Column:
    names, columns = list(map(str, table)), list(table.values())
    chosen = wanted.positions(names)
    return _batch_of([(names[i], column_of(_values_of(names[i], columns[i]))) for i in chosen])


def _from_rows(rows: Sequence[Mapping[Any, Any]], wanted: Wanted) -> Column:
    keys = list(dict.fromkeys(chain.from_iterable(rows)) if rows else wanted.names)
    chosen = [keys[i] for i in wanted.positions(list(map(str, keys)))]
    return _batch_of([(str(key), column_of([row.get(key) for row in rows])) for key in chosen])


def _pandas_columns(table: Any, wanted: Wanted) -> list[tuple[str, Any]]:
    """Its Series, and then each level of its index that has a name which no column has."""
    columns = [(str(name), series) for name, series in table.items()]
    taken = {name.lower() for name, _ in columns}
    for level, name in enumerate(table.index.names):
        if name is not None and str(name).lower() not in taken:
            columns.append((str(name), table.index.get_level_values(level).to_series()))
    return [columns[i] for i in wanted.positions([name for name, _ in columns])]


@cache
def _pyarrow() -> Any:
    return importlib.import_module("pyarrow") if importlib.util.find_spec("pyarrow") else None


def _pyarrow_array(name: str, column: Column) -> tuple[Any, Any]:
    """Its field and its array."""
    pa = _pyarrow()
    children = [_pyarrow_array(*child) for child in column.children]
    fields = [field for field, _ in children]
    if column.format == "n":
        return pa.field(name, pa.null(), metadata=OPAQUE), pa.nulls(column.length)
    if column.format in ("U", "Z"):
        kind = pa.large_string() if column.format == "U" else pa.large_binary()
    else:
        kind = pa.struct(fields) if column.format == "+s" else pa.large_list(*fields)
    buffers = [None if buffer is None else pa.py_buffer(buffer) for buffer in column.buffers]
    arrays = [array for _, array in children] or None
    return pa.field(name, kind), pa.Array.from_buffers(
        kind, column.length, buffers, children=arrays
    )


def _suits_pyarrow(values: Any) -> bool:
    """pyarrow would drop the times from a mix of dates and times, and take intervals apart."""
    if values.dtype.kind != "O":
        return True
    if values.dtype.name == "category":
        return _suits_pyarrow(values.dtype.categories)
    if values.dtype == object:
        kinds = set(map(type, values.dropna().to_numpy()))
        return len(kinds) <= 1 and kinds <= _PLAIN_OBJECTS
    return not values.dtype.name.startswith(("period", "interval"))


def _convert_series(name: str, series: Any) -> tuple[Any, Any]:
    pa = _pyarrow()
    name = name.encode(errors="backslashreplace").decode()
    if _suits_pyarrow(series):
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            array = pa.array(series, from_pandas=True)
            return pa.field(name, array.type), array
    return _pyarrow_array(name, column_of(list(series.array)))


def _from_pandas(table: Any, wanted: Wanted) -> Any:
    columns = _pandas_columns(table, wanted)
    pa = _pyarrow()
    if pa is None:
        return _batch_of([(name, column_of(_values_of(name, each))) for name, each in columns])
    converted = [_convert_series(*column) for column in columns]
    schema = pa.schema([field for field, _ in converted])
    return pa.Table.from_arrays([array for _, array in converted], schema=schema)


def _from_polars(table: Any, wanted: Wanted) -> Any:
    """Polars would export an Object column as addresses. One that has no cells is left out."""
    pl = sys.modules["polars"]
    if isinstance(table, pl.LazyFrame):
        chosen = wanted.positions(table.collect_schema().names())
        table = table.select(pl.nth(list(chosen))).collect()
    if pl.Object not in table.dtypes:
        return table
    columns = []
    for series in table.get_columns():
        with suppress(TypeError):
            is_plain = series.dtype != pl.Object
            columns.append(series if is_plain else pl.Series(series.name, map(spell, series)))
    return pl.DataFrame(columns)


def _converted(table: Any, wanted: Wanted) -> Any:
    """A Column that is a record batch, or something that has __arrow_c_stream__."""
    if _is_from("pandas", "DataFrame", table):
        return _from_pandas(table, wanted)
    if _is_from("polars", "DataFrame", table) or _is_from("polars", "LazyFrame", table):
        return _from_polars(table, wanted)
    if hasattr(table, "__arrow_c_stream__"):
        return table
    if isinstance(table, Mapping):
        return _from_dict(table, wanted)
    if _is_rows(table):
        return _from_rows(table, wanted)
    raise TypeError(
        f"a {type(table).__name__} is not a table; pass a path, a table of pandas, Polars or "
        "Arrow, a dict of columns, or a list with a dict for each row"
    )


@contextmanager
def stream_of(table: object, wanted: Wanted = _ALL) -> Iterator[int]:
    """The address of an ArrowArrayStream that has at least the wanted columns."""
    converted = _converted(table, wanted)
    if isinstance(converted, Column):
        structs = Structs(converted)
        stream = make(c.sb_arrow_stream_create, structs.schema, structs.array)
        try:
            yield stream
        finally:
            c.sb_arrow_stream_destroy(stream)
    else:
        capsule = converted.__arrow_c_stream__()  # which releases the stream when it goes
        yield _capsule_pointer(capsule, b"arrow_array_stream")
