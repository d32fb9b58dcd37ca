"""Tables from files and data frames, whole or in chunks, and the images and vectors beside them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
