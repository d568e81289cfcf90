"""A model with every kind of table, and a run that is the same on any number of ranks."""

import torch
import torch.distributed as dist
import torchrec
from shardbag.torch import DistributedModelParallel, TableOptions
from torch.distributed.optim import _apply_optimizer_in_backward
from torchrec import (
    DataType,
    EmbeddingBagCollection,
    EmbeddingBagConfig,
    EmbeddingCollection,
    EmbeddingConfig,
    KeyedJaggedTensor,
)
from torchrec.optim.keyed import CombinedOptimizer, KeyedOptimizerWrapper
from torchrec.optim.optimizers import in_backward_optimizer_filter
from torchrec.optim.warmup import WarmupOptimizer, WarmupPolicy, WarmupStage

OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
    "rowwise": torchrec.optim.RowWiseAdagrad,
    "adam": torch.optim.Adam,
}
SHARDINGS = ("table_wise", "row_wise", "column_wise", "data_parallel")
# A table's name is its kind and its optimizer, and then the number of its sharding.
PLAIN = [f"plain_{name}_{n}" for i, name in enumerate(OPTIMIZERS) for n in (i % 2, i % 2 + 2)]
UNKEYED = [*PLAIN, "bf16_sgd_1", "bf16_rowwise_2", "frozen_adam_1"]
EVERY = [*UNKEYED, "keyed_adam_1", "keyed_rowwise_2"]
FEW = ["plain_rowwise_2", "plain_adam_1", "plain_adagrad_3", "keyed_rowwise_2"]
ROWS, CAPACITY, DIM, SAMPLES = 10, 3072, 8, 10


def rank_and_size():
    return (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)


class Model(torch.nn.Module):
    def __init__(self, names, seed):
        super().__init__()
        torch.manual_seed(seed)
        self.bags = EmbeddingBagCollection([config_of(name) for name in names])
        self.sequences = EmbeddingCollection(
            [EmbeddingConfig(ROWS, DIM, "row", feature_names=["id"])]
        )
        self.top = torch.nn.Linear(DIM * len(names), 1)
        for name, table in self.bags.embedding_bags.items():
            kind, optimizer, _ = name.split("_")
            settings = {"lr": 0 if kind == "still" else 0.05}
            settings |= {} if optimizer == "sgd" else {"eps": 1e-3}
            _apply_optimizer_in_backward(OPTIMIZERS[optimizer], [table.weight], settings)
            table.weight.requires_grad_(kind != "frozen")
        _apply_optimizer_in_backward(
            torch.optim.Adagrad, self.sequences.parameters(), {"lr": 0.05, "eps": 1e-3}
        )

    def forward(self, batch):
        """The ranks' mean of this is the same however the samples are shared out."""
        pooled = self.bags(batch).to_dict()  # TorchRec's order of columns follows its plan
        scores = self.top(torch.cat([pooled[name] for name in sorted(pooled)], 1))
        loss = (scores - 1).square().sum() + self.sequences(batch)["id"].values().sin().sum()
        return loss * rank_and_size()[1] / SAMPLES


def config_of(name):
    is_keyed = name.startswith("keyed")
    return EmbeddingBagConfig(
        CAPACITY if is_keyed else ROWS,
        DIM,
        name,
        DataType.BF16 if name.startswith("bf16") else DataType.FP32,
        feature_names=["key" if is_keyed else "id"],
    )


def options_of(name, shift):
    place = int(name.split("_")[2]) + shift
    if name.startswith("keyed"):
        return TableOptions(keyed=True, min_count=2, evict_after=3, sharding=SHARDINGS[place % 3])
    return TableOptions(sharding=SHARDINGS[place % 4])


def batch_of(step):
    """This rank's share of a step's samples."""
    rank, size = rank_and_size()
    generator = torch.Generator().manual_seed(step)
    ids = torch.randint(ROWS, (SAMPLES, 2), generator=generator)[rank::size].flatten()
    keys = torch.randint(40, (SAMPLES, 2), generator=generator)[rank::size].flatten() << 40
    return KeyedJaggedTensor(["id", "key"], torch.cat([ids, keys]), lengths=torch.full_like(ids, 2))


class Run:
    """A sharded model with a warm-up of its tables, and Adam for the rest."""

    def __init__(self, names, seed=0, shift=0):
        options = {name: options_of(name, shift) for name in names}
        self.model = DistributedModelParallel(Model(names, seed), table_options=options)
        dense = dict(in_backward_optimizer_filter(self.model.named_parameters()))
        warmup = [WarmupStage(WarmupPolicy.LINEAR, max_iters=20, value=0.2)]
        self.optimizer = CombinedOptimizer(
            [
                WarmupOptimizer(self.model.fused_optimizer, warmup, lr=0.05),
                KeyedOptimizerWrapper(dense, lambda own: torch.optim.Adam(own, 0.01, eps=1e-3)),
            ]
        )
        self.optimizer.init_state()

    def train(self, steps):
        for step in steps:
            self.optimizer.zero_grad()
            self.model(batch_of(step)).backward()
            self.optimizer.step()
        return self

    def state(self):
        return {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}

    def weights(self):
        return self.model.gather_state_dict(None)


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
