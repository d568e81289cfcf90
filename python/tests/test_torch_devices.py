"""The tables stay in host memory and in their own type, wherever the dense model runs."""

from contextlib import contextmanager

import pytest
import stand_in_device
import torch
import torch.distributed as dist
from launching import run_ranks
from scoring_model import RATE, Pair, Scores, batch_of, loss_of
from torchrec.distributed.types import ShardingEnv

# FBGEMM, which computes position weights, has no kernels for a stand-in.
KINDS = ["pooled", "weighted", "unpooled"]


def train_on(device, kinds, **options):
    pair = Pair.of(lambda: Scores(kinds), device=device, **options)
    model = pair.sharded.to(device)
    for name, parameter in model.named_parameters():
        assert parameter.device == (torch.device("cpu") if ".embedding" in name else device), name

    # On the stand-in, `to` makes new parameters, which have no optimizer in the backward pass.
    dense = [parameter for parameter in model.parameters() if parameter.device == device]
    optimizer = torch.optim.SGD(dense, RATE)
    for step in range(2):
        batches = [batch_of(10 * step + rank, 6, True) for rank in range(dist.get_world_size())]
        scores = model(batches[dist.get_rank()][0].to(device))
        assert scores.device == device
        loss_of(scores).backward()
        optimizer.step()
        optimizer.zero_grad()
        pair.step_plain([plain for _, plain in batches])
    pair.check(lambda features: model(features.to(device)))


def train_on_stand_in():
    train_on(stand_in_device.register(), KINDS)


def test_only_vectors_and_their_gradients_cross_to_a_device():
    run_ranks(train_on_stand_in, 1)


def train_on_gpu(backend):
    device = torch.device("cuda", dist.get_rank() % torch.cuda.device_count())
    torch.cuda.set_device(device)
    env = ShardingEnv.from_process_group(dist.new_group(backend=backend))
    train_on(device, [*KINDS, "positions"], env=env)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.device_count(), reason="needs a GPU")
@pytest.mark.parametrize("backend", ["gloo", "nccl"])
def test_a_model_trains_on_gpus(backend):
    ranks = 2 if backend == "gloo" else min(2, torch.cuda.device_count())
    run_ranks(train_on_gpu, ranks, "torchrun", args=(backend,))


def train_under(setting):
    """The setting holds for the forward, the backward and the update."""
    pair = Pair.of(lambda: Scores(KINDS))
    for step in range(2):
        batches = [batch_of(10 * step + rank, 6 * (step >= rank), True) for rank in range(2)]
        with setting():
            loss_of(pair.sharded(batches[dist.get_rank()][0])).backward()
        pair.step_plain([plain for _, plain in batches])
    pair.check(pair.sharded)


@contextmanager
def default_of_float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def train_under_defaults():
    train_under(default_of_float64)
    train_under(lambda: torch.device("meta"))


def test_torchs_default_type_and_device_change_no_result():
    run_ranks(train_under_defaults, 2)


def train_with_autocast():
    pair = Pair.of()
    with torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
        batch = batch_of(0, 5)[0]
        assert pair.sharded.module.sparse["pooled"](batch).values().dtype == torch.float32
        pair.train(pair.sharded, [[5], [7], [6]])


def test_autocast_gives_the_unsharded_models_results():
    run_ranks(train_with_autocast, 1)
