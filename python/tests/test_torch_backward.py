"""Unusual uses of autograd. Each `case_` function runs on all ranks."""

import gc
import weakref

import pytest
import torch
import torch.distributed as dist
from launching import run_ranks
from shardbag._c import c
from shardbag._errors import DivergedError, InputError
from shardbag.torch import TableOptions
from small_models import DIM, START, Scorer, assert_steps, bags, batch, run_cases, shard
from torch import nn
from torch.distributed.optim import _apply_optimizer_in_backward
from torch.utils.checkpoint import checkpoint
from torchrec import KeyedJaggedTensor
from torchrec.distributed.types import ShardingEnv
from torchrec.modules.feature_processor_ import PositionWeightedModule
from torchrec.modules.fp_embedding_modules import FeatureProcessedEmbeddingBagCollection


def learned_weights():
    return torch.ones(1, requires_grad=True)


def case_a_lookup_that_no_rank_uses_moves_no_row(rank, ranks):
    model = shard(Scorer(bags(weight_decay=0.5)))
    model(batch(1))
    (model.module.gain * rank).backward()
    assert_steps(model.module.bags, {})
    assert model.module.gain.grad == pytest.approx((ranks - 1) / 2)


def case_forwards_without_backward_hold_few_lookups(rank, ranks):
    model = shard()
    first = model(batch(1))
    for _ in range(40):
        last = model(batch(2))
    assert len(model._updater.lookups.open) <= 32
    (first + last if rank == 0 else last).backward()
    assert_steps(model.module.bags, {1: 1 / ranks, 2: 1})


def case_two_forwards_and_two_backwards_take_two_steps(rank, ranks):
    model = shard()
    first, second = model(batch(1)), model(batch(2))
    first.backward()
    assert_steps(model.module.bags, {1: 1})
    (second if rank == 0 else model.module.gain * 1).backward()
    assert_steps(model.module.bags, {1: 1, 2: 1 / ranks})


def case_a_retained_graph_steps_again(rank, ranks):
    model = shard(Scorer(bags(is_weighted=True)))
    for weights in (torch.ones(1), learned_weights()):
        loss = model(batch(1 + weights.requires_grad, weights=weights))
        loss.backward(retain_graph=True)
        (loss if rank == 0 else model.module.gain * 1).backward()
    assert_steps(model.module.bags, {1: 1 + 1 / ranks, 2: 1 + 1 / ranks})


def case_autograd_grad_changes_nothing(rank, ranks):
    model = shard(Scorer(bags(is_weighted=True)))
    weights = learned_weights()
    loss = model(batch(1, weights=weights))
    found = torch.autograd.grad(loss, [weights, model.module.gain], retain_graph=True)
    assert [each.item() for each in found] == [START[1].sum()] * 2
    assert model.module.gain.grad is None
    assert_steps(model.module.bags, {})
    loss.backward()
    assert_steps(model.module.bags, {1: 1})


def case_a_penalty_on_a_gradient_reaches_the_rows(rank, ranks):
    model = shard(bags())
    pooled = model(batch(1)).values()
    (slope,) = torch.autograd.grad(pooled.square().sum() / 2, pooled, create_graph=True)
    slope.sum().backward()
    assert_steps(model, {1: 1})


def case_a_backward_that_raises_leaves_no_gradient_in_the_tables(rank, ranks):
    model = shard(Scorer(bags(is_weighted=True)))
    weights = learned_weights()
    weights.register_hook(lambda _: 1 / 0)
    loss = model(batch(1, weights=weights)) + model(batch(2, weights=torch.ones(1)))
    with pytest.raises(ZeroDivisionError) as kept_alive:
        loss.backward()
    model(batch(3, weights=torch.ones(1))).backward()
    assert_steps(model.module.bags, {3: 1})
    assert kept_alive.traceback


def case_training_goes_on_after_a_nan(rank, ranks):
    unsharded = Scorer(bags(is_weighted=True))
    _apply_optimizer_in_backward(torch.optim.SGD, [unsharded.gain], {"lr": 1})
    model = shard(unsharded)
    for weights in (torch.ones(1), learned_weights()):
        with pytest.raises(DivergedError):
            (model(batch(1, weights=weights)) * (torch.nan if rank == 0 else 1)).backward()
    model(batch(2, weights=torch.ones(1))).backward()
    assert_steps(model.module.bags, {2: 1})
    assert unsharded.gain.item() == pytest.approx(1 - START[2].sum().item())


def case_a_grad_scaler_is_refused_only_if_it_scales_this_loss(rank, ranks):
    model = shard()
    torch.amp.GradScaler("cpu", enabled=False).scale(model(batch(1))).backward()
    scaler = torch.amp.GradScaler("cpu")
    with pytest.raises(InputError, match="GradScaler"):
        scaler.scale(model(batch(2))).backward()
    scaler.scale(torch.ones((), requires_grad=True)).backward()
    model(batch(3)).backward()
    assert_steps(model.module.bags, {1: 1, 3: 1})


def case_a_step_right_after_no_sync_ends_the_accumulation(rank, ranks):
    for tables_first in (False, True):
        model = shard()
        optimizer = torch.optim.SGD([model.module.gain], lr=1)
        with model.no_sync():
            model(batch(rank)).backward()
        torch.optim.SGD([learned_weights()]).step()  # which is not this model's
        assert_steps(model.module.bags, {})
        if tables_first:
            model.fused_optimizer.step()
        optimizer.step()
        assert model.module.gain.item() == pytest.approx(1 - START[:ranks].sum().item() / ranks)
        assert_steps(model.module.bags, dict.fromkeys(range(ranks), 1 / ranks))


def case_clipping_reaches_only_the_dense_gradients(rank, ranks):
    model = shard()
    model(batch(rank)).backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), 0.5)
    assert norm.item() == pytest.approx(START[:ranks].sum().item() / ranks)
    assert model.module.gain.grad.item() == pytest.approx(0.5, abs=1e-5)
    assert_steps(model.module.bags, dict.fromkeys(range(ranks), 1 / ranks))


def case_two_models_share_a_loss_in_any_order(rank, ranks):
    models = shard(bags()), shard(bags())
    vectors = [model(batch(row)).values() for row, model in enumerate(models)]
    # Autograd reaches the later of the two products first.
    parts = [(each * 2).sum() for each in (vectors if rank % 2 else reversed(vectors))]
    others = shard(), shard()
    gains = [model.module.gain for model in others]
    parts += [gain * rank for gain in (gains if rank % 2 else reversed(gains))]
    sum(parts).backward()
    assert_steps(models[0], {0: 2})
    assert_steps(models[1], {1: 2})
    assert [gain.grad.item() for gain in gains] == pytest.approx([(ranks - 1) / 2] * 2)


def case_a_module_at_two_paths_has_one_table(rank, ranks):
    shared = bags(torch.optim.Adagrad)
    model = shard(nn.ModuleList([Scorer(shared), Scorer(shared)]))
    left, right = model.module
    assert left.bags is right.bags
    (left(batch(1)) + right(batch(1))).backward()
    assert_steps(left.bags, {1: 1})  # Adagrad's first step is its rate


def case_activation_checkpoints_update_a_row_once(rank, ranks):
    for is_reentrant in (False, True):
        model = shard(Scorer(bags(torch.optim.Adagrad)))
        start = torch.ones((), requires_grad=True)
        loss = model(batch(1)) + checkpoint(
            lambda x, model=model: model(batch(1)) * x, start, use_reentrant=is_reentrant
        )
        loss.backward()
        assert_steps(model.module.bags, {1: 1})


def case_dense_optimizers_in_backward_take_the_average(rank, ranks):
    unsharded = Scorer()
    unsharded.layer = nn.Linear(1, 1, device="meta")
    _apply_optimizer_in_backward(torch.optim.SGD, [unsharded.gain, unsharded.layer.bias], {"lr": 1})
    model = shard(unsharded)
    before = unsharded.layer.bias.item()
    (model(batch(rank)) + unsharded.layer(torch.zeros(1)).sum()).backward()
    assert unsharded.gain.item() == pytest.approx(1 - START[:ranks].sum().item() / ranks)
    assert unsharded.layer.bias.item() == pytest.approx(before - 1)


def case_sparse_gradients_are_averaged(rank, ranks):
    unsharded = Scorer()
    unsharded.small = nn.Embedding(3, DIM, sparse=True)
    model = shard(unsharded)
    loss = model(batch(1))
    (loss + unsharded.small(torch.tensor([2, 2])).sum() if rank == 0 else loss).backward()
    gradient = unsharded.small.weight.grad
    assert gradient.is_sparse
    assert gradient.to_dense()[:, 0].tolist() == pytest.approx([0, 0, 2 / ranks])


def case_subgroups_train_apart(rank, ranks):
    groups = [dist.new_group(list(range(start, ranks, 2))) for start in range(min(ranks, 2))]
    group = groups[rank % 2]
    # Given a subgroup, TorchRec's constructor would wait for ranks that are not in it.
    env = ShardingEnv.from_local(group.size(), group.rank())
    env.process_group = group
    model = shard(env=env)
    model(batch(rank % 2)).backward()
    assert_steps(model.module.bags, {rank % 2: 1})


def case_a_bad_batch_on_one_rank_fails_on_all(rank, ranks):
    one = torch.ones(1)
    weighted = shard(Scorer(bags(is_weighted=True)))
    processors = {"f": PositionWeightedModule(2)}
    positions = shard(
        Scorer(FeatureProcessedEmbeddingBagCollection(bags(is_weighted=True), processors))
    )
    ids, lengths = torch.tensor([1, 2, 3]), torch.tensor([3])
    for model, bad, words in [
        (weighted, batch(8, weights=one), "8"),
        (weighted, batch(1, weights=one, key="g"), '"f"'),
        (weighted, batch(1), "is_weighted"),
        (weighted, KeyedJaggedTensor(["f"], one, one, torch.tensor([1])), "int32 or int64"),
        (weighted, KeyedJaggedTensor(["f"], ids[:1], one, lengths), "lengths"),
        (weighted, {"f": ids}, "KeyedJaggedTensor"),
        (positions, KeyedJaggedTensor(["f"], ids, lengths=lengths), "out of bounds"),
    ]:
        with pytest.raises(InputError, match=words) as caught:
            model(bad if rank == ranks - 1 else batch(1, weights=one))
        messages = [None] * ranks
        dist.all_gather_object(messages, str(caught.value).removeprefix(f"rank {rank}: "))
        assert all(each.endswith(messages[-1]) for each in messages), messages
    for model in (weighted, positions):
        model(batch(1, weights=one)).backward()
        assert_steps(model.module.bags, {1: 1})


def case_a_batch_without_keys_has_no_samples(rank, ranks):
    processors = {"f": PositionWeightedModule(2)}
    weighted = bags(is_weighted=True)
    for collection in (bags(), FeatureProcessedEmbeddingBagCollection(weighted, processors)):
        model = shard(Scorer(collection))
        model(batch(1) if rank == 0 else KeyedJaggedTensor.empty()).backward()
        assert_steps(model.module.bags, {1: 1 / ranks})


def case_evaluation_gives_no_id_a_row(rank, ranks):
    for weights in (torch.ones(1), learned_weights()):
        model = shard(bags(is_weighted=True), table_options={"t": TableOptions(keyed=True)})
        assert not model.eval()(batch(1 << 40, weights=weights)).values().any()
        assert model.train()(batch(1 << 40, weights=weights)).values().all()


def case_a_backward_in_eval_mode_still_trains(rank, ranks):
    model, weights = shard(Scorer(bags(is_weighted=True))).eval(), learned_weights()
    model(batch(1, weights=torch.ones(1))).backward()
    model(batch(2, weights=weights)).backward()
    assert weights.grad == START[2].sum()
    assert_steps(model.module.bags, {1: 1, 2: 1})


def case_a_table_can_be_frozen_for_a_while(rank, ranks):
    model = shard()
    for row, learns in enumerate([False, True]):
        model.module.bags.requires_grad_(learns)
        model(batch(row)).backward()
    assert_steps(model.module.bags, {1: 1})


def case_a_dropped_model_frees_its_tables(rank, ranks):
    model = shard()
    model(batch(1)).backward()
    collection, gain = weakref.ref(model._updater.lookups.collection), model.module.gain
    assert c.sb_collection_steps(collection().handle) == 1
    del model
    gc.collect()
    assert collection() is None
    (gain * 2).backward()


@pytest.mark.parametrize("ranks", [1, 3])
def test_unusual_backward_passes(ranks):
    cases = [case for name, case in globals().items() if name.startswith("case_")]
    run_ranks(run_cases, ranks, args=(cases,))
