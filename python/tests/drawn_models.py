"""Seeded models and batches, and what plain PyTorch makes of them in float64.

The expected values use neither shardbag nor TorchRec: a bag is a list of ids, a table is a tensor,
and each optimizer is its formula.
"""

import random
from dataclasses import dataclass

import torch
import torchrec
from torch import nn
from torch.distributed.optim import _apply_optimizer_in_backward
from torchrec.modules.feature_processor_ import (
    PositionWeightedModule,
    PositionWeightedModuleCollection,
)
from torchrec.modules.fp_embedding_modules import FeatureProcessedEmbeddingBagCollection

FEATURES = {"user": 5, "item": 23, "query": 11, "city": 2}  # and the limits of their ids
LONGEST_BAG = 4
KINDS = ["plain", "weighted", "learned", "positions", "position_collection", "unpooled"]
SHARDINGS = [None, "table_wise", "row_wise", "column_wise", "data_parallel"]
OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
    "rowwise_adagrad": torchrec.optim.RowWiseAdagrad,
    "adam": torch.optim.Adam,
}


@dataclass
class Table:
    name: str
    features: list
    rows: int
    dim: int
    is_mean: bool
    is_frozen: bool
    optimizer: str
    options: dict


def draw_table(rng, name, kind, dim):
    features = rng.sample(list(FEATURES), rng.randint(1, 2))
    optimizer = rng.choice(list(OPTIMIZERS))
    # A large eps keeps rounding in a gradient near zero from deciding the sign of a step.
    options = {"lr": rng.uniform(0.05, 0.3)} | ({} if optimizer == "sgd" else {"eps": 0.01})
    if optimizer == "adam":
        options["betas"] = (0.8, 0.95)
    if optimizer in ("sgd", "adam") and rng.random() < 0.5:
        options["weight_decay"] = 0.1
    rows = max(FEATURES[feature] for feature in features) + rng.randint(0, 3)
    is_mean = kind == "plain" and rng.random() < 0.5
    return Table(name, features, rows, dim, is_mean, rng.random() < 0.15, optimizer, options)


def draw_collections(rng):
    """A list of kinds with their tables. Names of tables and features repeat between them."""
    collections = []
    for kind in rng.choices(KINDS, k=rng.randint(1, 3)):
        names = rng.sample(["a", "b", "c", "d"], rng.randint(1, 3))
        dims = [rng.choice([1, 3, 8, 20]) for _ in names]
        dims = [dims[0]] * len(names) if kind == "unpooled" else dims
        tables = [draw_table(rng, n, kind, dim) for n, dim in zip(names, dims, strict=True)]
        collections.append((kind, tables))
    return collections


def features_of(tables):
    return sorted({feature for table in tables for feature in table.features})


def outputs_of(tables):
    """Each output's name, table and feature."""
    uses = [feature for table in tables for feature in table.features]
    return [
        (feature if uses.count(feature) == 1 else f"{feature}@{table.name}", table, feature)
        for table in tables
        for feature in table.features
    ]


@dataclass
class Samples:
    """For each feature, the distinct bags of (id, weight), and which one each sample has."""

    count: int
    bags: dict
    choices: dict
    is_variable: bool
    dtype: torch.dtype

    def of(self, feature):
        return [self.bags[feature][choice] for choice in self.choices[feature]]

    def keyed_jagged_tensor(self, change_weights=lambda weights: weights):
        keys = list(self.bags)
        by_key = [self.bags[key] if self.is_variable else self.of(key) for key in keys]
        bags = [bag for own in by_key for bag in own]
        variable = {}
        if self.is_variable:
            inverse = torch.tensor([self.choices[key] for key in sorted(keys)], dtype=self.dtype)
            variable["stride_per_key_per_rank"] = [[len(own)] for own in by_key]
            variable["inverse_indices"] = (sorted(keys), inverse)
        return torchrec.KeyedJaggedTensor(
            keys,
            torch.tensor([id_ for bag in bags for id_, _ in bag], dtype=self.dtype),
            change_weights(torch.tensor([weight for bag in bags for _, weight in bag])),
            torch.tensor([len(bag) for bag in bags], dtype=self.dtype),
            **variable,
        )


def draw_samples(rng, counts=(0, 1, 2, 5)):
    count = rng.choice(counts)
    limits = FEATURES | ({"unread": 1000} if rng.random() < 0.5 else {})
    bags, choices = {}, {}
    for key in rng.sample(list(limits), len(limits)):
        lengths = [rng.randint(0, LONGEST_BAG) for _ in range(rng.randint(min(count, 1), count))]
        bags[key] = [
            [(rng.randrange(limits[key]), rng.uniform(-1, 2)) for _ in range(length)]
            for length in lengths
        ]
        choices[key] = [rng.randrange(len(lengths)) for _ in range(count)]
    dtype = rng.choice([torch.int32, torch.int64])
    return Samples(count, bags, choices, rng.random() < 0.5, dtype)


class Tower(nn.Module):
    """One of TorchRec's collections, and a dense layer that makes a score of each sample."""

    def __init__(self, kind, tables):
        super().__init__()
        self.kind, self.tables = kind, tables
        self.sparse = self._collection()
        self.gain = nn.Parameter(torch.tensor(0.7))
        self.head = nn.Linear(sum(table.dim for _, table, _ in outputs_of(tables)), 1)
        for name, parameter in self.sparse.named_parameters():
            nn.init.uniform_(parameter, -1, 1)
            for table in tables:
                if name.endswith(f".{table.name}.weight"):
                    _apply_optimizer_in_backward(
                        OPTIMIZERS[table.optimizer], [parameter], table.options
                    )
                    parameter.requires_grad = not table.is_frozen

    def _collection(self):
        shapes = [(t.rows, t.dim, t.name, torchrec.DataType.FP32, t.features) for t in self.tables]
        if self.kind == "unpooled":
            configs = [torchrec.EmbeddingConfig(*shape) for shape in shapes]
            return torchrec.EmbeddingCollection(configs, need_indices=True)
        configs = [
            torchrec.EmbeddingBagConfig(
                *shape, pooling=torchrec.PoolingType["MEAN" if table.is_mean else "SUM"]
            )
            for shape, table in zip(shapes, self.tables, strict=True)
        ]
        bags = torchrec.EmbeddingBagCollection(configs, is_weighted=self.kind != "plain")
        lengths = dict.fromkeys(features_of(self.tables), LONGEST_BAG)
        if self.kind == "positions":
            modules = {key: PositionWeightedModule(length) for key, length in lengths.items()}
            return FeatureProcessedEmbeddingBagCollection(bags, modules)
        if self.kind == "position_collection":
            processors = PositionWeightedModuleCollection(lengths)
            return FeatureProcessedEmbeddingBagCollection(bags, processors)
        return bags

    def forward(self, samples):
        gain = self.gain if self.kind == "learned" else 1
        found = self.sparse(samples.keyed_jagged_tensor(lambda weights: weights * gain))
        parts = [found[name] for name, _, _ in outputs_of(self.tables)]
        if self.kind == "unpooled":
            parts = [_pool_by_ids(part, samples.count) for part in parts]
        return self.head(torch.cat(parts, 1).tanh())


def _pool_by_ids(jagged, count):
    owners = torch.arange(count).repeat_interleave(jagged.lengths().long())
    terms = (jagged.values() + jagged.weights()[:, None]).sin()
    return torch.zeros(count, terms.size(1)).index_add(0, owners, terms)


class Model(nn.Module):
    def __init__(self, collections):
        super().__init__()
        self.towers = nn.ModuleList(Tower(kind, tables) for kind, tables in collections)

    def forward(self, samples):
        return [tower(samples) for tower in self.towers]


class Expected:
    """The unsharded model. It has a tensor for each parameter of `model`, by the same name."""

    def __init__(self, model):
        self.towers = [(tower.kind, tower.tables) for tower in model.towers]
        self.weights = {
            name: parameter.detach().double().requires_grad_()
            for name, parameter in model.named_parameters()
        }
        self.tables = {
            self._name(index, f".{table.name}.weight"): table
            for index, (_, tables) in enumerate(self.towers)
            for table in tables
        }
        self.means = {name: torch.zeros_like(self.weights[name]) for name in self.tables}
        self.squares = {name: torch.zeros_like(self.weights[name]) for name in self.tables}
        self.reached = {name: set() for name in self.tables}
        self.steps = 0  # for Adam, those in which any lookup had a gradient
        self.has_gradient = False

    def _name(self, index, *endings):
        prefix = f"towers.{index}."
        (name,) = (n for n in self.weights if n.startswith(prefix) and n.endswith(endings))
        return name

    def scores(self, index, samples):
        parts = [
            self._pooled(index, table, feature, samples)
            for _, table, feature in outputs_of(self.towers[index][1])
        ]
        head = [self.weights[f"towers.{index}.head.{name}"] for name in ("weight", "bias")]
        return nn.functional.linear(torch.cat(parts, 1).tanh(), *head)

    def _pooled(self, index, table, feature, samples):
        kind, bags = self.towers[index][0], samples.of(feature)
        entries = [(s, p, *entry) for s, bag in enumerate(bags) for p, entry in enumerate(bag)]
        columns = torch.tensor(entries, dtype=torch.float64).view(-1, 4).T
        (owners, places, ids), factors = columns[:3].long(), columns[3]
        rows = self.weights[self._name(index, f".{table.name}.weight")][ids]
        if kind == "unpooled":
            rows = (rows + ids[:, None]).sin()
        if kind in ("plain", "unpooled"):
            factors = torch.ones_like(factors)
        elif kind == "learned":
            factors = factors * self.weights[f"towers.{index}.gain"]
        elif kind != "weighted":
            endings = f".{feature}.position_weight", f".position_weights.{feature}"
            factors = self.weights[self._name(index, *endings)][places]
        if table.is_mean:
            factors = factors / torch.bincount(owners)[owners]
        return rows.new_zeros(len(bags), table.dim).index_add(0, owners, rows * factors[:, None])

    def reach(self, index, samples):
        """The next step updates the rows that these samples have in a tower."""
        kind, tables = self.towers[index]
        learns_weights = kind in ("learned", "positions", "position_collection")
        self.has_gradient |= learns_weights or not all(table.is_frozen for table in tables)
        for _, table, feature in outputs_of(tables):
            ids = {id_ for bag in samples.of(feature) for id_, _ in bag}
            self.reached[self._name(index, f".{table.name}.weight")] |= ids

    @torch.no_grad()
    def step(self, dense_rate, table_rate_factor, table_gradient_factor):
        self.steps += self.has_gradient
        self.has_gradient = False
        for name, weight in self.weights.items():
            table = self.tables.get(name)
            if table is None and weight.grad is not None:
                weight -= dense_rate * weight.grad
            elif table and not table.is_frozen and self.reached[name]:
                rows = sorted(self.reached[name])
                rate = table.options["lr"] * table_rate_factor
                change = self._change(name, rows, weight.grad[rows] * table_gradient_factor)
                decay = table.options.get("weight_decay", 0)
                weight[rows] -= rate * (change + decay * weight[rows])
            weight.grad = None
        self.reached = {name: set() for name in self.tables}

    def _change(self, name, rows, gradient):
        table, means, squares = self.tables[name], self.means[name], self.squares[name]
        if table.optimizer == "sgd":
            return gradient
        if table.optimizer == "adam":
            first, second = table.options["betas"]
            means[rows] = first * means[rows] + (1 - first) * gradient
            squares[rows] = second * squares[rows] + (1 - second) * gradient**2
            deviation = (squares[rows] / (1 - second**self.steps)).sqrt()
            return means[rows] / (1 - first**self.steps) / (deviation + table.options["eps"])
        is_rowwise = table.optimizer == "rowwise_adagrad"
        squares[rows] += (gradient**2).mean(1, keepdim=True) if is_rowwise else gradient**2
        return gradient / (squares[rows].sqrt() + table.options["eps"])


def draw_model(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    return rng, Model(draw_collections(rng))
