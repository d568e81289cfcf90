"""All the sharded tables of a model, which are one sb_collection."""

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from shardbag._c import c, make
from shardbag._context import Context
from shardbag._errors import Error, InputError, OutOfMemoryError
from shardbag.torch._memory import tensor_at


class Shard(NamedTuple):
    """This rank's rectangle of a table. `weights` is the collection's own memory."""

    first_row: int
    first_column: int
    weights: torch.Tensor
    is_replica: bool


class Collection:
    """Owns an sb_collection. Tables are numbered in the order of their descriptions."""

    def __init__(self, context: Context, tables: Sequence[Any], seed: int, wire_dtype: int) -> None:
        options = c.sb_collection_options(
            tables=list(tables),
            table_count=len(tables),
            optimizer=c.sb_optimizer(),
            seed=seed,
            wire_dtype=wire_dtype,
        )
        self.context = context
        self._handle = ctypes.c_void_p(make(c.sb_collection_create, context.handle, options))
        weakref.finalize(self, c.sb_collection_destroy, self._handle)

    @property
    def handle(self) -> int:
        """It changes if `replan` moves the tables."""
        if self._handle.value is None:
            raise Error("the tables were lost as they moved to a better plan; make the model again")
        return self._handle.value

    def replan(self, sample: int | None, batch_size: int) -> None:
        """Collective. No tensor may view the tables. Open lookups end if they move."""
        try:
            c.sb_collection_replan(ctypes.byref(self._handle), sample, batch_size)
        except (InputError, OutOfMemoryError):
            # With no room for a better plan, the present one serves.
            if self._handle.value is None:
                raise

    def __reduce__(self) -> str:
        raise InputError("a sharded model cannot be copied or pickled; use its state_dict")

    def shards(self) -> dict[int, Shard]:
        """Local. This rank's shards, by their tables. It has at most one of each."""
        shards = {}
        for index in range(c.sb_collection_shard_count(self.handle)):
            found = c.sb_shard()
            c.sb_collection_shard(self.handle, index, found)
            weights = tensor_at(
                found.bf16 or found.weights.data,
                (found.weights.rows, found.weights.columns),
                torch.bfloat16 if found.bf16 else torch.float32,
                owner=self,
            )
            assert found.table not in shards
            shards[found.table] = Shard(
                found.first_row, found.first_column, weights, found.is_replica
            )
        return shards
