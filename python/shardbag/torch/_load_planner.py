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
_OPTIMIZER_KEY = re.compile(
    r"\.(?P<table>[^.]+)\.weight\.\1\.(?P<part>momentum1|exp_avg_sq|iter|seed)$"
)


class TorchRecLoadPlanner(DefaultLoadPlanner):
    """A `planner` of `dcp.load` that also reads TorchRec's checkpoints. It is the default one.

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
            if type(wanted[key]) is ShardedTensor:  # TorchRec's own
                continue
            if _is_never_saved(key, saved):
                warnings.warn(f"the checkpoint has no {key}, which stays as it is", stacklevel=1)
                del wanted[key]
            elif key in saved and _has_strips(saved[key], wanted[key]):
                self._strip_counts[key] = len(saved[key].chunks)
                items += _reads_of_strips(key, saved[key], wanted.pop(key))
        if len(wanted) == len(self.state_dict):
            return super().create_local_plan()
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


def _is_never_saved(key: str, saved: dict[str, Any]) -> bool:
    """Whether TorchRec would have left it out. Any other key that is missing stays an error."""
    found = _OPTIMIZER_KEY.search(key)
    assert found
    weight = f".{found['table']}.weight"
    if found["part"] in ("iter", "seed"):
        return not any(name.endswith(found[0]) for name in saved)
    has_state = any(f"{weight}.{found['table']}." in name for name in saved)
    shard_counts = [len(each.chunks) for name, each in saved.items() if name.endswith(weight)]
    return not has_state and max(shard_counts, default=1) == 1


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
