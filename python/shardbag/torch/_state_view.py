"""The arrays of a collection's state as tensors: an sb_state."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from shardbag._c import c, make
from shardbag.torch._collection import Collection
from shardbag.torch._memory import tensor_at

# In the order of sb_value_type.
_DTYPES = (torch.float32, torch.bfloat16, torch.int32, torch.int64)
# Values that are converted or sent are taken this many at a time.
_CHUNK_ELEMENTS = 1 << 22


class Array(NamedTuple):
    """An sb_array. Its shape is that of its tensor in a state_dict."""

    number: int
    table: int
    role: int
    dtype: torch.dtype
    shape: tuple[int, ...]

    @property
    def is_of_keys(self) -> bool:
        return bool(self.role >= c.SB_ARRAY_KEYS)


class Piece(NamedTuple):
    """The values of a rectangle of an array. A vector's have one dimension."""

    first_row: int
    first_column: int
    values: torch.Tensor
    is_copy: bool = False  # of another rank's piece

    def chunks(self) -> list["Piece"]:
        rows = max(1, _CHUNK_ELEMENTS // self.values.shape[1:].numel())
        return [
            Piece(self.first_row + first, self.first_column, self.values[first : first + rows])
            for first in range(0, len(self.values), rows)
        ]


class View:
    def __init__(self, collection: Collection, handle: int) -> None:
        self._collection = collection
        self._handle = handle

    def arrays(self, rowwise_tables: Iterable[int] = ()) -> list[Array]:
        """Local. A table with one sum of squares for each row has them as a vector."""
        vectors = {(table, c.SB_ARRAY_SQUARES) for table in rowwise_tables}
        arrays = []
        for number in range(c.sb_state_array_count(self._handle)):
            found = self._describe(number)
            dimensions = 1 if (found.table, found.role) in vectors else found.dimensions
            shape = (found.rows, found.columns)[:dimensions]
            arrays.append(Array(number, found.table, found.role, _DTYPES[found.type], shape))
        return arrays

    def pieces(self, array: Array) -> list[Piece]:
        """Local. This rank's slices. Those of a view with its own keys go when the view does."""
        pieces = []
        for index in range(self._describe(array.number).slice_count):
            found = c.sb_slice()
            c.sb_state_slice(self._handle, array.number, index, found)
            shape = (found.rows, found.columns)[: len(array.shape)]
            values = tensor_at(found.data, shape, array.dtype, owner=self._collection)
            pieces.append(Piece(found.first_row, found.first_column, values, found.is_copy))
        return pieces

    def originals(self, array: Array) -> list[Piece]:
        """Local. Over all ranks, these cover the array once."""
        return [piece for piece in self.pieces(array) if not piece.is_copy]

    def write(self, array: Array, chunks: list[Piece], rounds: int) -> None:
        """Collective. Sets every copy of the chunks. `rounds` is the most that any rank has."""
        for chunk in chunks:
            values = chunk.values.to("cpu", array.dtype).contiguous()
            c.sb_state_write(self._handle, _slice(array, chunk._replace(values=values)))
        for _ in range(rounds - len(chunks)):
            c.sb_state_write(self._handle, None)

    def read(self, array: Array, is_wanted: bool = True) -> torch.Tensor:
        """Collective. The whole array, or an empty tensor on a rank that does not want it."""
        with self._collection.context.agreement():
            whole = torch.empty(array.shape if is_wanted else (0,), dtype=array.dtype, device="cpu")
        c.sb_state_read(self._handle, _slice(array, Piece(0, 0, whole)))
        return whole

    def commit(self, step: int, seed: int) -> None:
        """Collective."""
        c.sb_state_commit(self._handle, step, seed)

    def _describe(self, number: int) -> Any:
        found = c.sb_array()
        c.sb_state_array(self._handle, number, found)
        return found


@contextmanager
def view_of(collection: Collection, copies_keys: bool = False) -> Iterator[View]:
    """Local, but collective if it copies the keys, which then change only in a commit."""
    if copies_keys:
        with collection.context.agreement():
            handle = make(c.sb_state_create, collection.handle)
    else:
        handle = make(c.sb_state_create_shared, collection.handle)
    try:
        yield View(collection, handle)
    finally:
        c.sb_state_destroy(handle)


def _slice(array: Array, piece: Piece) -> Any:
    return c.sb_slice(
        array=array.number,
        first_row=piece.first_row,
        rows=len(piece.values),
        first_column=piece.first_column,
        columns=piece.values.shape[1:].numel(),
        type=_DTYPES.index(array.dtype),
        data=piece.values.data_ptr(),
    )
