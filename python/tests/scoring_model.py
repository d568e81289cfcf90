"""A model with every kind of collection, and batches for it, for the tests of PyTorch's tools."""

import copy
from dataclasses import dataclass

import torch
import torch.distributed as dist
from shardbag.torch import DistributedModelParallel
from torch import nn
from torchrec import (
    EmbeddingBagCollection,
    EmbeddingBagConfig,
    EmbeddingCollection,
    EmbeddingConfig,
    KeyedJaggedTensor,
    PoolingType,
)
from torchrec.modules.feature_processor_ import PositionWeightedModule
from torchrec.modules.fp_embedding_modules import FeatureProcessedEmbeddingBagCollection
from torchrec.optim.apply_optimizer_in_backward import apply_optimizer_in_backward

KEYS = ["f", "g"]
ROWS = 20
RATE = 0.05
KINDS = ("pooled", "weighted", "positions", "unpooled")


def collection_of(kind, dim=4):
    def bags(name, features, **options):
        return EmbeddingBagConfig(ROWS, dim, name, feature_names=features, **options)

    if kind == "pooled":
        mean = bags("mean", ["f"], pooling=PoolingType.MEAN)
        return EmbeddingBagCollection([bags("sum", ["g", "f"]), mean])
    if kind == "unpooled":
        table = EmbeddingConfig(ROWS, dim, kind, feature_names=["g"])
        return EmbeddingCollection([table], need_indices=True)
    weighted = EmbeddingBagCollection([bags(kind, ["f"])], is_weighted=True)
    if kind == "weighted":
        return weighted
    positions = PositionWeightedModule(4)
    nn.init.uniform_(positions.position_weight)
    return FeatureProcessedEmbeddingBagCollection(weighted, {"f": positions})


def sum_of_bags(values, lengths):
    samples = torch.repeat_interleave(lengths, output_size=values.size(0))
    return values.new_zeros(lengths.size(0)).index_add(0, samples, values)


torch.fx.wrap("sum_of_bags")  # a pipeline traces the model


class Scores(nn.Module):
    """Gives each sample a score, to which each of its collections adds."""

    def __init__(self, kinds=KINDS, dim=4):
        super().__init__()
        self.sparse = nn.ModuleDict({kind: collection_of(kind, dim) for kind in kinds})
        self.dense = nn.ModuleDict(
            {kind: nn.Linear(3 * dim if kind == "pooled" else dim, 1) for kind in kinds}
        )

    def part(self, kind, features):
        found = self.sparse[kind](features)
        if kind != "unpooled":
            return self.dense[kind](found.values())[:, 0].sin()
        bags = found["g"]
        by_id = (self.dense[kind](bags.values())[:, 0] + bags.weights()).sin()
        return sum_of_bags(by_id, bags.lengths())

    def forward(self, features):
        return sum(self.part(kind, features) for kind in self.sparse)


def batch_of(seed, samples, variable=False):
    """Returns a batch, and the plain one with the same samples."""
    random = torch.Generator().manual_seed(seed)

    def draw(limit, count):
        return torch.randint(limit, (count,), generator=random, device="cpu")

    def joined(bags, **options):
        ids = torch.cat([draw(1, 0), *bags])
        lengths = torch.tensor([len(bag) for bag in bags], dtype=torch.int64, device="cpu")
        return KeyedJaggedTensor(KEYS, ids, (ids % 7 + 1).float() / 4, lengths, **options)

    strides = [samples // 2 + 1 + int(draw(3, 1)) for _ in KEYS]
    distinct = [[draw(ROWS, length) for length in draw(5, stride)] for stride in strides]
    inverse = torch.stack([draw(stride, samples) for stride in strides])
    expanded = [bags[i] for bags, row in zip(distinct, inverse, strict=True) for i in row]
    if not variable:
        return joined(expanded), joined(expanded)
    shape = {"stride_per_key_per_rank": [[s] for s in strides], "inverse_indices": (KEYS, inverse)}
    return joined([bag for bags in distinct for bag in bags], **shape), joined(expanded)


@dataclass
class Pair:
    """A sharded model, and an unsharded one that takes all ranks' steps by plain autograd."""

    sharded: DistributedModelParallel
    plain: nn.Module

    @staticmethod
    def of(build=Scores, wrap=lambda model: model, **options):
        torch.manual_seed(0)
        plain = build()
        model = copy.deepcopy(plain)
        apply_optimizer_in_backward(torch.optim.SGD, model.parameters(), {"lr": RATE})
        return Pair(DistributedModelParallel(wrap(model), **options), plain)

    def step_plain(self, batches):
        """One step on the sum of the batches' losses, divided by the number of ranks."""
        self.plain.zero_grad()
        loss = sum(loss_of(self.plain(batch)) for batch in batches if batch.stride())
        (loss / dist.get_world_size()).backward()
        with torch.no_grad():
            for parameter in self.plain.parameters():
                if parameter.grad is not None:
                    parameter -= RATE * parameter.grad

    def train(self, forward, samples_by_step, variable=False):
        """`samples_by_step` has the size of each rank's batch."""
        for step, sizes in enumerate(samples_by_step):
            batches = [batch_of(10 * step + rank, n, variable) for rank, n in enumerate(sizes)]
            loss_of(forward(batches[dist.get_rank()][0])).backward()
            self.step_plain([plain for _, plain in batches])
        self.check(lambda batch: self.sharded(batch.to(self.sharded.device)))

    @torch.no_grad()
    def check(self, forward):
        """Both give the same scores, on a batch that reads nearly every row."""
        batch = batch_of(999, 30)[0]
        torch.testing.assert_close(forward(batch).cpu(), self.plain(batch), atol=2e-5, rtol=0)


def loss_of(scores):
    return (scores.float() - 1).square().sum() / 8
