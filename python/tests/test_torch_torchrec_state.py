"""State and plans pass between TorchRec's DistributedModelParallel and shardbag's."""

import warnings

import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import torchrec.distributed
from launching import run_ranks
from resumable_model import DIM, ROWS, Model, batch_of, options_of
from shardbag.torch import DistributedModelParallel
from torchrec.distributed import sharding_plan
from torchrec.distributed.types import ShardingPlan

# TorchRec has no Adam on a CPU. It keeps a data-parallel table's state in no state_dict, and
# row-wise Adagrad's for each strip of columns. It also trains a data-parallel table in another way.
ALIKE = ["still_sgd_3", "plain_sgd_2", "plain_adagrad_0", "plain_adagrad_2", "plain_rowwise_1"]


def ours(names, seed, shift=0):
    options = {name: options_of(name, shift) for name in names}
    return DistributedModelParallel(Model(names, seed), table_options=options)


def theirs(names, seed):
    model = Model(names, seed)
    ways = [
        sharding_plan.table_wise(1),
        sharding_plan.row_wise(),
        sharding_plan.column_wise([1, 0]),
        sharding_plan.data_parallel(),
    ]
    tables = {"bags": {name: ways[int(name[-1])] for name in names}, "sequences": {"row": ways[1]}}
    plans = {
        path: sharding_plan.construct_module_sharding_plan(
            model.get_submodule(path), placed, local_size=2, device_type="cpu"
        )
        for path, placed in tables.items()
    }
    return torchrec.distributed.DistributedModelParallel(model, plan=ShardingPlan(plans))


def state_of(model):
    return {"model": model.state_dict(), "optimizer": model.fused_optimizer.state_dict()}


def losses(model, steps):
    found = []
    for step in steps:
        found.append(model(batch_of(step)))
        found[-1].backward()
    return torch.stack(found).detach()


def pass_checkpoints(folder):
    for write, read in ((theirs, ours), (ours, theirs)):
        source, target = write(ALIKE, 0), read(ALIKE, 1)
        losses(source, range(3))
        assert source.state_dict().keys() == target.state_dict().keys()
        dcp.save(state_of(source), checkpoint_id=folder)
        state = state_of(target)
        if read is theirs:  # whose ranks with no shard of a table fail on SGD's empty state
            del state["optimizer"]["state"]["bags.embedding_bags.plain_sgd_2.weight"]
        dcp.load(state, checkpoint_id=folder)
        torch.testing.assert_close(losses(target, range(3, 6)), losses(source, range(3, 6)))


def pass_state_dicts():
    source, target = theirs(ALIKE, 0), ours(ALIKE, 1, shift=1)
    losses(source, range(3))
    assert target.load_state_dict(source.state_dict()) == ([], [])
    target.fused_optimizer.load_state_dict(source.fused_optimizer.state_dict())
    torch.testing.assert_close(losses(target, range(3, 6)), losses(source, range(3, 6)))

    again = DistributedModelParallel(Model(ALIKE, 2), plan=target.plan)
    assert str(again.plan) == str(target.plan)
    assert again.fused_optimizer.params.keys() == target.fused_optimizer.params.keys()
    back = torchrec.distributed.DistributedModelParallel(Model(ALIKE, 2), plan=target.plan)
    assert back.load_state_dict(target.state_dict()) == ([], [])
    torch.testing.assert_close(back(batch_of(6)), target(batch_of(6)))


def convert_strips(folder):
    names = ["plain_rowwise_2", "plain_adagrad_3"]
    source = theirs(names, 0)
    losses(source, range(3))
    dcp.save(state_of(source), checkpoint_id=folder)
    key = "optimizer.state.bags.embedding_bags.plain_rowwise_2.weight.plain_rowwise_2.momentum1"
    strips = {key: torch.empty(2 * ROWS)}
    dcp.load(strips, checkpoint_id=folder)
    for shift in range(4):
        target = ours(names, 1, shift)
        losses(target, [9])
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            dcp.load(state_of(target), checkpoint_id=folder)
        if dist.get_rank() in target.plan.get_plan_for_module("bags")["plain_adagrad_3"].ranks:
            assert any("plain_adagrad_3.momentum1" in str(each.message) for each in warned)
        torch.testing.assert_close(target(batch_of(3)), source(batch_of(3)))
        dcp.save(state_of(target), checkpoint_id=folder / "ours")
        found = {key: torch.empty(ROWS)}
        dcp.load(found, checkpoint_id=folder / "ours")
        torch.testing.assert_close(found[key], strips[key].view(2, ROWS).mean(0))
    with pytest.raises(dcp.CheckpointException, match="Missing key"):
        dcp.load({"misspelt": target.fused_optimizer}, checkpoint_id=folder)


def describe_plans():
    model = ours(ALIKE, 0)
    planned = model.plan.get_plan_for_module("bags")
    assert {name: table.sharding_type for name, table in planned.items()} == {
        name: options_of(name, 0).sharding for name in ALIKE
    }
    strips = planned["plain_sgd_2"].sharding_spec.shards
    assert [strip.shard_sizes for strip in strips] == [[ROWS, DIM // 2]] * 2
    for name, table in planned.items():
        weight = model.module.bags.embedding_bags[name].weight
        assert (len(weight) > 0) == (dist.get_rank() in table.ranks)
        assert name in str(model.plan)
        assert name in model.describe_plan()


def test_each_resumes_from_the_others_checkpoint(tmp_path):
    run_ranks(pass_checkpoints, 2, args=(tmp_path,))


def test_each_loads_the_others_state_dict_strictly():
    run_ranks(pass_state_dicts, 2)


def test_a_load_averages_the_state_of_strips_and_skips_what_torchrec_leaves_out(tmp_path):
    run_ranks(convert_strips, 2, args=(tmp_path,))


def test_the_plan_says_where_the_tables_are():
    run_ranks(describe_plans, 2)
