"""A lookup in PyTorch's own operators, so that an exported program runs without shardbag."""

import threading
import warnings
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch._guards import TracingContext
from torch.utils._python_dispatch import _disable_current_modes
from torchrec import PoolingType

from shardbag._c import c
from shardbag.torch._batch import Batch
from shardbag.torch._collection import Collection
from shardbag.torch._state_view import view_of
from shardbag.torch._tables import Table

_Tensors = tuple[Tensor, Tensor | None]  # the weights and ids of a _WholeTable
_PATIENCE = 10  # seconds
_ALL_MUST_EXPORT = (
    "this rank's export is waiting for the others' shards of the tables; export on every rank, "
    "and save the program on one"
)
# What each export has gathered, so that a module that is called twice is in the program once.
_gathered: weakref.WeakKeyDictionary[TracingContext, dict[tuple[Collection, int], _Tensors]] = (
    weakref.WeakKeyDictionary()
)


class _WholeTable(NamedTuple):
    """A keyed table has its ids in rising order, and ends in a row of zeros for all others."""

    weights: Tensor
    ids: Tensor | None
    padding_id: int | None

    def find(self, ids: Tensor) -> tuple[Tensor, Tensor | None]:
        """The ids' rows, and which ids are not padding, or None if the table has none."""
        counted = None if self.padding_id is None else ids != self.padding_id
        if self.ids is not None:
            rows = torch.searchsorted(self.ids, ids)
            return torch.where(self.ids[rows] == ids, rows, len(self.ids) - 1), counted
        return ids if counted is None else ids * counted, counted

    def vectors(self, ids: Tensor) -> Tensor:
        rows, counted = self.find(ids)
        vectors = self.weights.index_select(0, rows).float()
        return vectors if counted is None else vectors * counted.unsqueeze(1)

    def pooled(self, ids: Tensor, lengths: Tensor, weights: Tensor | None, is_mean: bool) -> Tensor:
        rows, counted = self.find(ids)
        table = self.weights
        if table.dtype != torch.float32:  # the sums are fp32 all the same
            table, rows = table.index_select(0, rows).float(), _count_up(rows.size(0))
        if counted is not None:
            weights = counted.float() if weights is None else weights * counted
        offsets = _offsets_of(lengths)
        sums = torch.nn.functional.embedding_bag(
            rows, table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        if not is_mean:
            return sums
        counts = lengths if counted is None else _offsets_of(counted)[offsets].diff()
        return sums / counts.clamp(min=1).unsqueeze(1)


def _count_up(count: int) -> Tensor:
    return torch.arange(count, device="cpu")


def _offsets_of(lengths: Tensor) -> Tensor:
    return torch.nn.functional.pad(lengths.cumsum(0), (1, 0))


def read_portably(
    collection: Collection, tables: Sequence[Table], shards: Sequence[Tensor], batch: Batch
) -> list[Tensor]:
    """Collective. What Reader.read gives, for a module's tables and this rank's shards of them."""
    vectors, lengths = [], []
    for table, shard in zip(tables, shards, strict=True):
        if collection.context.size == 1 and not table.options.keyed:
            whole = _WholeTable(shard, None, table.options.padding_id)
        else:
            weights, ids = _gather(collection, table.number)
            whole = _WholeTable(weights, ids, table.options.padding_id)
        pooling = getattr(table.config, "pooling", PoolingType.NONE)
        for key in table.config.feature_names:
            if pooling == PoolingType.NONE:
                lengths.append(batch.lengths[batch.bags_by_sample(key)].long())
                vectors.append(whole.vectors(batch.ids_by_sample(key).long()))
            else:
                vectors.append(_pool(whole, batch, key, pooling == PoolingType.MEAN))
    return [*vectors, torch.stack(lengths)] if lengths else [torch.cat(vectors, dim=1)]


def _pool(table: _WholeTable, batch: Batch, key: str, is_mean: bool) -> Tensor:
    """A bag that samples share is pooled once."""
    bags = batch.bags(key)
    places = batch.places(bags)
    weights = None if batch.weights is None else batch.weights[places]
    pooled = table.pooled(batch.values[places].long(), batch.lengths[bags], weights, is_mean)
    inverse = batch.inverse(key)
    return pooled if inverse is None else pooled.index_select(0, inverse)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _gather(collection: Collection, table: int) -> _Tensors:
    """Collective. This runs during the export, and is not traced."""
    gathered = _gathered.setdefault(TracingContext.get(), {})
    if (collection, table) not in gathered:
        _await_other_ranks(collection)
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            gathered[collection, table] = _read_table(collection, table)
    return gathered[collection, table]


def _await_other_ranks(collection: Collection) -> None:
    """Scripts often export on rank 0 alone, which would otherwise wait without a word."""
    reminder = threading.Timer(_PATIENCE, warnings.warn, [_ALL_MUST_EXPORT])
    reminder.start()
    try:
        c.sb_context_agree(collection.context.handle, None)
    finally:
        reminder.cancel()


def _read_table(collection: Collection, table: int) -> _Tensors:
    with view_of(collection) as view:
        arrays = {array.role: array for array in view.arrays() if array.table == table}
        weights = view.read(arrays[c.SB_ARRAY_WEIGHT])
        if c.SB_ARRAY_KEYS not in arrays:
            return weights, None
        rows = view.read(arrays[c.SB_ARRAY_LAST_SEEN]).nonzero()[:, 0]
        ids, order = view.read(arrays[c.SB_ARRAY_KEYS])[rows].sort()
    last_id = ids.new_tensor([torch.iinfo(torch.int64).max])
    return torch.nn.functional.pad(weights[rows[order]], (0, 0, 0, 1)), torch.cat([ids, last_id])
