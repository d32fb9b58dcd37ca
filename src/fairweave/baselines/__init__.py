"""Other people's methods, to compare with."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairweave.baselines._cdc import CDC
from fairweave.baselines._rgc import RGC
from fairweave.baselines._sfc import SFC
from fairweave.baselines._sgl import SGL

if TYPE_CHECKING:
    from fairweave.baselines._neural import VGAE as VGAE
    from fairweave.baselines._neural import AdversarialVGAE as AdversarialVGAE
    from fairweave.baselines._neural import FairDrop as FairDrop
    from fairweave.baselines._node2vec import Fairwalk as Fairwalk
    from fairweave.baselines._node2vec import Node2Vec as Node2Vec

# These need torch or gensim, so they load on first use, and `import *` leaves them out.
_HOMES = {
    **dict.fromkeys(["VGAE", "AdversarialVGAE", "FairDrop"], "_neural"),
    **dict.fromkeys(["Node2Vec", "Fairwalk"], "_node2vec"),
}
__all__ = ["CDC", "RGC", "SFC", "SGL"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairweave.baselines' has no attribute {name!r}")
    return getattr(import_module(f"fairweave.baselines.{_HOMES[name]}"), name)
