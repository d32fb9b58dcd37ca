"""The forms that a stored value can take. Each writes itself, and checks itself when read.

Kernels trust their arrays, so every type, shape and index is checked here first.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from scipy import sparse

Size = int | str  # A name stands for one positive number throughout a model.


class Unsound(ValueError):
    """A value does not fit the layout."""


def require(holds: Any, at: str) -> None:
    """Raise `Unsound` for the value named `at`, unless a condition on it `holds`."""
    if not holds:
        raise Unsound(f"{at} does not fit the rest of the model")


@dataclass
class Store:
    """A file's arrays, and the named sizes seen so far in one model."""

    arrays: dict[str, np.ndarray]
    sizes: dict[str, int] = field(default_factory=dict)

    def match(self, found: Any, shape: tuple[Size | None, ...], at: str) -> None:
        """Check a shape. None allows any length."""
        require(len(found) == len(shape), at)
        for length, size in zip(found, shape, strict=True):
            if isinstance(size, str):
                require(type(length) is int and length > 0, at)
                size = self.sizes.setdefault(size, length)
            require(size in (None, length), at)


class Field(Protocol):
    """`at` is a value's dotted place in the document, and the name of its array."""

    def write(self, value: Any, store: Store, at: str) -> Any: ...

    def read(self, stored: Any, store: Store, at: str) -> Any: ...


class Value:
    """JSON data of one of the given types. With `size`, a count that arrays must agree with."""

    def __init__(self, *types: type, size: str | None = None) -> None:
        self.types, self.size = types, size

    def write(self, value: Any, store: Store, at: str) -> Any:
        try:
            return json.loads(json.dumps(value, default=_plain, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise Unsound(f"{at} is not plain JSON data ({error})") from error

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(type(stored) in self.types, at)
        if self.size:
            store.match([stored], (self.size,), at)
        return stored


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        raise TypeError("it holds bytes")
    return list(value)


@dataclass
class Each:
    """A list of values of one form."""

    item: Field
    size: Size | None = None
    make: Callable[[list], Any] = tuple

    def write(self, value: Any, store: Store, at: str) -> Any:
        return [self.item.write(item, store, f"{at}.{i}") for i, item in enumerate(value)]

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(isinstance(stored, list), at)
        store.match([len(stored)], (self.size,), at)
        return self.make(
            [self.item.read(item, store, f"{at}.{i}") for i, item in enumerate(stored)]
        )


@dataclass
class Maybe:
    """A value, or null."""

    item: Field

    def write(self, value: Any, store: Store, at: str) -> Any:
        return None if value is None else self.item.write(value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        return None if stored is None else self.item.read(stored, store, at)


class Record:
    """A named tuple or a data class. With `make` None, a plain tuple in the fields' order."""

    def __init__(self, make: Callable[..., Any] | None, /, **fields: Field) -> None:
        self.make, self.fields = make, fields

    def write(self, value: Any, store: Store, at: str) -> Any:
        return {
            name: form.write(getattr(value, name) if self.make else value[i], store, f"{at}.{name}")
            for i, (name, form) in enumerate(self.fields.items())
        }

    def read(self, stored: Any, store: Store, at: str) -> Any:
        parts = {
            name: form.read(stored[name], store, f"{at}.{name}")
            for name, form in self.fields.items()
        }
        return self.make(**parts) if self.make else tuple(parts.values())


class Array:
    """Finite numbers. With `below`, positions from `lowest` up to that named size."""

    def __init__(
        self, dtype: str, *shape: Size | None, below: str | None = None, lowest: int = 0
    ) -> None:
        self.dtype, self.shape, self.below, self.lowest = dtype, shape, below, lowest

    def write(self, value: Any, store: Store, at: str) -> Any:
        store.arrays[at] = np.ascontiguousarray(value, self.dtype)
        return at

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(stored == at and at in store.arrays, at)
        array = store.arrays[at]
        store.match(array.shape, self.shape, at)
        require(array.dtype == self.dtype and np.isfinite(array).all(), at)
        if self.below:
            require(((self.lowest <= array) & (array < store.sizes[self.below])).all(), at)
        return array


class Rows:
    """The indptr, indices and data of a CSR matrix whose sizes are known already."""

    def __init__(self, dtype: str, n_rows: str, n_columns: str) -> None:
        self.shape = n_rows, n_columns
        self.parts = Record(
            None,
            indptr=Array("int32", None),
            indices=Array("int32", None, below=n_columns),
            data=Array(dtype, None),
        )

    def write(self, value: Any, store: Store, at: str) -> Any:
        return self.parts.write(value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        indptr, indices, data = self.parts.read(stored, store, at)
        require(len(indptr) == store.sizes[self.shape[0]] + 1 and indptr[0] == 0, at)
        require((indptr[:-1] <= indptr[1:]).all() and indptr[-1] == len(indices) == len(data), at)
        return indptr, indices, data


class Matrix:
    """A CSR array of float64, or with `or_dense` whichever of the two it is given."""

    def __init__(self, n_rows: str, n_columns: str, *, or_dense: bool = False) -> None:
        self.rows, self.or_dense = Rows("float64", n_rows, n_columns), or_dense
        self.dense = Array("float64", n_rows, n_columns)

    def write(self, value: Any, store: Store, at: str) -> Any:
        if not sparse.issparse(value):
            return self.dense.write(value, store, at)
        value = value.tocsr()
        return self.rows.write((value.indptr, value.indices, value.data), store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        if self.or_dense and isinstance(stored, str):
            return self.dense.read(stored, store, at)
        shape = tuple(store.sizes[size] for size in self.rows.shape)
        return sparse.csr_array(self.rows.read(stored, store, at)[::-1], shape)


class Labels:
    """A list of texts or numbers, of any length: its JSON is kept as an array of bytes."""

    def __init__(self, make: Callable[[list], Any] = list, size: str | None = None) -> None:
        self.make, self.size, self.text = make, size, Array("uint8", None)

    def write(self, value: Any, store: Store, at: str) -> Any:
        text = json.dumps(Value().write(value, store, at), separators=(",", ":"))
        return self.text.write(np.frombuffer(text.encode(), np.uint8), store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        labels = json.loads(self.text.read(stored, store, at).tobytes())
        require(isinstance(labels, list) and set(map(type, labels)) <= {str, int, float, bool}, at)
        store.match([len(labels)], (self.size,), at)
        return self.make(labels)
