"""Shards the embedding tables of a TorchRec model. One line of a script changes:

    from shardbag.torch import DistributedModelParallel

TorchRec's own types, models, optimizers and pipelines stay in use.
"""

try:
    import torchrec  # noqa: F401
except (ImportError, OSError) as fault:
    raise ImportError(
        f"shardbag.torch needs PyTorch and TorchRec, which did not load ({fault}). On a machine "
        "with no GPU, install shardbag's extra [torch], and then: pip install --no-deps torchrec"
    ) from fault

from shardbag.torch._export import export
from shardbag.torch._load_planner import TorchRecLoadPlanner
from shardbag.torch._model import DistributedModelParallel
from shardbag.torch._modules import (
    ShardedEmbeddingBagCollection,
    ShardedEmbeddingCollection,
    ShardedFeatureProcessedEmbeddingBagCollection,
)
from shardbag.torch._patches import patch_pytorch
from shardbag.torch._rendezvous import set_rendezvous
from shardbag.torch._stopping import StopSignal
from shardbag.torch._tables import TableOptions

__all__ = [
    "DistributedModelParallel",
    "ShardedEmbeddingBagCollection",
    "ShardedEmbeddingCollection",
    "ShardedFeatureProcessedEmbeddingBagCollection",
    "StopSignal",
    "TableOptions",
    "TorchRecLoadPlanner",
    "export",
]

patch_pytorch()
# So that a script written for torchrun finds its variables under any launcher.
set_rendezvous()
