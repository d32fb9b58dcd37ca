"""Measure and remove group bias in graphs.

The public names are in __init__.pyi. Each loads on first use, so a job imports only what it needs.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
