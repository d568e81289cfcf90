"""What a load refuses, and what the ranks do about writes in place."""

import copy
import pickle

import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from launching import run_ranks
from resumable_model import FEW, Run, assert_same, batch_of
from shardbag._errors import InputError

TABLE = "bags.embedding_bags.plain_adam_1.weight"
REPLICA = "bags.embedding_bags.plain_adagrad_3.weight"
KEYED = "bags.embedding_bags.keyed_rowwise_2"


def with_last_row(tensor, value):
    return torch.cat([tensor[:-1], torch.full_like(tensor[:1], value)])


def refuse_bad_models():
    good = Run(FEW, seed=1).train(range(3)).weights()
    run, twin = Run(FEW).train(range(2)), Run(FEW).train(range(2))
    for change, message in [
        ({TABLE: good[TABLE][:-1]}, f"size mismatch for {TABLE}"),
        ({"top.bias": torch.zeros(2)}, "size mismatch for top.bias"),
        ({TABLE: None}, f'Missing key.*"{TABLE}"'),
        ({"top.bias": None}, 'Missing key.*"top.bias"'),
        ({"bags.embedding_bags.other.weight": good[TABLE]}, "Unexpected key.*other.weight"),
        ({f"{KEYED}.other": good[TABLE]}, "Unexpected key.*2.other"),
        ({TABLE: with_last_row(good[TABLE], torch.nan)}, f"{TABLE} has a value that is not finite"),
        ({TABLE: with_last_row(good[TABLE].double(), 1e300)}, "not finite"),
        ({TABLE: good[TABLE].to("meta")}, "meta"),
        ({TABLE: good[TABLE].tolist()}, "is a list"),
        ({f"{KEYED}.keys": good[f"{KEYED}.keys"].float()}, "must be torch.int64"),
        ({f"{KEYED}.keys": torch.zeros_like(good[f"{KEYED}.keys"])}, "key 0"),
        ({f"{KEYED}.step": torch.tensor([0])}, "was seen in step"),
        ({f"{KEYED}.step": torch.tensor([-1])}, "not negative"),
        ({TABLE: None} if dist.get_rank() == 1 else {}, "Missing key"),
    ]:
        bad = {key: value for key, value in (good | change).items() if value is not None}
        with pytest.raises(RuntimeError, match=message):
            run.model.load_state_dict(bad)
    with pytest.raises(InputError, match="loaded with their keys"):
        run.model.load_state_dict({f"{KEYED}.weight": good[f"{KEYED}.weight"]}, strict=False)
    with pytest.raises(InputError, match="give each rank its own shards"):
        run.model.load_state_dict({TABLE: good[TABLE]} if dist.get_rank() else {}, strict=False)
    assert_same(run.train([2]).weights(), twin.train([2]).weights())

    missing, unexpected = run.model.load_state_dict({TABLE: good[TABLE], "x": 1}, strict=False)
    assert (set(missing), unexpected) == (good.keys() - {TABLE}, ["x"])
    assert_same(run.weights(), twin.weights() | {TABLE: good[TABLE]})


def refuse_bad_optimizers():
    run, twin = Run(FEW).train(range(2)), Run(FEW).train(range(2))
    other = Run(FEW, seed=1).train(range(3)).model.fused_optimizer
    other.save_param_groups(True)
    run.model.fused_optimizer.save_param_groups(True)
    good = other.state_dict()
    squares = "plain_adagrad_3.momentum1"
    for change, message in [
        ({REPLICA: {}}, f"Missing key.*{squares}"),
        ({REPLICA: {squares: torch.zeros(10)}}, "size mismatch"),
        ({REPLICA: {squares: -torch.ones(10, 8)}}, "negative"),
        ({REPLICA: {squares: torch.full((10, 8), torch.inf)}}, "not finite"),
        ({REPLICA: good["state"][TABLE]}, "Unexpected key"),
        ({"other.weight": {}}, "Unexpected key"),
    ]:
        with pytest.raises(ValueError, match=message):
            run.model.fused_optimizer.load_state_dict(good | {"state": good["state"] | change})
    assert_same(run.train([2]).weights(), twin.train([2]).weights())

    other.param_groups[0]["lr"] = 0.125
    other.set_optimizer_step(70)
    run.model.fused_optimizer.load_state_dict(other.state_dict())
    assert run.optimizer.param_groups[0]["lr"] == 0.125
    assert run.state()["optimizer"]["state"][TABLE]["plain_adam_1.iter"] == 70


def refuse_bad_values_in_place(folder):
    run = Run(FEW).train(range(2))
    good = run.weights()
    for key, value, message in [
        (TABLE, with_last_row(good[TABLE], torch.inf), '"plain_adam_1" has a value that is not'),
        (f"{KEYED}.keys", torch.zeros_like(good[f"{KEYED}.keys"]), "key 0"),
    ]:
        dcp.save(good | {key: value}, checkpoint_id=folder)
        dcp.load(run.model.state_dict(), checkpoint_id=folder)
        for _ in range(2):
            with pytest.raises(InputError, match=message):
                run.model(batch_of(2))
        run.model.load_state_dict(good)
        assert_same(run.weights(), good)

    loss = run.model(batch_of(2))
    if dist.get_rank() == 1:
        run.model.state_dict()[REPLICA].zero_()
    with pytest.raises(InputError, match="between a forward and its backward"):
        loss.backward()
    run.train([2])


def refuse_copies():
    run = Run(FEW)
    for part in (run.model, run.model.module.bags, run.model.fused_optimizer):
        for duplicate in (copy.deepcopy, pickle.dumps):
            with pytest.raises(InputError, match="use its state_dict"):
                duplicate(part)


def keep_replicas_equal():
    run = Run(FEW)
    weight = run.model.module.get_parameter(REPLICA)
    torch.manual_seed(dist.get_rank())
    for initialize in (
        lambda: weight.data[3].normal_(),
        lambda: weight.data.normal_(),
        lambda: torch.nn.init.normal_(weight[3]),
    ):
        initialize()
        of_rank_0 = weight.detach().clone()
        dist.broadcast(of_rank_0, 0)
        run.model(batch_of(0))
        assert_same(weight.detach(), of_rank_0)
        run.train([0])


def test_a_bad_state_dict_is_refused_on_all_ranks_and_changes_nothing():
    run_ranks(refuse_bad_models, 2)


def test_a_bad_optimizer_state_is_refused_on_all_ranks_and_changes_nothing():
    run_ranks(refuse_bad_optimizers, 2)


def test_bad_values_that_were_loaded_in_place_stop_every_lookup_until_a_good_load(tmp_path):
    run_ranks(refuse_bad_values_in_place, 2, args=(tmp_path,))


def test_a_sharded_model_is_not_copied_or_pickled():
    run_ranks(refuse_copies, 1)


def test_replicas_that_ranks_initialize_differently_take_rank_0s_weights():
    run_ranks(keep_replicas_equal, 3)
