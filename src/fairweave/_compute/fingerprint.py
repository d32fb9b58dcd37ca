"""A digest of all that is compiled into a kernel, so that a cached one is never stale.

numba notices changes to the kernel's own file only. But it also compiles in the steps that the
kernel calls, the values of constants and the order of named tuples' fields, from any file.
"""

import hashlib
import inspect
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types


class Fingerprint:
    """Follows the names that a kernel uses, through all of our code that it reaches."""

    def __init__(self, kernel: Any, argument_types: tuple[Any, ...]) -> None:
        self._packages = {"fairweave", _package_of(kernel.__module__)}
        self._functions: set[FunctionType] = set()
        self._facts: list[object] = []
        self._add_function(kernel)
        for argument_type in argument_types:
            self._add_type(argument_type)

    @property
    def modules(self) -> set[str]:
        """The names of the modules whose code is part of the kernel."""
        return {function.__module__ for function in self._functions}

    def digest(self, *more_facts: object) -> str:
        """Return 16 hexadecimal digits."""
        digest = hashlib.sha256(repr((self._facts, more_facts)).encode())
        # Whole files count, for what no name leads to: decorators, operators, numba's types.
        for path in sorted({function.__code__.co_filename for function in self._functions}):
            digest.update(Path(path).read_bytes())
        return digest.hexdigest()[:16]

    def _is_ours(self, module: str | None) -> bool:
        return _package_of(module) in self._packages

    def _add_function(self, function: FunctionType) -> None:
        if function in self._functions or not self._is_ours(function.__module__):
            return
        self._functions.add(function)
        names = list(dict.fromkeys(self._add_code(function.__code__)))
        for value in _look_up(names, function.__globals__):
            if isinstance(value, ModuleType) and self._is_ours(value.__name__):
                self._add_value(tuple(_look_up(names, vars(value))))
            else:
                self._add_value(value)
        self._add_value(function.__defaults__)
        self._add_value(tuple(cell.cell_contents for cell in function.__closure__ or ()))

    def _add_code(self, code: CodeType) -> list[str]:
        """Add code as it was imported, for its file may have changed. Return the names it uses."""
        self._facts.append((code.co_code, code.co_names))
        names = list(code.co_names)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                names += self._add_code(constant)
            else:
                self._add_value(constant)
        return names

    def _add_value(self, value: Any) -> None:
        if isinstance(value, bool | int | float | complex | str | bytes | np.generic | None):
            self._facts.append(repr(value))
        elif isinstance(value, np.ndarray):
            self._facts.append(repr((value.dtype, value.shape, value.tobytes())))
        elif isinstance(value, tuple):
            self._add_value(type(value))
            for item in value:
                self._add_value(item)
        elif isinstance(value, type):
            self._facts.append(repr((value, getattr(value, "_fields", None))))
            self._add_value(tuple(getattr(value, "_field_defaults", {}).values()) or None)
        elif isinstance(value, FunctionType):
            self._add_function(value)
            if value in self._functions:
                self._add_overloads(value)
        elif hasattr(value, "__wrapped__"):  # A step, a kernel or an intrinsic.
            options = getattr(value, "targetoptions", {})
            self._add_value(tuple(options.items()))
            self._add_function(inspect.unwrap(value))

    def _add_overloads(self, function: FunctionType) -> None:
        """Add what ``@overload(function)`` may have put in its place: its file's functions."""
        for other in list(function.__globals__.values()):
            if isinstance(other, FunctionType) and other.__module__ == function.__module__:
                self._add_function(other)

    def _add_type(self, numba_type: Any) -> None:
        self._facts.append(str(numba_type))
        if isinstance(numba_type, types.BaseNamedTuple):
            self._add_value(numba_type.instance_class)
        if isinstance(numba_type, types.BaseTuple):
            for item_type in numba_type.types:
                self._add_type(item_type)


def _look_up(names: list[str], namespace: dict[str, Any]) -> list[Any]:
    return [namespace[name] for name in names if name in namespace]


def _package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]
