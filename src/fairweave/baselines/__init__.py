"""Other people's methods, to compare with."""

from fairweave.baselines._cdc import CDC
from fairweave.baselines._rgc import RGC
from fairweave.baselines._sfc import SFC
from fairweave.baselines._sgl import SGL

__all__ = ["CDC", "RGC", "SFC", "SGL"]
