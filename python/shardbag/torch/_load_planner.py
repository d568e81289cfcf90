"""Lets torch.distributed.checkpoint read what TorchRec's fused optimizers keep in other forms."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch.distributed._shard.sharded_tensor.api import ShardedTensor
from torch.distributed.checkpoint.default_planner import (
    DefaultLoadPlanner,
    create_default_local_load_plan,
)
from torch.distributed.checkpoint.metadata import ChunkStorageMetadata, MetadataIndex
from torch.distributed.checkpoint.planner import LoadPlan, ReadItem
from torch.distributed.checkpoint.planner_helpers import create_read_items_for_chunk_list

# The end of a flattened key of a table's optimizer state, which has the table's name twice.
_OPTIMIZER_KEY = re.compile(r"\.([^.]+)\.weight\.\1\.(momentum1|exp_avg_sq|iter|seed)$")


class TorchRecLoadPlanner(DefaultLoadPlanner):
    """The `planner` of a `dcp.load` whose checkpoint TorchRec wrote.

    Row-wise Adagrad's state of a column-wise table becomes the mean of its shards' states. What
    TorchRec does not save stays as it is, with a warning: the optimizer state of its data-parallel
    tables, and Adam's step.
    """

    def create_local_plan(self) -> LoadPlan:
        assert self.metadata is not None
        saved: dict[str, Any] = self.metadata.state_dict_metadata
        wanted = dict(self.state_dict)
        self._strip_counts: dict[str, int] = {}
        self._zeroed: set[MetadataIndex] = set()
        items: list[ReadItem] = []
        for key in filter(_OPTIMIZER_KEY.search, self.state_dict):
            if key not in saved:
                warnings.warn(f"the checkpoint has no {key}, which stays as it is", stacklevel=1)
                del wanted[key]
            elif _has_strips(saved[key], wanted[key]):
                self._strip_counts[key] = len(saved[key].chunks)
                items += _reads_of_strips(key, saved[key], wanted.pop(key))
        plan = create_default_local_load_plan(wanted, self.metadata, not self.allow_partial_load)
        return replace(plan, items=plan.items + items)

    def resolve_tensor(self, read_item: ReadItem) -> torch.Tensor:
        target: torch.Tensor = super().resolve_tensor(read_item)
        is_strip = read_item.dest_index.fqn in self._strip_counts
        return torch.empty_like(target) if is_strip else target

    def commit_tensor(self, read_item: ReadItem, tensor: torch.Tensor) -> None:
        index = read_item.dest_index
        if index.fqn in self._strip_counts:
            mean = super().resolve_tensor(read_item)
            if index not in self._zeroed:
                self._zeroed.add(index)
                mean.zero_()
            mean.add_(tensor, alpha=1 / self._strip_counts[index.fqn])


def _has_strips(saved: Any, vector: torch.Tensor) -> bool:
    """TorchRec lays the vectors of a table's strips of columns end to end."""
    shape = vector.metadata().size if isinstance(vector, ShardedTensor) else vector.shape
    return len(shape) == 1 and saved.size != shape and all(c.sizes == shape for c in saved.chunks)


def _reads_of_strips(key: str, saved: Any, vector: torch.Tensor) -> Iterator[ReadItem]:
    """Of every strip, the rows that this rank holds."""
    if isinstance(vector, ShardedTensor):
        own = [(s.metadata.shard_offsets[0], s.tensor.shape) for s in vector.local_shards()]
    else:
        own = [(0, vector.shape)]
    for first_row, shape in own:
        for strip in saved.chunks:
            part = ChunkStorageMetadata(torch.Size([strip.offsets[0] + first_row]), shape)
            for item in create_read_items_for_chunk_list(key, saved, [part]):
                yield replace(item, dest_index=MetadataIndex(key, [first_row]))
