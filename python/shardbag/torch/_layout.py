"""Where the library has placed each table, in its own words and in TorchRec's."""

import ctypes
import json
from collections.abc import Sequence
from typing import NamedTuple

import torch.distributed as dist
from torchrec.distributed.types import (
    EmbeddingModuleShardingPlan,
    EnumerableShardingSpec,
    ParameterSharding,
    ShardingPlan,
    ShardMetadata,
)
from torchrec.modules.fp_embedding_modules import FeatureProcessedEmbeddingBagCollection

from shardbag._c import c, make
from shardbag.torch._collection import Collection
from shardbag.torch._survey import Source
from shardbag.torch._tables import Table


class Rectangle(NamedTuple):
    """One rank's shard of a table. The lists are [rows, columns]."""

    rank: int
    offsets: list[int]
    sizes: list[int]

    def metadata(self, group: dist.ProcessGroup | None, dimensions: int = 2) -> ShardMetadata:
        """PyTorch places a shard by its rank in the default group."""
        rank = dist.get_global_rank(group, self.rank) if group else self.rank
        return ShardMetadata(self.offsets[:dimensions], self.sizes[:dimensions], f"rank:{rank}/cpu")


class Placement(NamedTuple):
    sharding: str
    shards: list[Rectangle]

    @property
    def is_replicated(self) -> bool:
        return self.sharding == "data_parallel"


class PlannedTable(NamedTuple):
    """What a plan of TorchRec's says of a table, besides its placement."""

    path: str  # of its module
    name: str
    # TorchRec takes no other kernel for replicas. shardbag ignores it for a table that is frozen
    # or has an optimizer in the backward pass.
    kernel_if_replicated: str


def planned_tables(sources: Sequence[Source]) -> list[PlannedTable]:
    return [
        PlannedTable(_planned_path(source), table.config.name, _kernel_if_replicated(source, table))
        for source in sources
        for table in source.tables
    ]


def _kernel_if_replicated(source: Source, table: Table) -> str:
    has_optimizer = hasattr(source.weight(table.config), "_optimizer_classes")
    return "dense" if table.is_dense or table.is_frozen or has_optimizer else "fused"


def _planned_path(source: Source) -> str:
    """TorchRec plans a collection that has feature processors as one module with them."""
    parent = source.path.rpartition(".")[0]
    is_processed = isinstance(source.lineage.get(parent), FeatureProcessedEmbeddingBagCollection)
    return parent if is_processed else source.path


def describe_plan(collection: Collection, plan_format: int) -> str:
    """Local. The format is an sb_plan_format."""
    plan, text = make(c.sb_collection_plan, collection.handle), ctypes.c_char_p()
    try:
        c.sb_plan_describe(plan, plan_format, ctypes.byref(text))
        return (text.value or b"").decode()
    finally:
        c.sb_plan_destroy(plan)


def read_placements(collection: Collection) -> list[Placement]:
    """Local. By the tables' numbers."""
    placements = []
    for table in json.loads(describe_plan(collection, c.SB_PLAN_JSON))["tables"]:
        shards = []
        for shard in table["shards"]:
            (top, bottom), (left, right) = shard["rows"], shard["columns"]
            shards.append(Rectangle(shard["rank"], [top, left], [bottom - top, right - left]))
        placements.append(Placement(table["sharding"], shards))
    return placements


def torchrec_plan(
    tables: Sequence[PlannedTable], placements: Sequence[Placement], group: dist.ProcessGroup | None
) -> ShardingPlan:
    """Local."""
    modules: dict[str, EmbeddingModuleShardingPlan] = {}
    for table, placement in zip(tables, placements, strict=True):
        spec = (
            EnumerableShardingSpec([shard.metadata(group) for shard in placement.shards])
            if not placement.is_replicated
            else None
        )
        modules.setdefault(table.path, EmbeddingModuleShardingPlan())[table.name] = (
            ParameterSharding(
                sharding_type=placement.sharding,
                compute_kernel=table.kernel_if_replicated if placement.is_replicated else "fused",
                ranks=[shard.rank for shard in placement.shards],
                sharding_spec=spec,
            )
        )
    return ShardingPlan(modules)
