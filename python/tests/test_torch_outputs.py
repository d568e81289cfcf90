"""Large outputs share their memory over time, and never while they are in use."""

import pytest
import torch
from launching import run_ranks
from shardbag.torch import DistributedModelParallel
from torch.distributed.optim import _apply_optimizer_in_backward
from torchrec import EmbeddingBagCollection, EmbeddingBagConfig, KeyedJaggedTensor

ROWS, DIM, SAMPLES = 10, 128, 4096


def look_up(backend):
    tables = EmbeddingBagCollection([EmbeddingBagConfig(ROWS, DIM, "item")])
    weights = tables.embedding_bags["item"].weight.detach().clone()
    _apply_optimizer_in_backward(torch.optim.SGD, tables.parameters(), {"lr": 0})
    model = DistributedModelParallel(tables)
    model = torch.compile(model, backend=backend, fullgraph=True) if backend else model

    def pooled(row):
        ids = torch.full((SAMPLES,), row)
        return model(KeyedJaggedTensor(["item"], ids, lengths=torch.ones_like(ids))).values()

    addresses = {pooled(row).data_ptr() for row in range(3)}
    assert len(addresses) == 1
    pooled(2).mul_(2).sum().backward()
    held = [pooled(row).detach()[-1].numpy() for row in range(ROWS)]
    assert torch.equal(torch.stack([torch.from_numpy(row) for row in held]), weights)


@pytest.mark.parametrize("backend", [None, "aot_eager"])
def test_an_output_is_reused_only_once_nothing_views_it(backend):
    run_ranks(look_up, 1, args=(backend,))
