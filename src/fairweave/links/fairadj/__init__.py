"""The variational graph autoencoder and FairAdj. No other part of `links` imports torch."""

import os

# Huge pages for large tensors save a fifth of the time on a million nodes.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError("FairAdj needs PyTorch: pip install 'fairweave[gnn]'.") from error

from fairweave.links.fairadj._estimator import FAIRADJ_RULES, FairAdj
from fairweave.links.fairadj._loss import Reconstruction, kl_divergence
from fairweave.links.fairadj._model import VGAE, Features
from fairweave.links.fairadj._sparse import SparseMatrix
from fairweave.links.fairadj._training import Trainer, find_device, torch_threads

__all__ = [
    "FAIRADJ_RULES",
    "VGAE",
    "FairAdj",
    "Features",
    "Reconstruction",
    "SparseMatrix",
    "Trainer",
    "find_device",
    "kl_divergence",
    "torch_threads",
]
