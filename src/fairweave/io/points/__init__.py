"""A table's rows as points, and the schema by which a saved model reads new ones."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
