"""FairAdj and its variational graph autoencoder.

Names load on first use. All but `FrozenFairAdj` need PyTorch, and no other part of `links` does.
"""

import os

import lazy_loader

# Huge pages for large tensors save a fifth of the time on a million nodes.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
