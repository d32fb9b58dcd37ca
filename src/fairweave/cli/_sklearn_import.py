"""Importing scikit-learn without the libraries that it names but seldom uses.

Its base classes import scipy.stats, scipy.special, pandas and, in version 1.7, scipy.optimize, for
functions that no command calls, and SciPy imports every part of NumPy. Those take longer to load
than a small command takes to run.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_SELDOM_USED = (
    *("numpy.f2py", "numpy.testing", "pandas"),
    *("scipy.optimize", "scipy.special", "scipy.stats"),
)


def with_sklearn(command: Callable[..., None]) -> Callable[..., None]:
    """Import scikit-learn, the quick way, before a command that uses estimators."""

    @wraps(command)
    def run(**values: Any) -> None:
        with deferring(_SELDOM_USED):
            import_module("sklearn.base")
        command(**values)

    return run


@contextmanager
def deferring(names: tuple[str, ...]) -> Iterator[None]:
    """Give whatever imports these modules in the block a stand-in, which loads them on first use.

    importlib's LazyLoader would not do: an `import` statement makes its modules load at once.
    """
    stand_ins = [_StandIn(name) for name in names if name not in sys.modules and find_spec(name)]
    for stand_in in stand_ins:
        sys.modules[stand_in.__name__] = stand_in
        _names_in_parent(stand_in)[stand_in.__name__.rpartition(".")[2]] = stand_in
    try:
        yield
    finally:
        for stand_in in stand_ins:
            _withdraw(stand_in)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        _withdraw(self)
        return getattr(import_module(self.__name__), name)


def _withdraw(stand_in: ModuleType) -> None:
    """Let later imports find the real module."""
    if sys.modules.get(stand_in.__name__) is stand_in:
        del sys.modules[stand_in.__name__]
        _names_in_parent(stand_in).pop(stand_in.__name__.rpartition(".")[2], None)


def _names_in_parent(module: ModuleType) -> dict[str, Any]:
    """Return the namespace of a module's package, where an import also leaves it."""
    parent = module.__name__.rpartition(".")[0]
    return vars(sys.modules[parent]) if parent else {}
