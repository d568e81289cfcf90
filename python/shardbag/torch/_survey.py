"""Finds a model's collections of tables, and what the script has asked for each table."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from torch import nn
from torchrec import EmbeddingBagCollection, EmbeddingCollection
from torchrec.distributed.types import ModuleSharder, ParameterSharding, ShardedModule, ShardingPlan
from torchrec.modules.embedding_configs import BaseEmbeddingConfig
from torchrec.modules.embedding_modules import (
    EmbeddingBagCollectionInterface,
    EmbeddingCollectionInterface,
)
from torchrec.modules.fp_embedding_modules import FeatureProcessedEmbeddingBagCollection
from torchrec.modules.itep_embedding_modules import (
    ITEPEmbeddingBagCollection,
    ITEPEmbeddingCollection,
)
from torchrec.modules.mc_modules import ManagedCollisionModule

from shardbag._c import c
from shardbag._errors import InputError
from shardbag.torch._lookups import Reading
from shardbag.torch._settings import Settings, read_settings
from shardbag.torch._tables import Sharding, Table, TableOptions, read_placement, read_sharding

_SHARDED = (EmbeddingBagCollection, EmbeddingCollection, FeatureProcessedEmbeddingBagCollection)
# Modules that TorchRec would shard and shardbag cannot, with what to do instead.
_REFUSED = (
    (ShardedModule, "pass a model that is not sharded yet"),
    (
        (ManagedCollisionModule, ITEPEmbeddingBagCollection, ITEPEmbeddingCollection),
        "use a plain collection, and for a row for each id give its tables "
        "TableOptions(keyed=True)",
    ),
    (
        (EmbeddingBagCollectionInterface, EmbeddingCollectionInterface),
        "use an EmbeddingBagCollection or an EmbeddingCollection, inside a module of your own if "
        "it needs another forward",
    ),
)


@dataclass
class Source:
    """An EmbeddingBagCollection or EmbeddingCollection of the model."""

    path: str
    module: Any
    # It and the modules around it by their paths, innermost first. A plan or a sharder may be for
    # one of those, such as a FeatureProcessedEmbeddingBagCollection or an EmbeddingTower.
    lineage: dict[str, nn.Module]
    feature_names: dict[str, str] = field(default_factory=dict)  # as in Reading
    tables: list[Table] = field(default_factory=list)

    @property
    def is_pooled(self) -> bool:
        return isinstance(self.module, EmbeddingBagCollection)

    def configs(self) -> list[BaseEmbeddingConfig]:
        module = self.module
        return list(
            module.embedding_bag_configs() if self.is_pooled else module.embedding_configs()
        )

    def features(self) -> list[str]:
        return list(dict.fromkeys(f for config in self.configs() for f in config.feature_names))

    @property
    def container(self) -> str:
        """The name of the module's ModuleDict of tables."""
        return "embedding_bags" if self.is_pooled else "embeddings"

    def holder(self, config: BaseEmbeddingConfig) -> Any:
        return getattr(self.module, self.container)[config.name]

    def weight(self, config: BaseEmbeddingConfig) -> nn.Parameter:
        weight: nn.Parameter = self.holder(config).weight
        return weight

    def reading(self) -> Reading:
        outputs = [(t, feature) for t in self.tables for feature in range(len(t.features))]
        return Reading(
            self.feature_names,
            [(table.number, feature) for table, feature in outputs],
            [table.config.embedding_dim for table, _ in outputs],
            self.is_pooled,
        )


@contextmanager
def _errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as fault:
        raise InputError(f"{place}: {fault}") from None


def _check_kind(path: str, module: nn.Module) -> None:
    """A subclass that keeps its parent's forward is sharded as its parent is."""
    if any(isinstance(module, kind) and type(module).forward is kind.forward for kind in _SHARDED):
        return
    for kinds, advice in (*_REFUSED, (_SHARDED, _REFUSED[-1][1])):
        if isinstance(module, kinds):
            raise InputError(
                f"{path or 'the model'}: shardbag cannot shard a {type(module).__name__}; {advice}"
            )


def _find_sources(model: nn.Module) -> list[Source]:
    sources = []
    for path, module in model.named_modules():
        _check_kind(path, module)
        if isinstance(module, EmbeddingBagCollection | EmbeddingCollection):
            parts = path.split(".") if path else []
            paths = [".".join(parts[:count]) for count in range(len(parts), -1, -1)]
            sources.append(Source(path, module, {p: model.get_submodule(p) for p in paths}))
    for source in sources:
        for name in source.module.state_dict():
            if not name.startswith(f"{source.container}."):
                raise InputError(
                    f"{source.path or 'the model'} has {name} beside its tables, which sharding "
                    "would lose; move that to a module around it"
                )
    return [source for source in sources if source.configs()]


class Survey:
    """Local. The `sources` of a model, with their tables numbered for one collection."""

    def __init__(
        self,
        model: nn.Module,
        plan: ShardingPlan | None,
        sharders: Sequence[ModuleSharder[nn.Module]],
        options: Mapping[str, TableOptions],
    ) -> None:
        self.sources = _find_sources(model)
        self.tables: list[Table] = []
        self.wire_dtype = _wire_dtype(sharders)
        self._plan, self._sharders, self._options = plan, sharders, options
        self._holders = Counter(
            id(parameter)
            for parent in model.modules()
            for holder in parent._modules.values()
            if holder is not None
            for parameter in holder.parameters(recurse=False)
        )
        self._holders.update(map(id, model.parameters(recurse=False)))
        self._name_uses = Counter(config.name for s in self.sources for config in s.configs())
        feature_uses = Counter(feature for s in self.sources for feature in s.features())
        if unknown := options.keys() - self._name_uses.keys():
            raise InputError(f"table_options names {sorted(unknown)}, which the model lacks")
        for source in self.sources:
            source.feature_names = {
                f: _unique(f, source, feature_uses[f]) for f in source.features()
            }
            for config in source.configs():
                with _errors_at(f'table "{_unique(config.name, source, 2)}"'):
                    source.tables.append(self._read_table(source, config))
                self.tables.append(source.tables[-1])

    def _read_table(self, source: Source, config: BaseEmbeddingConfig) -> Table:
        self._check_holder(source.holder(config), config)
        weight = source.weight(config)
        sharder, planned = self._sharder_of(source), self._planned(source, config)
        options = self._options.get(config.name, TableOptions())
        sharding, ranks = _placement(planned, sharder)
        is_dense = (
            weight.requires_grad
            and not hasattr(weight, "_optimizer_classes")
            and not (options.sharding or options.keyed)
            and self._has_no_fused_kernel(planned, sharder)
        )
        if is_dense or options.sharding:
            sharding, ranks = options.sharding or "data_parallel", []
        fused_params = getattr(sharder, "fused_params", None) or {}
        table = Table(
            number=len(self.tables),
            name=_unique(config.name, source, self._name_uses[config.name]),
            features=[source.feature_names[feature] for feature in config.feature_names],
            config=config,
            settings=Settings(lr=1) if is_dense else read_settings(weight, fused_params),
            options=options,
            is_frozen=not weight.requires_grad,
            is_dense=is_dense,
            sharding=sharding,
            ranks=ranks,
        )
        table.check()
        return table

    def _check_holder(self, holder: Any, config: BaseEmbeddingConfig) -> None:
        """A script may have changed the nn.EmbeddingBag or nn.Embedding since it was made."""
        shape = holder.weight.shape
        if self._holders[id(holder.weight)] > 1:
            raise InputError(
                "its weight is tied to another module's; have one table read all their features"
            )
        if shape != (config.num_embeddings, config.embedding_dim):
            raise InputError(f"its weight is {list(shape)}, which is not its config's shape")
        if holder.padding_idx is not None:
            raise InputError("it has a padding_idx; give that as TableOptions(padding_id=...)")
        if holder.max_norm is not None or holder.scale_grad_by_freq:
            raise InputError("shardbag has no max_norm or scale_grad_by_freq")

    def _sharder_of(self, source: Source) -> Any:
        """The last sharder for the outermost module that has one, or None."""
        for module in reversed(source.lineage.values()):
            for sharder in reversed(self._sharders):
                if isinstance(module, sharder.module_type):
                    return getattr(sharder, "_ebc_sharder", sharder)
        return None

    def _planned(self, source: Source, config: BaseEmbeddingConfig) -> ParameterSharding | None:
        for path in source.lineage:
            planned = self._plan and self._plan.get_plan_for_module(path)
            if planned and config.name in planned:
                return planned[config.name]
        return None

    def _has_no_fused_kernel(self, planned: ParameterSharding | None, sharder: Any) -> bool:
        """Whether the arguments would have TorchRec leave the table to the script's optimizer."""
        if planned:
            return bool(planned.compute_kernel == "dense")
        if self._plan or (self._sharders and not sharder):
            return True
        return bool(sharder) and all(
            sharder.compute_kernels(sharding, "cpu") == ["dense"]
            for sharding in sharder.sharding_types("cpu")
        )


def _placement(planned: ParameterSharding | None, sharder: Any) -> tuple[Sharding, list[int]]:
    if planned:
        return read_placement(planned)
    allowed = sharder.sharding_types("cpu") if sharder else []
    return (read_sharding(allowed[0]) if len(allowed) == 1 else "auto"), []


def _unique(name: str, source: Source, uses: int) -> str:
    """A name that several modules use gets the module's path."""
    return f"{source.path}/{name}" if uses > 1 and source.path else name


def _wire_dtype(sharders: Sequence[ModuleSharder[nn.Module]]) -> Any:
    """How vectors travel, by the sharders' QCommsConfig."""
    precisions = {
        getattr(getattr(codec, "_comm_precision", None), "name", "FP32")
        for sharder in sharders
        for codecs in (sharder.qcomm_codecs_registry or {}).values()
        for codec in (codecs.forward, codecs.backward)
    } or {"FP32"}
    if precisions not in ({"FP32"}, {"BF16"}):
        warnings.warn(
            f"the sharders' qcomm_codecs_registry has {' and '.join(sorted(precisions))}; "
            "shardbag compresses vectors only as BF16 both ways, so they travel exactly, as FP32",
            stacklevel=4,
        )
    return c.SB_BF16 if precisions == {"BF16"} else c.SB_FP32
