"""One small model whose gradients can be worked out by hand, for tests of unusual programs."""

import torch
import torch.distributed as dist
import torchrec
from shardbag.torch import DistributedModelParallel
from torch import nn
from torch.distributed.optim import _apply_optimizer_in_backward

ROWS, DIM = 8, 4
START = torch.arange(ROWS * DIM).view(ROWS, DIM) / 8


def config(name="t", feature="f", rows=ROWS, dim=DIM, **options):
    return torchrec.EmbeddingBagConfig(rows, dim, name, feature_names=[feature], **options)


def bags(optimizer=torch.optim.SGD, is_weighted=False, **options):
    """A collection whose one table starts as START. A rate of 1 makes a step its gradient."""
    collection = torchrec.EmbeddingBagCollection([config()], is_weighted)
    collection.embedding_bags["t"].weight.detach().copy_(START)
    if optimizer:
        _apply_optimizer_in_backward(optimizer, collection.parameters(), {"lr": 1} | options)
    return collection


class Scorer(nn.Module):
    """The sum of a batch's vectors times `gain`, which starts as 1."""

    def __init__(self, collection=None):
        super().__init__()
        self.bags = collection or bags()
        self.gain = nn.Parameter(torch.ones(()))

    def forward(self, features):
        return self.bags(features).values().sum() * self.gain


def shard(model=None, **arguments):
    return DistributedModelParallel(model or Scorer(), timeout=60, **arguments)


def batch(*ids, weights=None, key="f"):
    """A sample for each id."""
    lengths = torch.ones(len(ids), dtype=torch.int64)
    return torchrec.KeyedJaggedTensor([key], torch.tensor(ids, dtype=torch.int64), weights, lengths)


@torch.no_grad()
def rows_of(collection, rows=ROWS):
    return collection(batch(*range(rows), weights=torch.ones(rows))).values()


def assert_steps(collection, steps):
    """Every element of row r has fallen by steps[r] since START, and no other row has moved."""
    expected = START.clone()
    for row, step in steps.items():
        expected[row] -= step
    torch.testing.assert_close(rows_of(collection), expected)


def run_cases(cases):
    """Many cases share a launch. Each gets its rank and the number of ranks."""
    for case in cases:
        case(dist.get_rank(), dist.get_world_size())
