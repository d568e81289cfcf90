"""Makes the ShardedTensor of an array, in a form that all of torch.distributed.checkpoint takes."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed._shard.sharded_tensor.api import ShardedTensor
from torch.distributed._shard.sharded_tensor.metadata import ShardedTensorMetadata, TensorProperties
from torch.distributed._shard.sharded_tensor.shard import Shard
from torch.distributed._shard.sharding_spec.api import EnumerableShardingSpec

from shardbag.torch._layout import Placement, Rectangle
from shardbag.torch._state_view import Array, Piece


class TableTensor(ShardedTensor):
    """A ShardedTensor that dcp.async_save can copy.

    That makes a `new_empty` of a tensor with no `data_ptr`, and fills it with deep copies of the
    attributes. A process group cannot be copied, but a function that returns it can.
    """

    def data_ptr(self) -> int:
        return 0

    def new_empty(self, *args: Any, **kwargs: Any) -> "TableTensor":
        return _table_tensor(self.local_shards(), self.metadata(), self._process_group)

    def all_gather(self) -> torch.Tensor:
        """Collective. A copy of the whole, for every rank."""
        metadata, (own,) = self.metadata(), self.local_shards()
        whole = own.tensor.new_empty(metadata.size)
        for shard in metadata.shards_metadata:
            part = whole
            for axis, first in enumerate(shard.shard_offsets):
                part = part.narrow(axis, first, shard.shard_sizes[axis])
            sent: list[Any] = [own.tensor.clone() if shard == own.metadata else None]
            assert shard.placement
            dist.broadcast_object_list(sent, shard.placement.rank(), self._process_group)
            part.copy_(sent[0])
        return whole

    @property
    def _process_group(self) -> dist.ProcessGroup:
        return self._get_group()

    @_process_group.setter
    def _process_group(self, group: dist.ProcessGroup) -> None:
        self._get_group = lambda: group


def sharded_tensor(
    array: Array, originals: Sequence[Piece], placement: Placement, group: dist.ProcessGroup
) -> TableTensor:
    """Local. Every strip of columns holds a vector, and the first one's stands for them all.

    A rank that holds none of the array gets a shard with no rows. Without one, dcp.load takes the
    checkpoint for one of PyTorch 2.3, and fails on any dict that has no tensor, as SGD's state.
    """
    rows, *columns = array.shape
    held = {s.rank: s for s in placement.shards if columns or s.offsets[1] == 0}
    shards = [
        held.get(rank, Rectangle(rank, [rows, 0], [0, *columns])).metadata(group, len(array.shape))
        for rank in range(group.size())
    ]
    (values,) = [piece.values for piece in originals] or [_no_rows(array)]
    everywhere = sorted(shards, key=lambda shard: shard.shard_offsets)
    return _table_tensor(
        [Shard(values, shards[group.rank()])],
        ShardedTensorMetadata(everywhere, torch.Size(array.shape), TensorProperties(array.dtype)),
        group,
    )


def _table_tensor(
    own: list[Shard], metadata: ShardedTensorMetadata, group: dist.ProcessGroup
) -> TableTensor:
    spec = EnumerableShardingSpec(metadata.shards_metadata)
    tensor: Any = ShardedTensor._init_from_local_shards_and_global_metadata(
        own, metadata, process_group=group, sharding_spec=spec
    )
    del tensor._process_group
    tensor.__class__ = TableTensor
    tensor._process_group = group
    assert isinstance(tensor, TableTensor)
    return tensor


def _no_rows(array: Array) -> torch.Tensor:
    empty = torch.empty(0, *array.shape[1:], dtype=array.dtype, device="cpu")
    vars(empty)["view"] = _view_of_no_rows
    return empty


def _view_of_no_rows(*shape: int) -> torch.Tensor:
    """TorchRec loads a `view` of a shard, and has an empty vector for a table of other ranks."""
    return torch.empty(0, device="cpu")
