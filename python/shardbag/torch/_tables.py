"""Describes one of TorchRec's tables to the library, or refuses what it cannot honour."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import torch
from torchrec import DataType, PoolingType
from torchrec.distributed.types import ParameterSharding
from torchrec.modules.embedding_configs import BaseEmbeddingConfig

from shardbag._c import c
from shardbag._errors import InputError
from shardbag.torch._settings import Settings

Sharding = Literal["auto", "table_wise", "row_wise", "column_wise", "data_parallel"]

# By the values of TorchRec's ShardingType. The ranks that a plan lists say which node is meant.
_SHARDINGS: dict[str, Sharding] = {
    "table_wise": "table_wise",
    "row_wise": "row_wise",
    "column_wise": "column_wise",
    "data_parallel": "data_parallel",
    "table_row_wise": "row_wise",
    "table_column_wise": "column_wise",
}
# Compute kernels that differ only in where a GPU keeps the rows.
_KERNELS = ("dense", "fused", "fused_uvm", "fused_uvm_caching")
_UNSUPPORTED_FIELDS = (
    "num_embeddings_post_pruning",
    "use_virtual_table",
    "enable_embedding_update",
)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """What shardbag offers a table beyond TorchRec's config. The names are a job file's.

    Attributes:
        keyed: the table takes any 64-bit ids, and gives each a row of its own. `num_embeddings`
            is then its capacity.
        min_count: the uses of a keyed table's id before it gets a row.
        evict_after: the steps that such an id may go unseen before it loses its row.
        padding_id: an id that is taken out of every bag, as by PyTorch's `padding_idx`.
        sharding: overrides the planner, and a TorchRec plan.
        bag_size: the ids that a sample has for each feature, as a hint for the planner.
    """

    keyed: bool = False
    min_count: int | None = None
    evict_after: int | None = None
    padding_id: int | None = None
    sharding: Sharding | None = None
    bag_size: float | None = None


@dataclass(frozen=True)
class Table:
    """`number`, `name` and `features` are the collection's; a model may repeat a config's names."""

    number: int
    name: str
    features: list[str]
    config: BaseEmbeddingConfig
    settings: Settings
    options: TableOptions
    is_frozen: bool
    is_dense: bool  # it is replicated and gets a `grad`, for the script's own optimizer
    sharding: Sharding
    ranks: Sequence[int]

    def own_initializer(self) -> Callable[[torch.Tensor], object] | None:
        """The config's init_fn, unless it is a uniform one, which the library has."""
        initialize = self.config.init_fn
        is_uniform = (
            isinstance(initialize, partial)
            and initialize.func is torch.nn.init.uniform_
            and initialize.keywords.keys() == {"a", "b"}
        )
        return None if is_uniform else initialize

    def describe(self) -> Any:
        """An sb_table."""
        config, options = self.config, self.options
        pooling = getattr(config, "pooling", PoolingType.NONE)
        uniform = {} if self.own_initializer() else getattr(config.init_fn, "keywords", {})
        return c.sb_table(
            name=self.name,
            rows=config.num_embeddings,
            dim=config.embedding_dim,
            features=self.features,
            feature_count=len(self.features),
            pooling=getattr(c, f"SB_POOLING_{pooling.name}"),
            dtype=getattr(c, f"SB_{config.data_type.name}"),
            optimizer=self.settings.describe(),
            frozen=self.is_frozen,
            has_init_range=bool(uniform),
            init_range=(uniform["a"], uniform["b"]) if uniform else None,
            sharding=getattr(c, f"SB_SHARDING_{self.sharding.upper()}"),
            ranks=ctypes.cast((ctypes.c_int64 * len(self.ranks))(*self.ranks), ctypes.c_void_p)
            if self.ranks
            else None,
            rank_count=len(self.ranks),
            bag_size=options.bag_size,
            keyed=options.keyed,
            min_count=options.min_count,
            evict_after=options.evict_after,
            has_padding_id=options.padding_id is not None,
            padding_id=options.padding_id,
        )

    def check(self) -> None:
        """Refuses what the library lacks. The library itself checks the rest."""
        if self.config.data_type not in (DataType.FP32, DataType.BF16):
            raise InputError(f"data_type is {self.config.data_type.name}; use FP32 or BF16")
        for field in _UNSUPPORTED_FIELDS:
            if getattr(self.config, field):
                raise InputError(f"shardbag has no {field}; leave it out")
        if self.options.keyed and self.own_initializer():
            raise InputError(
                "a keyed table starts each new id uniform; give weight_init_min and "
                "weight_init_max in place of init_fn"
            )
        if self.is_dense and self.config.data_type != DataType.FP32:
            raise InputError(
                "it is left to the script's own optimizer, which needs data_type FP32; call "
                "apply_optimizer_in_backward for it"
            )
        if self.sharding not in ("auto", *_SHARDINGS.values()):
            raise InputError(f"there is no sharding {self.sharding!r}")


def read_sharding(sharding_type: str) -> Sharding:
    if sharding_type not in _SHARDINGS:
        raise InputError(f"sharding_type is {sharding_type}; use one of {', '.join(_SHARDINGS)}")
    return _SHARDINGS[sharding_type]


def read_placement(planned: ParameterSharding) -> tuple[Sharding, list[int]]:
    """The sharding and the ranks that a TorchRec plan gives a table."""
    if planned.compute_kernel not in _KERNELS:
        raise InputError(f"the plan's compute_kernel is {planned.compute_kernel}; use fused")
    if planned.output_dtype not in (None, DataType.FP32):
        raise InputError(f"the plan's output_dtype is {planned.output_dtype}; use FP32")
    sharding = read_sharding(planned.sharding_type)
    return sharding, [] if sharding == "data_parallel" else sorted(set(planned.ranks or []))
