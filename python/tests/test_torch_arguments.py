"""What DistributedModelParallel makes of models and arguments. Each `case_` runs on all ranks."""

import copy
import re
from functools import partial
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import torchrec
from fbgemm_gpu.split_embedding_configs import EmbOptimType
from launching import run_ranks
from shardbag._errors import InputError
from shardbag.torch import TableOptions
from small_models import (
    DIM,
    ROWS,
    START,
    Scorer,
    assert_steps,
    bags,
    batch,
    config,
    rows_of,
    run_cases,
    shard,
)
from torch import nn
from torch.distributed.optim import _apply_optimizer_in_backward
from torchrec import DataType, EmbeddingBagCollection
from torchrec.distributed import sharding_plan
from torchrec.distributed.embedding import EmbeddingCollectionSharder
from torchrec.distributed.embeddingbag import EmbeddingBagCollectionSharder
from torchrec.distributed.fbgemm_qcomm_codec import (
    CommType,
    QCommsConfig,
    get_qcomm_codecs_registry,
)
from torchrec.distributed.model_parallel import DefaultDataParallelWrapper
from torchrec.distributed.types import ParameterSharding, ShardingEnv, ShardingPlan
from torchrec.modules.feature_processor_ import PositionWeightedModuleCollection
from torchrec.modules.fp_embedding_modules import FeatureProcessedEmbeddingBagCollection
from torchrec.modules.mc_modules import DistanceLFU_EvictionPolicy, MCHManagedCollisionModule
from torchrec.optim.optimizers import in_backward_optimizer_filter

META = torch.device("meta")


def plan_of(sharding, kernel="fused", ranks=None):
    planned = ParameterSharding(sharding, kernel, ranks)
    return ShardingPlan({"bags": sharding_plan.EmbeddingModuleShardingPlan(t=planned)})


def case_meta_tables_start_by_their_configs(rank, ranks):
    def start(seed, sharding, **options):
        torch.manual_seed(seed + rank)
        tables = EmbeddingBagCollection([config(rows=400, **options)], device=META)
        model = shard(tables, table_options={"t": TableOptions(sharding=sharding)})
        rows = rows_of(model, 400)
        of_rank_0 = rows.clone()
        dist.broadcast(of_rank_0, 0)
        assert rows.equal(of_rank_0)
        return rows

    default = start(0, "row_wise")
    assert 0.045 < default.abs().max() <= 0.05
    assert default.equal(start(0, "table_wise"))
    assert not default.equal(start(1, "table_wise"))
    assert start(0, None, weight_init_min=2.0, weight_init_max=2.0).eq(2).all()
    for sharding in ("row_wise", "data_parallel"):
        rows = start(0, sharding, init_fn=partial(nn.init.normal_, mean=5, std=2))
        assert (rows.mean().item(), rows.std().item()) == pytest.approx((5, 2), abs=0.2)
        assert len(rows.unique(dim=0)) == 400


def case_position_weights_on_the_meta_device_start_as_ones(rank, ranks):
    processors = PositionWeightedModuleCollection({"f": 3}, device=META)
    model = shard(FeatureProcessedEmbeddingBagCollection(bags(is_weighted=True), processors))
    assert_steps(model, {})


def case_a_plan_may_have_more_shards_than_a_table_can_fill(rank, ranks):
    for sharding in ("row_wise", "column_wise", "table_row_wise", "table_column_wise"):
        torch.manual_seed(0)
        tiny = EmbeddingBagCollection([config(rows=2, dim=2)])
        start = tiny.embedding_bags["t"].weight.detach().clone()
        model = shard(Scorer(tiny), plan=plan_of(sharding, ranks=[*range(ranks), 0]))
        assert rows_of(model.module.bags, 2).equal(start)


def case_a_plan_places_a_table(rank, ranks):
    model = shard(plan=plan_of("table_wise", ranks=[ranks - 1]))
    assert len(model.module.bags.embedding_bags["t"].weight) == (ROWS if rank == ranks - 1 else 0)


def case_the_script_trains_tables_that_have_no_fused_kernel(rank, ranks):
    for arguments in (
        {"plan": plan_of("data_parallel", "dense")},
        {"sharders": [EmbeddingCollectionSharder()]},
    ):
        model = shard(Scorer(bags(None)), **arguments)
        weight = dict(in_backward_optimizer_filter(model.named_parameters()))[
            "bags.embedding_bags.t.weight"
        ]
        optimizer = torch.optim.SGD([weight], lr=2, momentum=0.5)
        for row in (1, 2):
            optimizer.zero_grad()
            model(batch(row)).backward()
            optimizer.step()
        assert_steps(model.module.bags, {1: 3, 2: 2})


def case_dense_and_fused_tables_share_a_model(rank, ranks):
    unsharded = nn.ModuleList([Scorer(bags(None)), Scorer()])
    dense, fused = shard(unsharded, sharders=[EmbeddingCollectionSharder()]).module
    optimizer = torch.optim.SGD(dense.bags.parameters(), lr=2)
    for row in (1, 2):
        optimizer.zero_grad()
        (dense(batch(row)) + fused(batch(row))).backward()
        optimizer.step()
    assert_steps(dense.bags, {1: 2, 2: 2})
    assert_steps(fused.bags, {1: 1, 2: 1})


def case_a_sharder_gives_the_optimizer_unless_the_parameter_has_one(rank, ranks):
    fused = {"optimizer": EmbOptimType.EXACT_ROWWISE_ADAGRAD, "learning_rate": 0.25}
    for optimizer, step in ((None, 0.25), (torch.optim.SGD, 2)):
        sharders = [EmbeddingBagCollectionSharder(fused_params=fused)]
        model = shard(Scorer(bags(optimizer)), sharders=sharders)
        model(batch(1, 1)).backward()
        assert_steps(model.module.bags, {1: step})


def case_a_table_without_an_optimizer_learns_as_in_torchrec(rank, ranks):
    model = shard(Scorer(bags(None)), sharders=sharding_plan.get_default_sharders())
    with pytest.warns(UserWarning, match="apply_optimizer_in_backward"):
        model(batch(1)).backward()
    assert_steps(model.module.bags, {1: 0.01})


def case_vectors_travel_exactly_if_their_compression_is_lacking(rank, ranks):
    codecs = get_qcomm_codecs_registry(QCommsConfig(CommType.FP16, CommType.BF16))
    with pytest.warns(UserWarning, match="qcomm_codecs_registry has BF16 and FP16"):
        model = shard(sharders=[EmbeddingBagCollectionSharder(qcomm_codecs_registry=codecs)])
    (model(batch(1)) / 3).backward()
    assert_steps(model.module.bags, {1: 1 / 3})


def case_lazy_layers_are_replicated_once_they_have_shapes(rank, ranks):
    unsharded = Scorer()
    unsharded.lazy = nn.LazyLinear(1)
    torch.manual_seed(rank)
    model = shard(unsharded, init_data_parallel=False)
    unsharded.lazy(torch.ones(DIM))
    model.init_data_parallel()
    unsharded.lazy(torch.full((DIM,), float(rank))).backward()
    assert unsharded.lazy.weight.grad.eq((ranks - 1) / 2).all()


def case_outputs_can_be_waited_for(rank, ranks):
    pooled = shard(bags())(batch(1)).wait()
    assert pooled.to_dict()["f"].equal(START[1:2])
    table = torchrec.EmbeddingConfig(ROWS, DIM, "t", feature_names=["f"])
    found = shard(torchrec.EmbeddingCollection([table]))(batch(1, 2)).wait()
    assert found["f"].values().shape == (2, DIM)


def case_the_manuals_program_learns(rank, ranks):
    manual = (Path(__file__).parents[2] / "docs/torch.md").read_text()
    names = {}
    exec(re.search(r"```python\n(import torch\n.*?)```", manual, re.DOTALL)[1], names)
    assert names["loss"] < 0.1  # and log(2) by chance


class OwnForward(EmbeddingBagCollection):
    def forward(self, features):
        return super().forward(features).values()


def changed(change):
    model = Scorer()
    change(model, model.bags.embedding_bags["t"])
    return model


def refused_models():
    collision = MCHManagedCollisionModule(4, META, DistanceLFU_EvictionPolicy(), 1)
    twice = bags()
    _apply_optimizer_in_backward(torch.optim.SGD, twice.parameters(), {"lr": 1})
    return {
        "no EmbeddingBagCollection": nn.Linear(1, 1),
        "OwnForward": OwnForward([config()]),
        "MCHManagedCollisionModule": nn.ModuleList([bags(), collision]),
        "not sharded yet": shard(),
        "FP16": EmbeddingBagCollection([config(data_type=DataType.FP16)]),
        "num_embeddings_post_pruning": EmbeddingBagCollection(
            [config(num_embeddings_post_pruning=4)]
        ),
        "RMSprop": bags(torch.optim.RMSprop),
        "momentum": bags(momentum=0.9),
        "amsgrad": bags(torch.optim.Adam, amsgrad=True),
        "weight_decay": bags(torch.optim.Adagrad, weight_decay=0.1),
        "twice": twice,
        "tied": changed(lambda model, table: model.add_module("again", table)),
        "padding_idx": changed(lambda _, table: setattr(table, "padding_idx", 0)),
        "max_norm": changed(lambda _, table: setattr(table, "max_norm", 1)),
        "shape": changed(lambda _, table: setattr(table, "weight", nn.Parameter(START[:2]))),
        "has extra": changed(lambda model, _: model.bags.add_module("extra", nn.Linear(1, 1))),
        "lazy": changed(lambda model, _: model.add_module("lazy", nn.LazyLinear(1))),
    }


def refused_arguments(ranks):
    clipping = EmbeddingBagCollectionSharder(fused_params={"gradient_clipping": True})
    halves = DefaultDataParallelWrapper(allreduce_comm_precision="fp16")
    return {
        "meta": {"device": META},
        "world_size": {"env": ShardingEnv.from_local(ranks + 1, 0)},
        "model_tracker_configs": {"model_tracker_configs": object()},
        "allreduce_comm_precision": {"data_parallel_wrapper": halves},
        "gradient_clipping": {"sharders": [clipping]},
        "grid_shard": {"plan": plan_of("grid_shard")},
        "key_value": {"plan": plan_of("table_wise", "key_value", [0])},
        "rank": {"plan": plan_of("table_wise", ranks=[ranks])},
        "missing": {"table_options": {"missing": TableOptions()}},
        "diagonal": {"table_options": {"t": TableOptions(sharding="diagonal")}},
    }


def case_refusals_name_their_cause_and_leave_the_model(rank, ranks):
    refused = [(words, model, {}) for words, model in refused_models().items()]
    refused += [(words, Scorer(), given) for words, given in refused_arguments(ranks).items()]
    if ranks > 1:
        uneven = changed(lambda model, _: model.add_module("layer", nn.Linear(1 + rank, 1)))
        refused += [("differ", uneven, {}), ("momentum", bags(momentum=rank * 0.1), {})]
    for words, model, arguments in refused:
        before = list(model.modules())
        with pytest.raises(InputError, match=words):
            shard(model, **arguments)
        assert list(model.modules()) == before, words


def case_a_sharded_model_refuses_what_it_lacks(rank, ranks):
    model = shard(Scorer(bags().requires_grad_(False)))
    for words, call in {
        "copied": lambda: copy.deepcopy(model),
        "copy": lambda: model.copy(META),
        "reshard": lambda: model.reshard({}),
        "delta tracker": lambda: model.init_torchrec_delta_tracker(None),
        "torch.fx": lambda: torch.fx.symbolic_trace(model.module),
        "TorchScript": lambda: torch.jit.script(model.module),
        "frozen": lambda: model.requires_grad_()(batch(1)),
    }.items():
        with pytest.raises(InputError, match=words):
            call()


@pytest.mark.parametrize("ranks", [1, 3])
def test_models_and_arguments(ranks):
    cases = [case for name, case in globals().items() if name.startswith("case_")]
    run_ranks(run_cases, ranks, args=(cases,))
