"""One reading of ``sensitive_features`` for every entrance."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from numbers import Real
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
import scipy  # It loads scipy.sparse on first use, and most audits do without.

from fairweave._inputs.alignment import align_rows
from fairweave._inputs.group_labels import UNKNOWN as UNKNOWN
from fairweave._inputs.group_labels import (
    check_makes_groups,
    check_not_amounts,
    check_not_probabilities,
    usual_spellings,
)
from fairweave._inputs.probabilities import Probabilities
from fairweave.errors import InputError

_FIRST_ROWS = 1000  # They mostly hold every group, and the others then need no look.

NOT_LABELS = "sensitive_features must hold one label, or one row of labels, per row."
NO_PROBABILITIES = (
    "This needs each row's group. Only the clusterers, the makers of lists and the audits take "
    "probabilities."
)
NO_GROUPS = (
    "sensitive_features is required: pass it by name, as in fit(X, sensitive_features=groups). "
    "Inside a Pipeline or a search, first call sklearn.set_config(enable_metadata_routing=True)."
)


class Attribute(NamedTuple):
    """One sensitive column.

    Attributes
    ----------
    codes : ndarray of int, shape (n_rows,)
        Each row's position in `labels`.
    labels : tuple of str
        The user's own labels, in the order in which they are shown, with "unknown" last.
    name : str or None
        The column's name, if it had one.
    """

    codes: np.ndarray
    labels: tuple[str, ...]
    name: str | None = None

    @classmethod
    def of(cls, codes: np.ndarray, labels: Sequence[str], name: str | None) -> Self:
        """Return the attribute with these labels sorted, and the equal ones merged."""
        distinct = tuple(sorted(set(labels), key=_sort_key))
        position = {label: code for code, label in enumerate(distinct)}
        renumbering = np.array([position[label] for label in labels], dtype=np.int64)
        return cls(_renumbered(codes, renumbering), distinct, name)

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows with each label."""
        return np.bincount(self.codes, minlength=len(self.labels))

    def unified(self, fitted: Collection[str] = ()) -> Self:
        """Return the attribute with one spelling for each group, by `usual_spellings`."""
        if all(label in fitted for label in self.labels):
            return self
        labels = tuple(usual_spellings(self.labels, self.sizes, fitted))
        return self if labels == self.labels else self.of(self.codes, labels, self.name)


@dataclass(frozen=True, eq=False)
class Groups:
    """The group of each row. With several attributes, a group is one of their intersections.

    Attributes
    ----------
    codes : ndarray of int32, shape (n_rows,)
        Each row's group.
    labels : tuple of tuple of str
        For each attribute, its labels.
    label_codes : ndarray of int, shape (n_groups, n_attributes)
        For each group and attribute, the position of the group's label in `labels`.
    columns : tuple of str
        The names of the attributes. Empty if the input had none.
    probabilities : ndarray of shape (n_rows, n_groups) or None
        For groups that are uncertain. There is then one attribute, and `codes` holds each row's
        likeliest group.
    """

    codes: np.ndarray
    labels: tuple[tuple[str, ...], ...]
    label_codes: np.ndarray
    columns: tuple[str, ...] = ()
    probabilities: np.ndarray | None = None

    @classmethod
    def from_probabilities(cls, given: Probabilities) -> Self:
        """Return uncertain groups. Rows without probabilities are certain to be "unknown"."""
        names, values = given.names, given.values
        if (is_empty := ~values.any(axis=1)).any():
            if UNKNOWN not in names:
                names = (*names, UNKNOWN)
                values = np.pad(values, ((0, 0), (0, 1)))
            values = values + np.outer(is_empty, np.array(names) == UNKNOWN)
        codes = values.argmax(axis=1).astype(np.int32)
        return cls(codes, (names,), np.arange(len(names))[:, None], probabilities=values)

    @classmethod
    def from_attributes(cls, attributes: Sequence[Attribute]) -> Self:
        """Return the intersections that hold a row, sorted by each attribute in turn."""
        if len({len(attribute.codes) for attribute in attributes}) != 1:
            raise InputError("sensitive_features needs at least one column, and all of one length.")
        codes, present = _factorize(attributes[0].codes.astype(np.int64, copy=False))
        label_codes = np.array(present, np.int64)[:, None]
        for attribute in attributes[1:]:
            n_labels = len(attribute.labels)
            codes, present = _factorize(codes * n_labels + attribute.codes)
            earlier, own = np.divmod(np.array(present, np.int64), max(n_labels, 1))
            label_codes = np.column_stack([label_codes[earlier], own])
        labels = tuple(attribute.labels for attribute in attributes)
        columns = tuple(attribute.name for attribute in attributes if attribute.name is not None)
        return cls(codes.astype(np.int32), labels, label_codes, columns)

    @classmethod
    def from_group_labels(
        cls, codes: np.ndarray, group_labels: Sequence[Sequence[str]], columns: Sequence[str] = ()
    ) -> Self:
        """Return the groups whose `group_labels` and `codes` these are."""
        by_attribute = [_factorize(list(column)) for column in zip(*group_labels, strict=True)]
        labels = tuple(tuple(distinct) for _, distinct in by_attribute)
        label_codes = np.column_stack([positions for positions, _ in by_attribute])
        return cls(codes, labels, label_codes, tuple(columns))

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def group_labels(self) -> tuple[tuple[str, ...], ...]:
        """For each group, its label in each attribute."""
        by_attribute = (
            np.array(labels, dtype=object)[codes].tolist()
            for labels, codes in zip(self.labels, self.label_codes.T, strict=True)
        )
        return tuple(zip(*by_attribute, strict=True))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """For each group, the name to show. Intersections read "a & b"."""
        return tuple(map(group_name, self.group_labels))

    @cached_property
    def unknown(self) -> np.ndarray:
        """For each group, whether any of its labels is unknown."""
        return np.array([UNKNOWN in labels for labels in self.group_labels], dtype=bool)

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows in each group."""
        return np.bincount(self.codes, minlength=len(self.label_codes))

    @property
    def can_compare(self) -> bool:
        """Whether at least two known groups have a member."""
        return bool(np.count_nonzero(self.sizes[~self.unknown]) >= 2)

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        """Each attribute on its own."""
        names = self.columns or (None,) * len(self.labels)
        return tuple(
            Attribute(codes[self.codes], labels, name)
            for codes, labels, name in zip(self.label_codes.T, self.labels, names, strict=True)
        )

    def by_attribute(self) -> tuple[Self, ...]:
        """Return the groups of each attribute on its own. Several without names get numbers."""
        if len(self.labels) == 1:
            return (self,)
        return tuple(
            self.from_attributes([attribute._replace(name=attribute.name or f"attribute {number}")])
            for number, attribute in enumerate(self.attributes, 1)
        )

    def membership(self) -> "scipy.sparse.csr_array":
        """Return a row of 0s and 1s for each row, with a column for each attribute's labels.

        For uncertain groups, the rows are their probabilities.
        """
        if self.probabilities is not None:
            return scipy.sparse.csr_array(self.probabilities)
        first_columns = np.cumsum([0, *map(len, self.labels)])
        columns = (self.label_codes + first_columns[:-1])[self.codes].ravel()
        row_starts = np.arange(len(self) + 1) * len(self.labels)
        shape = (len(self), first_columns[-1])
        return scipy.sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape)

    def take(self, rows: np.ndarray) -> Self:
        """Return the groups of these rows, under the same names."""
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return replace(self, codes=self.codes[rows], probabilities=probabilities)

    def codes_in(self, names: Sequence[str]) -> np.ndarray:
        """Return each row's position in another list of names, or -1 where it has none."""
        position = {name: code for code, name in enumerate(names)}
        return np.array([position.get(name, -1) for name in self.names], np.int32)[self.codes]


def group_name(labels: Sequence[str]) -> str:
    """Return the name that is shown for the group with these labels."""
    return " & ".join(labels)


def encode_groups(
    sensitive_features: Any, *, n_rows: int | None = None, like: Any = None
) -> Groups:
    """Turn labels of any kind into `Groups`.

    Parameters
    ----------
    sensitive_features : list, array, series, data frame, dict of columns or Groups
        One label per row. Several columns mean their intersections. Labels that differ only in
        case, surrounding spaces or a final stop are one group. None, NaN, masked cells, blank
        text and "?" become "unknown". `check_groups` refuses columns that make no groups.
    n_rows : int, optional
        The number of rows that there must be.
    like : optional
        The data that the labels describe. If both have an index, the groups come in the
        order of its rows: see `align_rows`.

    Examples
    --------
    >>> groups = encode_groups(["b", "a", None, "a"])
    >>> groups.names, groups.codes.tolist()
    (('a', 'b', 'unknown'), [1, 0, 2, 0])
    """
    given = _in_order(sensitive_features, like)
    if isinstance(given, Groups):
        return _with_length(given, n_rows)
    groups = Groups.from_attributes([attribute.unified() for attribute in _attributes(given)])
    check_groups(_with_length(groups, n_rows))
    return groups


def encode_new_groups(
    sensitive_features: Any,
    fitted: Sequence[Sequence[str]] = (),
    *,
    n_rows: int | None = None,
    like: Any = None,
) -> Groups:
    """As `encode_groups`, for the new rows of a model with these `fitted` group labels.

    Labels get the model's spelling. The rows may have any mix of groups, or none that is known.
    """
    given = _in_order(sensitive_features, like)
    attributes = given.attributes if isinstance(given, Groups) else _attributes(given)
    known = [set(labels) for labels in zip(*fitted, strict=True)]
    if len(known) != len(attributes):
        known = [set() for _ in attributes]
    groups = Groups.from_attributes(list(map(Attribute.unified, attributes, known)))
    if set(groups.group_labels).isdisjoint(map(tuple, fitted)):
        check_not_probabilities(groups.group_labels)
        for attribute, labels in zip(attributes, groups.labels, strict=True):
            check_not_amounts(labels, attribute.name)
    return _with_length(groups, n_rows)


def uncertain_groups(
    sensitive_features: Any, *, n_rows: int | None = None, like: Any = None
) -> Groups | None:
    """Return the groups of `Probabilities`, as `encode_groups` would, and None for any labels.

    Only the calls that count expectations ask this first. `encode_groups` refuses probabilities.
    """
    if isinstance(sensitive_features, Groups) and sensitive_features.probabilities is not None:
        return _with_length(sensitive_features, n_rows)
    if not isinstance(sensitive_features, Probabilities):
        return None
    frame = _in_order(sensitive_features.frame, like)
    given = sensitive_features if frame is sensitive_features.frame else Probabilities(frame)
    return _with_length(Groups.from_probabilities(given), n_rows)


def encode_values(values: Any) -> Groups:
    """Return a group for each distinct value, as it is spelled: for cells, classes and clusters.

    Missing values are "unknown". No other rule of `encode_groups` applies.
    """
    return values if isinstance(values, Groups) else Groups.from_attributes(_attributes(values))


def check_groups(groups: Groups) -> None:
    """Refuse probabilities, amounts, and a column that is nearly unique or empty throughout."""
    check_not_probabilities(groups.group_labels)
    names = groups.columns or (None,) * len(groups.labels)
    sizes = groups.sizes
    for labels, codes, name in zip(groups.labels, groups.label_codes.T, names, strict=True):
        counts = np.bincount(codes, sizes, len(labels)).astype(np.int64)
        check_makes_groups(labels, counts, name)


def _in_order(sensitive_features: Any, like: Any) -> Any:
    if sensitive_features is None:
        raise InputError(NO_GROUPS)
    is_groups = isinstance(sensitive_features, Groups)
    if isinstance(sensitive_features, Probabilities) or (
        is_groups and sensitive_features.probabilities is not None
    ):
        raise InputError(NO_PROBABILITIES)
    return align_rows(X=() if like is None else like, sensitive_features=sensitive_features)[1]


def _with_length(groups: Groups, n_rows: int | None) -> Groups:
    if n_rows is not None and len(groups) != n_rows:
        raise InputError(f"sensitive_features has {len(groups):,} rows, but the data {n_rows:,}.")
    return groups


def _attributes(labels: Any) -> list[Attribute]:
    columns, names = _split_columns(labels)
    return [encode_attribute(*column) for column in zip_longest(columns, names)]


def _split_columns(labels: Any) -> tuple[list[Any], tuple[str, ...]]:
    """Return the one-dimensional columns of `labels`, and their names if they have any."""
    if not isinstance(labels, np.ndarray):  # narwhals is slow to find that it is no frame.
        labels = nw.from_native(labels, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(labels, nw.Series):
        return [labels], (str(labels.name),) if labels.name else ()
    if isinstance(labels, nw.DataFrame):
        labels = labels.to_dict()
    if isinstance(labels, Mapping):
        return [_split_columns(column)[0][0] for column in labels.values()], tuple(map(str, labels))
    if np.ma.is_masked(labels):
        labels = np.where(labels.mask, np.array(None), labels.data.astype(object))
    # A list goes through dtype object, or NumPy would spell a NaN among text as "nan".
    array = np.asarray(labels, dtype=object if isinstance(labels, Sequence) else None)
    if array.ndim not in (1, 2):
        raise InputError(NOT_LABELS)
    return [array] if array.ndim == 1 else list(array.T), ()


def encode_attribute(column: Any, name: str | None = None) -> Attribute:
    """Turn a narwhals series or a one-dimensional array of labels into an `Attribute`."""
    try:
        codes, values = _factorize(column)
    except TypeError as error:
        raise InputError(NOT_LABELS) from error
    return Attribute.of(codes, [spell_label(value) for value in values], name)


def _factorize(column: Any) -> tuple[np.ndarray, list[Any]]:
    """Return each row's place among the distinct values, by the container's own quickest means."""
    if isinstance(column, nw.Series):
        if column.dtype == nw.String and column.implementation.is_polars():
            column = column.alias("").fill_null("")  # polars takes some names for patterns.
            # Labels mostly end up sorted, and codes that are so already need no renumbering.
            values = column.unique().sort().to_list()
            return column.cast(nw.Enum(values)).to_native().to_physical().to_numpy(), values
        if column.implementation.is_pandas():
            codes, distinct = column.to_native().factorize(use_na_sentinel=False)
            return codes, distinct.tolist()
        is_plain = column.dtype.is_numeric() and column.null_count() == 0
        column = column.to_numpy() if is_plain else column.to_list()
    if n_codes := _count_codes(column):
        is_present = np.zeros(n_codes, bool)
        is_present[column[:_FIRST_ROWS]] = True
        if not is_present.all():
            is_present[column] = True
        return _renumbered(column, np.cumsum(is_present) - 1), np.flatnonzero(is_present).tolist()
    if isinstance(column, np.ndarray) and column.dtype.kind in "biufUS":
        distinct, codes = np.unique(column, return_inverse=True)
        return codes, distinct.tolist()
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in column], np.intp), list(seen)


def _renumbered(codes: np.ndarray, new_codes: np.ndarray) -> np.ndarray:
    """Return ``new_codes[codes]`` as int64. Most codes stay as they are, and are not copied."""
    if (new_codes == np.arange(len(new_codes))).all():
        return codes.astype(np.int64, copy=False)
    return new_codes.take(codes)


def _count_codes(column: Any) -> int:
    """Return the highest value plus 1 if all are whole, from 0 to under the length, or else 0."""
    if not (isinstance(column, np.ndarray) and column.dtype.kind == "i" and len(column) > 0):
        return 0
    highest = int(column.max())
    return highest + 1 if highest < len(column) and column.min() >= 0 else 0


def spell_label(value: Any) -> str:
    """Spell a label the same way whichever container it came in."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        return str(value) if value.strip() else UNKNOWN
    # pandas.NA has no truth value, and NaN and NaT are the values unequal to themselves.
    if value is None or str(value) == "<NA>" or value != value:
        return UNKNOWN
    # One missing cell turns a column of integers into floats.
    if isinstance(value, Real) and not isinstance(value, int) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    return str(value)


def _sort_key(name: str) -> tuple[int, float, str]:
    if name.removeprefix("-").isdecimal():
        return 0, float(name), name
    return 2 if name == UNKNOWN else 1, 0, name
