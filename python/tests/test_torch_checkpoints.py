"""A run that is saved and resumed, in each of the usual ways, ends as an unbroken one does."""

import copy
import gc
import io
import re
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from launching import run_ranks
from resumable_model import EVERY, FEW, UNKEYED, Model, Run, assert_same, batch_of
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    set_model_state_dict,
)

BEFORE, AFTER = range(4), range(4, 8)


def save_and_go_on(folder):
    run = Run(EVERY).train(BEFORE)
    dcp.save(run.state(), checkpoint_id=folder)
    return run.train(AFTER).weights()


def resume(folder, shift):
    run = Run(EVERY, seed=1, shift=shift)
    dcp.load({"model": run.model, "optimizer": run.optimizer}, checkpoint_id=folder)
    return run.train(AFTER).weights()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    return folder, run_ranks(save_and_go_on, 3, args=(folder,))[0]


def test_a_run_resumed_on_the_same_ranks_is_equal_to_the_bit(unbroken):
    folder, expected = unbroken
    for name in ("last_seen", "last_seen:waiting"):
        assert expected[f"bags.embedding_bags.keyed_adam_1.{name}"].any()
    assert_same(run_ranks(resume, 3, args=(folder, 0))[0], expected)


@pytest.mark.parametrize(("ranks", "shift"), [(1, 0), (2, 1), (4, 2), (7, 3)])
def test_a_run_resumed_on_other_ranks_and_shardings_is_equal_to_rounding(unbroken, ranks, shift):
    folder, expected = unbroken
    found = run_ranks(resume, ranks, args=(folder, shift))[-1]
    torch.testing.assert_close(found, expected)


def resume_from_one_file_with_no_group(path):
    dist.destroy_process_group()
    run, saved = Run(EVERY, seed=1), torch.load(path)
    run.model.load_state_dict(saved["model"])
    for name in run.optimizer.state_dict()["state"]:
        saved["optimizer"]["state"].setdefault(name, {})
    run.optimizer.load_state_dict(saved["optimizer"])
    file = io.BytesIO()
    torch.save(run.train(AFTER).model.state_dict(), file)
    return torch.load(io.BytesIO(file.getvalue()))


def test_a_checkpoint_becomes_one_file_that_a_process_loads_alone(unbroken, tmp_path):
    folder, expected = unbroken
    dcp_to_torch_save(folder, tmp_path / "all.pt")
    (found,) = run_ranks(resume_from_one_file_with_no_group, 1, args=(tmp_path / "all.pt",))
    torch.testing.assert_close(found, expected)


def in_place_alone(run, folder):
    dcp.load(run.state(), checkpoint_id=folder)
    run.optimizer.post_load_state_dict()  # the warm-up's rate


def optimizer_first(run, folder):
    dcp.load({"optimizer": run.optimizer}, checkpoint_id=folder)
    dcp.load({"model": run.model}, checkpoint_id=folder)


def into_a_dict_from_earlier(run, folder):
    state = run.state()
    run.train([20])
    dcp.load(state, checkpoint_id=folder)
    run.optimizer.load_state_dict(state["optimizer"])


def after_a_forward_and_under_no_sync(run, folder):
    with run.model.no_sync():
        run.model(batch_of(20)).backward()
    run.model(batch_of(21))
    in_place_alone(run, folder)


def from_each_ranks_file(run, folder):
    state = torch.load(folder / f"{dist.get_rank()}.pt", weights_only=False)
    run.model(batch_of(20))
    run.optimizer.load_state_dict(state["optimizer"])
    run.model.load_state_dict(state["model"])


def through_data(run, folder):
    dcp.load({"optimizer": run.optimizer}, checkpoint_id=folder)
    saved = torch.load(folder / f"{dist.get_rank()}.pt", weights_only=False)["model"]
    run.model(batch_of(20))
    for key, value in run.model.state_dict().items():
        for target, source in zip(local_tensors(value), local_tensors(saved[key]), strict=True):
            target.data.copy_(source)
    run.optimizer.load_state_dict(
        torch.load(folder / f"{dist.get_rank()}.pt", weights_only=False)["optimizer"]
    )


def as_a_child(run, folder):
    parent = torch.nn.ModuleDict({"model": run.model})
    state = copy.deepcopy(parent.state_dict())
    dcp.load(state, checkpoint_id=folder)
    assert parent.load_state_dict(state) == ([], [])
    assert run.model.load_state_dict(state, prefix="model") == ([], [])
    dcp.load({"optimizer": run.optimizer}, checkpoint_id=folder)


def by_the_getter_and_setter(run, folder):
    state = copy.deepcopy(get_model_state_dict(run.model.module))
    dcp.load({"model": state, "optimizer": run.optimizer}, checkpoint_id=folder)
    set_model_state_dict(run.model.module, state)


def by_way_of_whole_tensors(run, folder):
    in_place_alone(run, folder)
    options = StateDictOptions(full_state_dict=True)
    state = get_model_state_dict(run.model.module, options=options)
    assert_same(state, run.weights())
    set_model_state_dict(run.model.module, state, options=options)


def local_tensors(value):
    is_sharded = hasattr(value, "local_shards")
    return [shard.tensor for shard in value.local_shards()] if is_sharded else [value]


def resume_in_every_way(folder):
    run = Run(FEW)
    taken_early = run.state()
    run.train(BEFORE)
    taken_early["optimizer"]["state"]["__warmup"] = run.state()["optimizer"]["state"]["__warmup"]
    torch.save(run.state(), folder / f"{dist.get_rank()}.pt")
    saving = dcp.async_save(taken_early, checkpoint_id=folder)
    at_save = run.weights()
    expected = run.train(AFTER).weights()
    saving.result()
    dcp.load({"model": run.model}, checkpoint_id=folder)
    assert_same(run.weights(), at_save)
    run.train(AFTER)
    # Each way takes the run back from a later step.
    for load in (
        in_place_alone,
        optimizer_first,
        into_a_dict_from_earlier,
        after_a_forward_and_under_no_sync,
        from_each_ranks_file,
        through_data,
        as_a_child,
        by_the_getter_and_setter,
        by_way_of_whole_tensors,
    ):
        print("loading:", load.__name__)
        load(run, folder)
        assert_same(run.train(AFTER).weights(), expected)
    for load in (in_place_alone, from_each_ranks_file):
        other = Run(FEW, seed=1, shift=1)
        load(other, folder)
        torch.testing.assert_close(other.train(AFTER).weights(), expected)


def test_no_order_of_calls_loses_state(tmp_path):
    run_ranks(resume_in_every_way, 2, args=(tmp_path,))


def exchange_with_an_unsharded_model(folder):
    source, run = Model(UNKEYED, seed=1), Run(UNKEYED)
    assert run.model.load_state_dict(source.state_dict()) == ([], [])
    for key, value in run.weights().items():
        assert_same(value, source.state_dict()[key].to(value.dtype))

    state = run.train(BEFORE).model.state_dict()
    on_last = run.model.gather_state_dict(rank=2)
    table = state["bags.embedding_bags.plain_sgd_2.weight"]
    gathered = torch.empty(table.metadata().size) if dist.get_rank() == 2 else None
    table.gather(2, gathered)
    dcp.save(state, checkpoint_id=folder)
    dcp.load(source.state_dict(), checkpoint_id=folder)
    # TorchRec's unsharded bf16 tables compute in fp16.
    torch.testing.assert_close(run.model(batch_of(9)), source(batch_of(9)), rtol=0, atol=1e-3)
    if dist.get_rank() == 2:
        assert_same(gathered, source.bags.embedding_bags["plain_sgd_2"].weight)
        served = Model(UNKEYED, seed=2)
        served.load_state_dict(on_last)
        assert_same(served.state_dict(), source.state_dict())
    else:
        assert on_last == {}


def test_an_unsharded_model_gives_and_takes_the_weights(tmp_path):
    run_ranks(exchange_with_an_unsharded_model, 3, args=(tmp_path,))


def read_after_the_model_is_gone():
    run = Run(FEW).train(BEFORE)
    state = run.model.state_dict()
    weight = run.model.module.bags.embedding_bags["plain_adagrad_3"].weight
    assert state["bags.embedding_bags.plain_adagrad_3.weight"].data_ptr() == weight.data_ptr()
    expected = {key: copy.deepcopy(local_tensors(value)) for key, value in state.items()}
    del run, weight
    gc.collect()
    Run(FEW, seed=1).train(BEFORE)
    assert_same({key: local_tensors(value) for key, value in state.items()}, expected)


def test_a_state_dict_shares_the_tables_memory_and_keeps_it_alive():
    run_ranks(read_after_the_model_is_gone, 2)


def run_the_example(source):
    """Twice in one folder, as a job that is started again."""
    runs = [{"__name__": "__main__"}, {"__name__": "__main__"}]
    for names in runs:
        exec(source, names)
    return [(names["first_step"], names["model"].gather_state_dict(None)) for names in runs]


def test_the_documented_example_resumes(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/torch-checkpoints.md").read_text()
    source = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    (start, unbroken), (resumed_at, resumed) = run_ranks(run_the_example, 2, args=(source,))[0]
    assert (start, resumed_at) == (0, 20)
    assert_same(resumed, unbroken)
