"""How a class declares what a model file holds of it: `SavedState`, and the types of its fields.

Each field writes a value as JSON and arrays, and checks it on reading. Kernels trust their
arrays, so every type, shape and index is checked here first.

The names in a declaration are the file format, which docs/models.md describes. Saved files must
keep opening, so never rename or remove a field, and make a new one `Nullable`.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from fairweave._inputs.options import plain_option

# A length, or a name such as "nodes" that stands for one positive length throughout a model.
Size = int | str


class InvalidState(ValueError):
    """A value cannot be saved, or a saved value does not fit its declaration."""


def require(condition: Any, path: str) -> None:
    """Raise `InvalidState` for the value at `path`, unless the `condition` is true."""
    if not condition:
        raise InvalidState(f"{path} does not fit the rest of the model")


@dataclass
class Context:
    """What the fields of one model share while it is written or read.

    Attributes
    ----------
    arrays : dict of ndarray
        All the arrays of the file, by path.
    model_field : Field
        Writes and reads a whole model, for `NestedModel`.
    sizes : dict of int
        The named sizes that have been read so far.
    """

    arrays: dict[str, np.ndarray]
    model_field: "Field"
    sizes: dict[str, int] = field(default_factory=dict)

    def check_shape(self, found: Any, expected: tuple[Size | None, ...], path: str) -> None:
        """Require the `expected` shape. None allows any length, and a new name takes the length."""
        require(len(found) == len(expected), path)
        for length, size in zip(found, expected, strict=True):
            if isinstance(size, str):
                require(type(length) is int and length > 0, path)
                size = self.sizes.setdefault(size, length)
            require(size in (None, length), path)


class Field(Protocol):
    """The type of one saved value. `path` is its dotted place, as in "model.assigner.costs"."""

    def write(self, value: Any, context: Context, path: str) -> Any:
        """Return JSON data for `value`, and add its arrays to the context."""

    def read(self, stored: Any, context: Context, path: str) -> Any:
        """Return the value for which `write` returned `stored`, or raise `InvalidState`."""


@dataclass(frozen=True)
class SavedState:
    """What a file holds of a fitted estimator, besides the options of its constructor.

    A class assigns one to its attribute ``_saved_state``.

    Attributes
    ----------
    fields : dict of Field
        In the order of reading. The field "coef" is the attribute ``coef_``.
    is_valid : callable, optional
        Given a loaded model, whether its parts fit together in ways that fields cannot check.
    refusal : callable, optional
        Given a fitted model, why it cannot be saved, or None if it can.
    held_at : dict of str
        For each field that is no attribute of the model itself, where to find its value, as in
        ``{"coef": "scorer_.coef"}``.
    restore : callable, optional
        Given a model whose other fields are loaded, and the values of the `held_at` fields by
        keyword, it builds the objects that hold them.
    unset_if_null : tuple of str
        The fields for which null means that the model has no such attribute, rather than None.
    allows_node_ids : bool
        Whether a bundle may hold node ids beside it: as many as the size "nodes", if it has one.
    unsaved_options : tuple of str
        Options that only training needs and that are no plain data. They are saved as None.
    """

    fields: Mapping[str, Field]
    _: KW_ONLY
    is_valid: Callable[[Any], Any] | None = None
    refusal: Callable[[Any], str | None] | None = None
    held_at: Mapping[str, str] = field(default_factory=dict)
    restore: Callable[..., None] | None = None
    unset_if_null: tuple[str, ...] = ("feature_names_in",)
    allows_node_ids: bool = False
    unsaved_options: tuple[str, ...] = ()

    def write(self, model: Any, context: Context, path: str) -> dict[str, Any]:
        """Return JSON data for the fitted state of `model`, and add its arrays to the context."""
        if self.refusal and (reason := self.refusal(model)):
            raise InvalidState(reason)
        return {
            name: kind.write(self._value_of(model, name), context, f"{path}.{name}")
            for name, kind in self.fields.items()
        }

    def read_into(self, model: Any, stored: Any, context: Context, path: str) -> None:
        """Give an unfitted `model` the state for which `write` returned `stored`."""
        held_elsewhere = {}
        for name, kind in self.fields.items():
            value = kind.read(stored.get(name), context, f"{path}.{name}")
            if name in self.held_at:
                held_elsewhere[name] = value
            elif value is not None or name not in self.unset_if_null:
                setattr(model, f"{name}_", value)
        if self.restore:
            self.restore(model, **held_elsewhere)
        if self.is_valid:
            require(self.is_valid(model), f"a part of {path}")

    def _value_of(self, model: Any, name: str) -> Any:
        if name in self.held_at:
            return attrgetter(self.held_at[name])(model)
        return getattr(model, f"{name}_", None)


class Json:
    """JSON data of one of the given types. With `size`, a count that gives that name its length."""

    def __init__(self, *types: type, size: str | None = None) -> None:
        self.types = types
        self.size = size

    def write(self, value: Any, context: Context, path: str) -> Any:
        return to_json_data(value, path)

    def read(self, stored: Any, context: Context, path: str) -> Any:
        require(type(stored) in self.types, path)
        if self.size:
            context.check_shape([stored], (self.size,), path)
        return stored


def to_json_data(value: Any, path: str) -> Any:
    """Return `value` as plain lists, dicts, text and finite numbers, or raise `InvalidState`."""
    try:
        return json.loads(
            json.dumps(plain_option(value), default=_json_equivalent, allow_nan=False)
        )
    except (TypeError, ValueError) as error:
        raise InvalidState(f"{path} is not plain JSON data ({error})") from error


def _json_equivalent(value: Any) -> Any:
    """Return what is saved for a value of a type that JSON lacks."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, np.generic):
        return plain_option(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Mapping):
        return plain_option(value)
    if isinstance(value, bytes):
        raise TypeError("it holds bytes")
    return list(value)


@dataclass
class ListOf:
    """A list of `size` values of one type. `make` turns the list into the loaded value."""

    item: Field
    size: Size | None = None
    make: Callable[[list], Any] = tuple

    def write(self, value: Any, context: Context, path: str) -> Any:
        return [self.item.write(item, context, f"{path}.{i}") for i, item in enumerate(value)]

    def read(self, stored: Any, context: Context, path: str) -> Any:
        require(isinstance(stored, list), path)
        context.check_shape([len(stored)], (self.size,), path)
        items = [self.item.read(item, context, f"{path}.{i}") for i, item in enumerate(stored)]
        return self.make(items)


@dataclass
class Nullable:
    """A value or None. A file that lacks the field gives None."""

    item: Field

    def write(self, value: Any, context: Context, path: str) -> Any:
        return None if value is None else self.item.write(value, context, path)

    def read(self, stored: Any, context: Context, path: str) -> Any:
        return None if stored is None else self.item.read(stored, context, path)


class Record:
    """An object with named fields, which ``make(**fields)`` builds again.

    With `make` None, the value is a plain tuple in the order of the fields.
    """

    def __init__(self, make: Callable[..., Any] | None, /, **fields: Field) -> None:
        self.make = make
        self.fields = fields

    def write(self, value: Any, context: Context, path: str) -> Any:
        parts = [getattr(value, name) for name in self.fields] if self.make else value
        return {
            name: kind.write(part, context, f"{path}.{name}")
            for (name, kind), part in zip(self.fields.items(), parts, strict=True)
        }

    def read(self, stored: Any, context: Context, path: str) -> Any:
        require(isinstance(stored, dict), path)
        parts = {
            name: kind.read(stored.get(name), context, f"{path}.{name}")
            for name, kind in self.fields.items()
        }
        return self.make(**parts) if self.make else tuple(parts.values())


class Array:
    """An array of finite numbers. With `below`, of indices from `lowest` up to that named size."""

    def __init__(
        self, dtype: str, *shape: Size | None, below: str | None = None, lowest: int = 0
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self.below = below
        self.lowest = lowest

    def write(self, value: Any, context: Context, path: str) -> Any:
        context.arrays[path] = np.ascontiguousarray(value, self.dtype)
        return path

    def read(self, stored: Any, context: Context, path: str) -> Any:
        require(stored == path and path in context.arrays, path)
        array = context.arrays[path]
        context.check_shape(array.shape, self.shape, path)
        require(array.dtype == self.dtype and np.isfinite(array).all(), path)
        if self.below:
            require(((self.lowest <= array) & (array < context.sizes[self.below])).all(), path)
        return array


class CsrArrays:
    """The tuple (indptr, indices, data) of a CSR matrix. Earlier fields must set both sizes."""

    def __init__(self, dtype: str, n_rows: str, n_columns: str) -> None:
        self.n_rows = n_rows
        self.parts = Record(
            None,
            indptr=Array("int32", None),
            indices=Array("int32", None, below=n_columns),
            data=Array(dtype, None),
        )

    def write(self, value: Any, context: Context, path: str) -> Any:
        return self.parts.write(value, context, path)

    def read(self, stored: Any, context: Context, path: str) -> Any:
        indptr, indices, data = self.parts.read(stored, context, path)
        require(len(indptr) == context.sizes[self.n_rows] + 1, path)
        require(indptr[0] == 0 and (indptr[:-1] <= indptr[1:]).all(), path)
        require(indptr[-1] == len(indices) == len(data), path)
        return indptr, indices, data


class CsrMatrix:
    """A CSR array of float64. With `or_dense`, a dense array is saved and loaded as one."""

    def __init__(self, n_rows: str, n_columns: str, *, or_dense: bool = False) -> None:
        self.shape = (n_rows, n_columns)
        self.or_dense = or_dense
        self.csr = CsrArrays("float64", n_rows, n_columns)
        self.dense = Array("float64", n_rows, n_columns)

    def write(self, value: Any, context: Context, path: str) -> Any:
        if not sparse.issparse(value):
            return self.dense.write(value, context, path)
        value = value.tocsr()
        return self.csr.write((value.indptr, value.indices, value.data), context, path)

    def read(self, stored: Any, context: Context, path: str) -> Any:
        if self.or_dense and isinstance(stored, str):
            return self.dense.read(stored, context, path)
        indptr, indices, data = self.csr.read(stored, context, path)
        shape = tuple(context.sizes[size] for size in self.shape)
        return sparse.csr_array((data, indices, indptr), shape)


class LabelList:
    """A list of texts or numbers, too long for the header: its JSON is saved as a byte array."""

    def __init__(self, make: Callable[[list], Any] = list, size: str | None = None) -> None:
        self.make = make
        self.size = size
        self.text = Array("uint8", None)

    def write(self, value: Any, context: Context, path: str) -> Any:
        text = json.dumps(to_json_data(value, path), separators=(",", ":"))
        return self.text.write(np.frombuffer(text.encode(), np.uint8), context, path)

    def read(self, stored: Any, context: Context, path: str) -> Any:
        labels = json.loads(self.text.read(stored, context, path).tobytes())
        require(isinstance(labels, list), path)
        require(set(map(type, labels)) <= {str, int, float, bool}, path)
        context.check_shape([len(labels)], (self.size,), path)
        return self.make(labels)


class NestedModel:
    """Another fitted model, with options, state and named sizes of its own."""

    def write(self, value: Any, context: Context, path: str) -> Any:
        return context.model_field.write(value, context, path)

    def read(self, stored: Any, context: Context, path: str) -> Any:
        return context.model_field.read(stored, context, path)


TEXT = Json(str)
INTEGER = Json(int)
NUMBER = Json(int, float)
BOOLEAN = Json(bool)
OBJECT = Json(dict)

# What scikit-learn records of the columns that it was fitted on. Sets the size "features".
FEATURE_FIELDS: dict[str, Field] = {
    "n_features_in": Json(int, size="features"),
    "feature_names_in": Nullable(ListOf(TEXT, "features", partial(np.array, dtype=object))),
}
