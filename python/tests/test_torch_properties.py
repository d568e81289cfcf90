"""Drawn models train as unsharded PyTorch does. SHARDBAG_TEST_MODELS asks for more of them."""

import os
from contextlib import nullcontext

import pytest
import torch
import torch.distributed as dist
from drawn_models import SHARDINGS, Expected, draw_model, draw_samples
from launching import run_ranks
from shardbag.torch import DistributedModelParallel, TableOptions
from torchrec.distributed.comm_ops import set_gradient_division
from torchrec.optim.optimizers import in_backward_optimizer_filter

DENSE_RATE = 0.1


def assert_close(found, expected, what):
    torch.testing.assert_close(
        found.double(), expected, rtol=1e-4, atol=2e-5, msg=lambda text: f"{what}: {text}"
    )


def loss_of(scores):
    return (scores - 1).square().sum() / 4


def run_pass(rng, model, expected):
    """One or two forwards, and one backward. Each rank leaves some towers out of its loss."""
    rank, ranks = dist.get_rank(), dist.get_world_size()
    towers = range(len(expected.towers))
    loss = expected_loss = 0
    for _ in range(rng.randint(1, 2)):
        samples = [draw_samples(rng) for _ in range(ranks)]
        used = [rng.sample(towers, rng.randint(1, len(towers))) for _ in range(ranks)]
        scores = model(samples[rank])
        loss += sum(loss_of(scores[tower]) for tower in used[rank])
        for tower in towers:
            assert_close(scores[tower], expected.scores(tower, samples[rank]), f"tower {tower}")
            for own, own_towers in zip(samples, used, strict=True):
                if tower in own_towers:
                    expected_loss += loss_of(expected.scores(tower, own)) / ranks
                if any(tower in each for each in used):
                    expected.reach(tower, own)
    loss.backward()
    expected_loss.backward()


def assert_same_weights(model, expected):
    for name, tensor in model.state_dict().items():
        if hasattr(tensor, "local_shards"):
            for shard in tensor.local_shards():
                (row, column), (rows, columns) = shard.metadata.shard_offsets, shard.tensor.shape
                part = expected.weights[name][row : row + rows, column : column + columns]
                assert_close(shard.tensor, part, name)
        else:
            assert_close(tensor, expected.weights[name], name)


def check_model(seed):
    rng, model = draw_model(seed)
    expected = Expected(model)
    if dist.get_rank() > 0:
        for parameter in model.parameters():
            parameter.detach().add_(1)  # rank 0's weights count
    names = sorted({table.name for table in expected.tables.values()})
    options = {name: TableOptions(sharding=rng.choice(SHARDINGS)) for name in names}
    model = DistributedModelParallel(model, table_options=options, timeout=60)
    dense = dict(in_backward_optimizer_filter(model.named_parameters()))
    assert dense.keys() == expected.weights.keys() - expected.tables.keys()
    optimizer = torch.optim.SGD(dense.values(), lr=DENSE_RATE)
    factors = [rng.choice([1, 0.5, 0.1]) for _ in range(4)]
    schedule = torch.optim.lr_scheduler.LambdaLR(model.fused_optimizer, factors.__getitem__)
    divides = rng.random() < 0.8
    set_gradient_division(divides)
    for factor in factors[:-1]:
        optimizer.zero_grad()
        for accumulates in [*[True] * rng.choice([0, 0, 1, 2]), False]:
            with model.no_sync() if accumulates else nullcontext():
                run_pass(rng, model, expected)
        optimizer.step()
        model.fused_optimizer.step()
        schedule.step()
        expected.step(DENSE_RATE, factor, 1 if divides else dist.get_world_size())
        assert_same_weights(model, expected)


def check_models(seeds):
    for seed in seeds:
        try:
            check_model(seed)
        except Exception as fault:
            raise AssertionError(f"the model of seed {seed}") from fault


@pytest.mark.parametrize(
    ("launcher", "ranks", "models"),
    [
        ("fork", 1, 12),
        ("fork", 2, 6),
        ("fork", 3, 3),
        ("fork", 4, 2),
        ("fork", 7, 1),
        ("torchrun", 2, 4),
        ("mpirun", 2, 4),
    ],
)
def test_drawn_models_train_as_unsharded_pytorch_does(launcher, ranks, models):
    first = 1000 * ranks + 100 * len(launcher)
    seeds = range(first, first + int(os.environ.get("SHARDBAG_TEST_MODELS", models)))
    run_ranks(check_models, ranks, launcher, (seeds,), timeout=120 + 5 * len(seeds))
