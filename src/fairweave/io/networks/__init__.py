"""Files of networks and of scored pairs, joined by id to a table of nodes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
