"""A two-tower retrieval model with in-batch negatives, on generated clicks.

One tower turns a user's history into a vector, and the other an item. Training raises the score of
the item that a user clicked above those of the items that the batch's other users clicked.

    python two_tower.py
    torchrun --standalone --nproc-per-node 2 two_tower.py
    mpirun -n 2 python two_tower.py
"""

import torch
import torch.distributed as dist
from shardbag.torch import DistributedModelParallel  # in place of torchrec.distributed's
from torch import Tensor, nn
from torchrec import EmbeddingBagCollection, EmbeddingBagConfig, KeyedJaggedTensor, PoolingType
from torchrec.optim import RowWiseAdagrad
from torchrec.optim.apply_optimizer_in_backward import apply_optimizer_in_backward
from torchrec.optim.optimizers import in_backward_optimizer_filter

ITEMS, GENRES, HISTORY = 2000, 20, 8
DIM, BATCH, STEPS = 32, 256, 150  # BATCH is each rank's
HELD_OUT, TOP = 2000, 20
TEMPERATURE = 0.2


def draw_users(count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Histories, [count, HISTORY], and the next clicks. Four in five are of the user's genre."""
    random = torch.Generator().manual_seed(seed)
    shape = (count, HISTORY + 1)
    own_genre = torch.randint(GENRES, (count, 1), generator=random)
    any_genre = torch.randint(GENRES, shape, generator=random)
    genres = torch.where(torch.rand(shape, generator=random) < 0.8, own_genre, any_genre)
    appeal = 1 / torch.arange(1, ITEMS // GENRES + 1)  # within a genre, by Zipf's law
    places = torch.multinomial(appeal.expand(count, -1), HISTORY + 1, True, generator=random)
    items = places * GENRES + genres
    return items[:, :-1], items[:, -1]


class Tower(nn.Module):
    """Turns each row of item ids into a vector of length 1."""

    def __init__(self, feature: str) -> None:
        super().__init__()
        table = EmbeddingBagConfig(
            ITEMS, DIM, name=feature, feature_names=[feature], pooling=PoolingType.MEAN
        )
        self.feature = feature
        self.tables = EmbeddingBagCollection([table], device=torch.device("meta"))
        self.projection = nn.Linear(DIM, DIM, bias=False)

    def forward(self, ids: Tensor) -> Tensor:
        lengths = torch.full((ids.size(0),), ids.size(1))
        pooled = self.tables(KeyedJaggedTensor([self.feature], ids.flatten(), lengths=lengths))
        return nn.functional.normalize(self.projection(pooled.values()))


class TwoTowers(nn.Module):
    """Scores every history against every item: [histories, items]."""

    def __init__(self) -> None:
        super().__init__()
        self.users, self.items = Tower("history"), Tower("item")

    def forward(self, histories: Tensor, items: Tensor) -> Tensor:
        scores: Tensor = self.users(histories) @ self.items(items.unsqueeze(1)).T
        return scores / TEMPERATURE


def recall(retrieved: Tensor, clicks: Tensor) -> float:
    return (retrieved == clicks.unsqueeze(1)).any(dim=1).float().mean().item()


def main() -> None:
    torch.manual_seed(0)
    towers = TwoTowers()
    for tower in (towers.users, towers.items):
        apply_optimizer_in_backward(RowWiseAdagrad, tower.tables.parameters(), {"lr": 0.02})
    model = DistributedModelParallel(towers)
    dense = [parameter for _, parameter in in_backward_optimizer_filter(model.named_parameters())]
    optimizer = torch.optim.Adam(dense, lr=0.01)
    rank = dist.get_rank() if dist.is_initialized() else 0

    histories, clicks = draw_users(STEPS * BATCH, seed=1 + rank)
    popularity = torch.bincount(clicks, minlength=ITEMS)
    for history, clicked in zip(histories.split(BATCH), clicks.split(BATCH), strict=True):
        # Popular items are negatives more often. Taking off their log count makes up for that.
        logits = model(history, clicked) - popularity[clicked].log()
        loss = nn.functional.cross_entropy(logits, torch.arange(len(clicked)))
        optimizer.zero_grad()
        loss.backward()  # which also updates the tables
        optimizer.step()

    histories, clicks = draw_users(HELD_OUT, seed=0)
    with torch.no_grad():
        scores = model(histories, torch.arange(ITEMS))  # on all ranks: a forward is collective
    if rank == 0:
        print(f"recall@{TOP} of the two towers: {recall(scores.topk(TOP).indices, clicks):.3f}")
        print(f"recall@{TOP} of popularity:     {recall(popularity.topk(TOP).indices, clicks):.3f}")


if __name__ == "__main__":
    main()
