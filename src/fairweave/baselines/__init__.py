"""Other people's methods, to compare with."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach_stub(__name__, __file__)
# The others need torch or gensim, so `import *` leaves them out.
__all__ = ["CDC", "RGC", "SFC", "SGL"]
