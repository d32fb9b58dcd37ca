"""Model files: save a fitted model, and load it without running any code from the file."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
