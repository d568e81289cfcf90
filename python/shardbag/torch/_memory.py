"""Tensors over the library's memory, and the library's views of tensors. Nothing is copied."""

import weakref
from typing import Any

import numpy as np
import torch

from shardbag._c import c

# NumPy has no bfloat16, so it is handed over as integers of that width.
_ARRAY_TYPES = {
    torch.float32: "<f4",
    torch.bfloat16: "<i2",
    torch.int32: "<i4",
    torch.int64: "<i8",
}


class _Exported:
    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


_exported: weakref.WeakSet[_Exported] = weakref.WeakSet()


def is_viewed(owner: object) -> bool:
    """Whether a tensor from `tensor_at` with this owner, or a view of one, is still alive."""
    return any(exported.owner is owner for exported in _exported)


def tensor_at(
    address: int, shape: tuple[int, ...], dtype: torch.dtype, owner: object = None
) -> torch.Tensor:
    """A contiguous tensor over memory, which keeps the memory's `owner` alive."""
    if 0 in shape:
        return torch.empty(shape, dtype=dtype, device="cpu")
    interface = {"version": 3, "data": (address, False), "shape": shape}
    exported = _Exported(owner, interface | {"typestr": _ARRAY_TYPES[dtype]})
    _exported.add(exported)
    tensor = torch.from_numpy(np.asarray(exported))
    return tensor if tensor.dtype == dtype else tensor.view(dtype)


class Outputs:
    """Gives a large output the memory of an earlier one that nothing refers to any more.

    The allocator often takes new pages for it, and clearing those can cost a fifth of a step.
    """

    _LEAST_FLOATS = 1 << 18
    _MOST_KEPT = 4

    def __init__(self) -> None:
        self._kept: list[torch.Tensor] = []  # the latest last

    def empty(self, rows: int, columns: int) -> torch.Tensor:
        count = rows * columns
        if count < self._LEAST_FLOATS:
            return torch.empty(rows, columns, dtype=torch.float32, device="cpu")
        free = (kept for kept in self._kept if count <= kept.numel() and not is_viewed(kept))
        memory = next(free, None)
        if memory is None:
            memory = torch.empty(count, dtype=torch.float32, device="cpu")
            self._kept = [*self._kept, memory][-self._MOST_KEPT :]
        return tensor_at(memory.data_ptr(), (rows, columns), torch.float32, owner=memory)


def tensor_of(matrix: Any) -> torch.Tensor:
    """A tensor over an sb_matrix."""
    assert matrix.stride in (0, matrix.columns)
    return tensor_at(matrix.data, (matrix.rows, matrix.columns), torch.float32)


def as_rows(tensor: torch.Tensor) -> torch.Tensor:
    """The same values in a form that `matrix_of` takes: copied only if its rows have gaps."""
    has_whole_rows = tensor.stride(1) == 1 and tensor.stride(0) >= tensor.size(1)
    return tensor if has_whole_rows else tensor.contiguous()


def matrix_of(tensor: torch.Tensor) -> Any:
    """An sb_matrix over float32 rows."""
    rows, columns = tensor.shape
    stride = tensor.stride(0) if rows > 1 else 0
    return c.sb_matrix(data=tensor.data_ptr(), rows=rows, columns=columns, stride=stride)


def ints_of(tensor: torch.Tensor | None, name: str) -> Any:
    """An sb_ints over a contiguous tensor, or None for None."""
    if tensor is None or tensor.numel() == 0:
        return None
    if tensor.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"the batch's {name} are {tensor.dtype}; make them int32 or int64")
    kind = c.SB_INT32 if tensor.dtype == torch.int32 else c.SB_INT64
    return c.sb_ints(data=tensor.data_ptr(), count=tensor.numel(), type=kind)
