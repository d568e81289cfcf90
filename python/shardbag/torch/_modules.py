"""The modules that stand in for TorchRec's collections, with the same inputs, outputs and names."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import torch
from torch import nn
from torchrec import (
    EmbeddingBagConfig,
    EmbeddingConfig,
    JaggedTensor,
    KeyedJaggedTensor,
    KeyedTensor,
)
from torchrec.distributed.embedding_sharding import KJTListSplitsAwaitable
from torchrec.distributed.train_pipeline.runtime_forwards import (
    EmbeddingPipelinedForward,
    PrefetchPipelinedForward,
)
from torchrec.distributed.types import NoWait, ShardedModule
from torchrec.modules.embedding_modules import (
    EmbeddingBagCollection,
    EmbeddingCollection,
    get_embedding_names_by_table,
)
from torchrec.modules.feature_processor_ import (
    FeatureProcessorsCollection,
    PositionWeightedModuleCollection,
)
from torchrec.modules.fp_embedding_modules import (
    FeatureProcessedEmbeddingBagCollection,
    apply_feature_processors_to_kjt,
)
from torchrec.optim.fused import EmptyFusedOptimizer, FusedOptimizerModule
from torchrec.sparse.tensor_dict import maybe_td_to_kjt
from torchrec.streamable import Multistreamable

from shardbag._errors import InputError
from shardbag.torch._batch import Batch
from shardbag.torch._collection import Shard
from shardbag.torch._lookups import Lookups
from shardbag.torch._optimizer import TableOptimizer
from shardbag.torch._portable import read_portably
from shardbag.torch._reader import Reader
from shardbag.torch._state import State
from shardbag.torch._state_module import TableState
from shardbag.torch._survey import Source
from shardbag.torch._tables import Table
from shardbag.torch._update import Updater


class Pooled(KeyedTensor):
    """TorchRec's sharded modules return an awaitable, so scripts may call `wait`."""

    def wait(self) -> KeyedTensor:
        return self


class Sequences(dict[str, JaggedTensor]):
    """Likewise."""

    def wait(self) -> dict[str, JaggedTensor]:
        return self


class _Prefetch(Multistreamable):
    """What a pipeline carries from input_dist to compute: the number of a lookup that has begun."""

    begun = 0

    def record_stream(self, stream: torch.Stream) -> None:
        """It has no tensors."""


class _PipelinedModule(ShardedModule):
    """The steps by which TorchRec's pipelines send a batch's ids before its forward."""

    def __init__(self, lookups: Lookups) -> None:
        super().__init__()
        self._open_lookups = lookups

    def create_context(self) -> _Prefetch:
        return _Prefetch()

    def input_dist(self, ctx: _Prefetch, features: KeyedJaggedTensor) -> Any:
        if isinstance(self.forward, EmbeddingPipelinedForward | PrefetchPipelinedForward):
            raise InputError(
                "shardbag cannot serve a pipeline that reads or caches rows ahead of their step; "
                "use TrainPipelineSparseDist"
            )
        features = self._checked(features)
        ctx.begun = self._begin(features)
        return KJTListSplitsAwaitable([NoWait(NoWait(features))], ctx)

    def compute(self, ctx: _Prefetch, dist_input: Any) -> Any:
        return self._look_up(dist_input[0], ctx.begun)

    def output_dist(self, ctx: _Prefetch, output: Any) -> Any:
        return output

    def forward(self, features: KeyedJaggedTensor) -> Any:
        """Collective."""
        return self._look_up(self._checked(features), 0)

    def __prepare_scriptable__(self) -> NoReturn:
        raise InputError("TorchScript cannot compile a sharded module; use torch.export")

    def _checked(self, given: Any) -> KeyedJaggedTensor:
        if isinstance(given, torch.fx.Proxy):
            raise InputError("torch.fx cannot trace into a sharded module; use torch.export")
        features = maybe_td_to_kjt(given, None)
        if not isinstance(features, KeyedJaggedTensor):
            self._open_lookups.refuse_batch(TypeError(f"{type(given)} is no KeyedJaggedTensor"))
        return features

    def _begin(self, features: KeyedJaggedTensor) -> int:
        """Begins a lookup and returns its number, or returns 0."""
        raise NotImplementedError

    def _look_up(self, features: KeyedJaggedTensor, begun: int) -> Any:
        raise NotImplementedError


class _TableWeight(TableState):
    """`weight` is this rank's shard of one table, which may have no rows. It gets no `grad`."""

    def __init__(self, state: State, table: Table, shard: Shard | None) -> None:
        super().__init__(state, table)
        weights = (
            shard.weights if shard else torch.empty(0, table.config.embedding_dim, device="cpu")
        )
        self.weight = nn.Parameter(weights, requires_grad=not table.is_frozen)
        if not table.is_dense:
            state.weights[table.number] = self.weight

    def _apply(self, fn: Callable[..., Any], recurse: bool = True) -> "_TableWeight":
        """Tables stay in host memory, and in their own type, whatever `to` asks for."""
        return self


class _ShardedTables(_PipelinedModule, FusedOptimizerModule):
    def __init__(self, source: Source, updater: Updater, shards: Mapping[int, Shard]) -> None:
        super().__init__(updater.lookups)
        self._tables = source.tables
        self._configs = source.configs()
        self._names_by_table: list[list[str]] = get_embedding_names_by_table(self._configs)
        self._output_names = [name for names in self._names_by_table for name in names]
        self._device = torch.device("cpu")
        learns = any(not table.is_frozen for table in self._tables)
        self._reader = Reader(updater, source.reading(), learns)
        holders = {
            t.config.name: _TableWeight(updater.state, t, shards.get(t.number))
            for t in self._tables
        }
        self.add_module(source.container, nn.ModuleDict(holders))
        weights = list(zip(self._tables, self.named_parameters(), strict=True))
        updater.tables += self.parameters()
        updater.dense_tables += [weight for table, (_, weight) in weights if table.is_dense]
        self._frozen = [(name, weight) for table, (name, weight) in weights if table.is_frozen]
        fused = dict(named for table, named in weights if not table.is_dense)
        fused_tables = [table for table in self._tables if not table.is_dense]
        self._optimizer = TableOptimizer(updater, fused_tables, fused)
        updater.optimizers.append(self._optimizer)
        for weight in fused.values():
            # By this, in_backward_optimizer_filter keeps it from the dense optimizer.
            vars(weight)["_in_backward_optimizers"] = [EmptyFusedOptimizer()]

    @property
    def fused_optimizer(self) -> TableOptimizer:
        return self._optimizer

    @property
    def device(self) -> torch.device:
        """Where the outputs go."""
        return self._device

    def train(self, mode: bool = True) -> Any:
        self._reader.is_training = mode
        return super().train(mode)

    def _batch(self, features: KeyedJaggedTensor, weights: torch.Tensor | None) -> Batch:
        for name, weight in self._frozen:
            if weight.requires_grad:
                raise InputError(
                    f"{name} was frozen when it was sharded, and cannot learn; shard it with "
                    "requires_grad=True, and freeze it after that"
                )
        return Batch.of(features, weights, list(self._reader.reading.names))

    def _read(self, batch: Batch, begun: int) -> Sequence[torch.Tensor]:
        if torch.compiler.is_exporting():
            collection = self._reader.updater.lookups.collection
            return read_portably(collection, self._tables, list(self.parameters()), batch)
        return self._reader.read(batch, begun)

    def _apply(self, fn: Callable[..., Any], recurse: bool = True) -> "_ShardedTables":
        self._device = fn(torch.empty(0, device=self._device)).device
        return self


class ShardedEmbeddingBagCollection(_ShardedTables):
    """Stands in for an EmbeddingBagCollection: a KeyedJaggedTensor in, a KeyedTensor out."""

    def __init__(self, source: Source, updater: Updater, shards: Mapping[int, Shard]) -> None:
        super().__init__(source, updater, shards)
        self._is_weighted: bool = source.module.is_weighted()

    @property
    def unsharded_module_type(self) -> Any:
        return EmbeddingBagCollection

    def embedding_bag_configs(self) -> list[EmbeddingBagConfig]:
        return self._configs

    def is_weighted(self) -> bool:
        return self._is_weighted

    def _begin(self, features: KeyedJaggedTensor) -> int:
        return self._reader.begin(self._batch(features, self._weights_of(features)))

    def _look_up(self, features: KeyedJaggedTensor, begun: int) -> KeyedTensor:
        return self._pool(self._batch(features, self._weights_of(features)), begun)

    def _weights_of(self, features: KeyedJaggedTensor) -> torch.Tensor | None:
        if not self._is_weighted:
            return None
        weights: torch.Tensor | None = features.weights_or_none()
        if weights is None and features.values().numel() > 0:
            self._open_lookups.refuse_batch(InputError("the collection is_weighted; add weights"))
        return weights

    def _pool(self, batch: Batch, begun: int) -> KeyedTensor:
        (pooled,) = self._read(batch, begun)
        kind = KeyedTensor if torch.compiler.is_compiling() else Pooled
        return kind(self._output_names, self._reader.reading.dims, pooled.to(self._device))


class ShardedEmbeddingCollection(_ShardedTables):
    """Stands in for an EmbeddingCollection. It gives a JaggedTensor with a bag for each sample."""

    def __init__(self, source: Source, updater: Updater, shards: Mapping[int, Shard]) -> None:
        super().__init__(source, updater, shards)
        self._need_indices: bool = source.module.need_indices()
        self._features = [f for config in self._configs for f in config.feature_names]

    @property
    def unsharded_module_type(self) -> Any:
        return EmbeddingCollection

    def embedding_configs(self) -> list[EmbeddingConfig]:
        return self._configs

    def embedding_dim(self) -> int:
        return self._reader.reading.dims[0]

    def embedding_names_by_table(self) -> list[list[str]]:
        return self._names_by_table

    def need_indices(self) -> bool:
        return self._need_indices

    def _begin(self, features: KeyedJaggedTensor) -> int:
        return self._reader.begin(self._batch(features, None))

    def _look_up(self, features: KeyedJaggedTensor, begun: int) -> dict[str, JaggedTensor]:
        batch = self._batch(features, None)
        *vectors, lengths = self._read(batch, begun)
        lengths = lengths.to(self._device, batch.lengths.dtype)
        outputs: dict[str, JaggedTensor] = {} if torch.compiler.is_compiling() else Sequences()
        for index, name in enumerate(self._output_names):
            ids = None
            if self._need_indices:
                ids = batch.ids_by_sample(self._features[index], vectors[index].size(0))
                ids = ids.to(self._device)
            outputs[name] = JaggedTensor(vectors[index].to(self._device), ids, lengths[index])
        return outputs


class ShardedFeatureProcessedEmbeddingBagCollection(_PipelinedModule):
    """Stands in for a collection whose ids have learned weights, such as position weights."""

    def __init__(self, processors: Any, tables: ShardedEmbeddingBagCollection) -> None:
        super().__init__(tables._open_lookups)
        self._embedding_bag_collection = tables
        self._feature_processors = processors
        for module in processors.modules():
            if hasattr(module, "reset_parameters") and any(p.is_meta for p in module.parameters()):
                module.to_empty(device="cpu").reset_parameters()

    @property
    def unsharded_module_type(self) -> Any:
        return FeatureProcessedEmbeddingBagCollection

    def is_weighted(self) -> bool:
        return True

    def _begin(self, features: KeyedJaggedTensor) -> int:
        """The ids travel with their weights, which the step before may yet change."""
        return 0

    def _look_up(self, features: KeyedJaggedTensor, begun: int) -> KeyedTensor:
        tables = self._embedding_bag_collection
        if not features.keys():
            # The processors' weights must have a gradient on all ranks or none.
            keys = list(tables._reader.reading.names)
            features = KeyedJaggedTensor(keys, features.values().long(), lengths=features.lengths())
        try:
            processed = self._process(features)
        except Exception as fault:
            self._open_lookups.refuse_batch(fault)
        if features.variable_stride_per_key():
            # The processors drop the inverse indices.
            batch = tables._batch(features, processed.weights())
        else:
            batch = tables._batch(processed, processed.weights())
        return tables._pool(batch, begun)

    def _process(self, features: KeyedJaggedTensor) -> KeyedJaggedTensor:
        by_position = type(self._feature_processors) is PositionWeightedModuleCollection
        if by_position and features.variable_stride_per_key():
            # It would turn a variable batch's strides into lists, which cannot be compiled.
            features = KeyedJaggedTensor(
                features.keys(),
                features.values(),
                features.weights_or_none(),
                features.lengths(),
                length_per_key=features.length_per_key(),
            )
        if isinstance(self._feature_processors, FeatureProcessorsCollection):
            return self._feature_processors(features)
        return apply_feature_processors_to_kjt(features, self._feature_processors)
