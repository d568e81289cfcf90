"""The tables move to a better plan after the first step, and training does not notice."""

import pytest
import torch
import torch.distributed as dist
from launching import run_ranks
from shardbag.torch import DistributedModelParallel
from torch.distributed.optim import _apply_optimizer_in_backward
from torchrec import EmbeddingBagCollection, EmbeddingBagConfig, KeyedJaggedTensor
from torchrec.distributed.train_pipeline import TrainPipelineSparseDist

ROWS, DIM, SAMPLES, STEPS = 30000, 64, 256, 3
BAG_SIZES = {"history": 150, "user": 1, "item": 1, "shop": 1}


def collection_of(*names):
    return EmbeddingBagCollection([EmbeddingBagConfig(ROWS, DIM, name) for name in names])


class Towers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.left = collection_of("history", "user")
        self.right = collection_of("item", "shop")

    def forward(self, batch):
        loss = (self.left(batch).values() + self.right(batch).values()).square().sum()
        return loss, loss.detach()


def batch_of(step, rank):
    lengths = torch.tensor(list(BAG_SIZES.values())).repeat_interleave(SAMPLES)
    generator = torch.Generator().manual_seed(100 * step + rank)
    values = torch.randint(ROWS, (int(lengths.sum()),), generator=generator)
    return KeyedJaggedTensor(list(BAG_SIZES), values, lengths=lengths)


def new_model():
    torch.manual_seed(0)
    return Towers()


def expected_losses(ranks):
    model = new_model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    losses = []
    for step in range(STEPS):
        losses.append(torch.stack([model(batch_of(step, rank))[0] for rank in range(ranks)]))
        optimizer.zero_grad()
        losses[-1].mean().backward()
        optimizer.step()
    return torch.stack(losses).detach()


def history_shape(model):
    return tuple(model.module.left.embedding_bags["history"].weight.shape)


def with_optimizer(model):
    _apply_optimizer_in_backward(torch.optim.SGD, model.parameters(), {"lr": 0.01})
    return model


def train():
    """Returns the losses, and whether this rank's part of the busy table has changed its shape."""
    model = DistributedModelParallel(with_optimizer(new_model()))
    shape, held = history_shape(model), model.state_dict()
    pipeline = TrainPipelineSparseDist(model, model.fused_optimizer, torch.device("cpu"))
    batches = iter([batch_of(step, dist.get_rank()) for step in range(STEPS)])
    losses = torch.stack([pipeline.progress(batches) for _ in range(STEPS)])
    for key, table in model.state_dict().items():
        assert held[key].metadata() == table.metadata()
        assert torch.equal(held[key].local_tensor(), table.local_tensor())
    return losses, history_shape(model) != shape


@pytest.mark.parametrize("ranks", [2, 4])
def test_a_busy_table_is_spread_out_and_the_losses_stay_right(ranks):
    losses, have_moved = zip(*run_ranks(train, ranks), strict=True)
    assert any(have_moved)
    # A backward in this process would fix autograd's devices for the ranks of later tests.
    (expected,) = run_ranks(expected_losses, 1, args=(ranks,))
    torch.testing.assert_close(torch.stack(losses, 1), expected, rtol=1e-4, atol=0)


def hold_a_view():
    model = DistributedModelParallel(with_optimizer(new_model()))
    views = [table.local_tensor() for table in model.state_dict().values()]
    model(batch_of(0, dist.get_rank()))[0].backward()
    for view, weight in zip(views, model.parameters(), strict=True):
        assert view.shape == weight.shape
        assert torch.equal(view, weight)


def test_tables_stay_where_a_script_still_views_them():
    run_ranks(hold_a_view, 2)
