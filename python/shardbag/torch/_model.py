"""DistributedModelParallel, which puts shardbag's modules in place of a model's collections."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NoReturn

import torch
import torchrec.distributed.model_parallel as torchrec_model
from torch import nn
from torch.distributed.optim.apply_optimizer_in_backward import _apply_optimizer_in_backward
from torch.nn.parameter import is_lazy
from torchrec.distributed.types import ModuleSharder, ShardingEnv, ShardingEnv2D, ShardingPlan
from torchrec.modules.fp_embedding_modules import FeatureProcessedEmbeddingBagCollection

from shardbag._c import c
from shardbag._errors import InputError
from shardbag.torch import _ranks
from shardbag.torch._collection import Collection
from shardbag.torch._dense import DenseParameters, check_alike
from shardbag.torch._export import is_export_running
from shardbag.torch._layout import describe_plan, planned_tables, torchrec_plan
from shardbag.torch._lookups import Lookups
from shardbag.torch._modules import (
    ShardedEmbeddingBagCollection,
    ShardedEmbeddingCollection,
    ShardedFeatureProcessedEmbeddingBagCollection,
)
from shardbag.torch._state import State
from shardbag.torch._state_model import ModelState
from shardbag.torch._state_optimizer import ModelOptimizer
from shardbag.torch._survey import Survey
from shardbag.torch._tables import TableOptions
from shardbag.torch._update import Updater
from shardbag.torch._weights import draw_seed, start_weights


class DistributedModelParallel(ModelState, torchrec_model.DistributedModelParallel):
    """Shards every EmbeddingBagCollection and EmbeddingCollection of a model over the ranks.

    Every rank has a copy of the other parameters, whose gradients are averaged. The constructor,
    each forward and each backward are collective. What shardbag cannot honour raises InputError on
    all ranks, before the model is changed.

    Args:
        module: the model. Tables that are not on the meta device keep rank 0's weights.
        env: its process group has the ranks. By default they are all that were launched.
        device: where the dense model and the tables' outputs go. The tables stay in host memory.
        plan: a plan of TorchRec's, whose shardings and ranks are followed. Without one, shardbag's
            own planner places the tables.
        sharders: only their `fused_params`, quantized communication and a sole sharding type count.
        init_data_parallel: if False, call `init_data_parallel` once the dense model has its shapes.
        init_parameters: whether dense parameters on the meta device are made.
        data_parallel_wrapper: a DefaultDataParallelWrapper, of which `params_to_ignore` counts.
        model_tracker_configs: must be None.
        table_options: what shardbag offers beyond TorchRec, by the tables' names.
        threads: of each rank's lookups. The default follows torch's.
        timeout: the longest wait for other ranks, in seconds. The default is 1800.
    """

    def __init__(
        self,
        module: nn.Module,
        env: ShardingEnv | None = None,
        device: torch.device | str | None = None,
        plan: ShardingPlan | None = None,
        sharders: Sequence[ModuleSharder[nn.Module]] | None = None,
        init_data_parallel: bool = True,
        init_parameters: bool = True,
        data_parallel_wrapper: torchrec_model.DataParallelWrapper | None = None,
        model_tracker_configs: object = None,
        *,
        table_options: Mapping[str, TableOptions] | None = None,
        threads: int | None = None,
        timeout: float | None = None,
    ) -> None:
        context, group = _ranks.join(env.process_group if env else None, threads, timeout)
        with context.agreement():
            device = torch.device(device or "cpu")
            _check_arguments(env, context.size, device, model_tracker_configs)
            ignored = _parameters_to_ignore(data_parallel_wrapper)
            survey = Survey(module, plan, sharders or [], table_options or {})
            if not survey.tables:
                raise InputError(
                    "the model has no EmbeddingBagCollection or EmbeddingCollection to shard; "
                    "use torch's DistributedDataParallel"
                )
            if init_data_parallel and any(map(is_lazy, module.parameters())):
                raise InputError(
                    "a lazy module has no shape yet; pass init_data_parallel=False, run one "
                    "forward, and call init_data_parallel()"
                )
            descriptions = [table.describe() for table in survey.tables]
        check_alike(context, module)
        collection = Collection(context, descriptions, draw_seed(context), survey.wire_dtype)
        start_weights(collection, survey.sources)
        lookups = Lookups(collection)
        state = State(lookups, survey.tables, group)
        updater = Updater(lookups, DenseParameters(context, group), state)
        replicator = _Replicator(updater, ignored, module)
        super().__init__(
            _with_sharded_modules(module, survey, updater),
            env or ShardingEnv(context.size, context.rank, group),
            device,
            ShardingPlan({}),
            sharders=[],
            init_data_parallel=init_data_parallel,
            init_parameters=init_parameters,
            data_parallel_wrapper=replicator,
        )
        if not hasattr(self.module, "no_sync"):
            # TorchRec's gradient accumulation looks for it where DistributedDataParallel would be.
            vars(self.module)["no_sync"] = updater.no_sync
        self._updater = updater
        self._state = state
        self._optim: ModelOptimizer = ModelOptimizer(state, self._optim.optimizers)
        self._planned_tables = planned_tables(survey.sources)

    @property
    def plan(self) -> ShardingPlan:
        """Where the tables are now, as a plan of TorchRec's."""
        return torchrec_plan(self._planned_tables, self._state.placements, self._state.group)

    def describe_plan(self) -> str:
        """shardbag's own account of the plan: its reasons, and each rank's memory and time."""
        return describe_plan(self._updater.lookups.collection, c.SB_PLAN_TEXT)

    def no_sync(self) -> AbstractContextManager[None]:
        """Backward passes in this block only add to the gradients, of the tables and the rest.

        The first backward pass after it averages the dense gradients, and updates each row once.
        """
        return self._updater.no_sync()

    def named_parameters(self, *args: Any, **kwargs: Any) -> Any:
        """TorchRec's names leave out the wrapper, and torch.export finds tensors by their names."""
        owner: Any = nn.Module if is_export_running() else torchrec_model.DistributedModelParallel
        return owner.named_parameters(self, *args, **kwargs)

    def named_buffers(self, *args: Any, **kwargs: Any) -> Any:
        """Likewise."""
        owner: Any = nn.Module if is_export_running() else torchrec_model.DistributedModelParallel
        return owner.named_buffers(self, *args, **kwargs)

    def copy(self, device: torch.device) -> NoReturn:
        raise InputError("shardbag has no DistributedModelParallel.copy; use a state_dict")

    def reshard(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError("shardbag has no reshard; load a checkpoint into a model with that plan")

    def init_torchrec_delta_tracker(self, delta_tracker_config: object) -> NoReturn:
        raise InputError("shardbag has no delta tracker")


class _Replicator(torchrec_model.DataParallelWrapper):
    """Takes the place of the wrapper that would add DistributedDataParallel."""

    def __init__(self, updater: Updater, ignored: set[str], unsharded: nn.Module) -> None:
        self._updater = updater
        self._ignored = ignored
        # A parameter on the meta device is replaced, and would lose its optimizers.
        self._optimizers = {
            name: list(
                zip(vars(p)["_optimizer_classes"], vars(p)["_optimizer_kwargs"], strict=True)
            )
            for name, p in unsharded.named_parameters()
            if p.is_meta and hasattr(p, "_optimizer_classes")
        }

    def wrap(self, dmp: nn.Module, env: ShardingEnv, device: torch.device) -> None:
        dmp.to(device)
        updater = self._updater
        tables = set(map(id, updater.tables))
        dense = {
            name: parameter
            for name, parameter in dmp.named_parameters()
            if id(parameter) not in tables and name not in self._ignored
        }
        for name, parameter in dense.items():
            for kind, options in self._optimizers.get(name, []):
                _apply_optimizer_in_backward(kind, [parameter], options, register_hook=False)
        updater.dense.adopt(list(dense.values()), updater.leaf_hook())


def _check_arguments(
    env: ShardingEnv | None, ranks: int, device: torch.device, trackers: object
) -> None:
    if isinstance(env, ShardingEnv2D):
        raise InputError("shardbag has no 2D sharding; pass a ShardingEnv")
    if env and env.world_size != ranks:
        raise InputError(f"env has world_size {env.world_size}, but there are {ranks} ranks")
    if env and env.output_dtensor:
        raise InputError("shardbag has no output_dtensor; its state_dict has ShardedTensors")
    if device.type == "meta":
        raise InputError("device is meta; give the device on which the dense model is to run")
    if trackers is not None:
        raise InputError("shardbag has no model trackers; leave out model_tracker_configs")


def _parameters_to_ignore(wrapper: Any) -> set[str]:
    """Its other arguments tune DistributedDataParallel's speed, or ask for what is always done."""
    if wrapper is None:
        return set()
    if type(wrapper) is not torchrec_model.DefaultDataParallelWrapper:
        raise InputError(
            f"shardbag averages the dense gradients itself, and cannot use a "
            f"{type(wrapper).__name__} as data_parallel_wrapper; leave it out"
        )
    for name in ("allreduce_comm_precision", "ddp_kwargs"):
        if getattr(wrapper, f"_{name}"):
            raise InputError(f"shardbag has no {name}; leave it out of data_parallel_wrapper")
    return set(wrapper._additional_params_to_ignore)


def _with_sharded_modules(model: nn.Module, survey: Survey, updater: Updater) -> nn.Module:
    """Replaces the modules wherever the model refers to them, and returns the model."""
    shards = updater.lookups.collection.shards()
    new: dict[Any, Any] = {}
    for source in survey.sources:
        kind = ShardedEmbeddingBagCollection if source.is_pooled else ShardedEmbeddingCollection
        new[source.module] = kind(source, updater, shards).train(source.module.training)
    modules = list(model.modules())
    for module in modules:
        if isinstance(module, FeatureProcessedEmbeddingBagCollection) and (
            tables := new.get(module._embedding_bag_collection)
        ):
            new[module] = ShardedFeatureProcessedEmbeddingBagCollection(
                module._feature_processors, tables
            )
            new[module].training = module.training
    for module in modules:
        for name, child in module._modules.items():
            if child in new and module not in new:
                setattr(module, name, new[child])
    root: nn.Module = new.get(model, model)
    return root
