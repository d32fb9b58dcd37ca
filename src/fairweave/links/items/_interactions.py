"""Which users have had which items: one reading of the input, and the part that a fit holds out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from fairweave._inputs.alignment import align_rows
from fairweave._inputs.graph_containers import check_node_count
from fairweave._inputs.pairs import as_pairs
from fairweave.errors import InputError, Option

HELD_OUT_SHARE = 0.2

_FORMS = (
    "interactions must be a matrix with a row for each user and a column for each item, "
    "or integer pairs (user, item) of shape (m, 2)."
)


@dataclass(frozen=True, eq=False)
class Interactions:
    """Each user's distinct items.

    Attributes
    ----------
    matrix : csr_array of float32, shape (n_users, n_items)
        The weights, with sorted indices. A stored zero is an item that was seen, but not liked.
    times : ndarray of float64 or None
        The latest time of each stored entry.
    """

    matrix: sparse.csr_array
    times: np.ndarray | None = None

    @cached_property
    def users(self) -> np.ndarray:
        """The user of each stored entry."""
        n_users = self.matrix.shape[0]
        return np.repeat(np.arange(n_users, dtype=np.int32), np.diff(self.matrix.indptr))

    def pairs(self) -> np.ndarray:
        """Return the user and the item of each stored entry."""
        return np.column_stack([self.users, self.matrix.indices])

    def liked(self) -> Self:
        """Return the entries whose weight is positive."""
        is_liked = self.matrix.data > 0
        return self if is_liked.all() else self._select(is_liked)

    def with_seen(self, pairs: np.ndarray) -> "Interactions":
        """Return these interactions, and the (user, item) `pairs` as seen but not liked."""
        weights = np.pad(self.matrix.data, (0, len(pairs)))
        times = self.times
        if times is not None:
            times = np.pad(times, (0, len(pairs)), constant_values=times.min(initial=0))
        all_pairs = np.vstack([self.pairs(), pairs.astype(np.int32)])
        return _merged(all_pairs, weights, times, self.matrix.shape)

    def of_users(self, users: np.ndarray) -> Self:
        """Return these users' rows."""
        starts = self.matrix.indptr[users]
        lengths = self.matrix.indptr[users + 1] - starts
        first_positions = np.cumsum(lengths) - lengths
        entries = np.repeat(starts - first_positions, lengths) + np.arange(lengths.sum())
        return self._of_entries(entries, lengths)

    def _select(self, is_kept: np.ndarray) -> Self:
        lengths = np.bincount(self.users[is_kept], minlength=self.matrix.shape[0])
        return self._of_entries(np.flatnonzero(is_kept), lengths)

    def _of_entries(self, entries: np.ndarray, lengths: np.ndarray) -> Self:
        """Return the interactions whose rows hold these stored entries, `lengths` at a time."""
        indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        arrays = (self.matrix.data[entries], self.matrix.indices[entries], indptr)
        matrix = sparse.csr_array(arrays, shape=(len(lengths), self.matrix.shape[1]))
        return type(self)(matrix, None if self.times is None else self.times[entries])

    def hold_out(self, users: np.ndarray, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        """Return the interactions without a fifth of these users' liked items, and those pairs.

        With times, each user's latest items are held out, and otherwise random ones.
        Every user must like two items or more, so that one is held out and one stays.
        """
        is_chosen = np.zeros(self.matrix.shape[0], bool)
        is_chosen[users] = True
        entries = rng.permutation(np.flatnonzero(is_chosen[self.users] & (self.matrix.data > 0)))
        times = np.zeros(len(entries)) if self.times is None else self.times[entries]
        entries = entries[np.lexsort((-times, self.users[entries]))]

        owners = self.users[entries]
        position = np.arange(len(entries)) - np.searchsorted(owners, owners)
        n_held_out = np.maximum(1, np.round(HELD_OUT_SHARE * np.bincount(owners)))
        held_out = entries[position < n_held_out[owners]]

        is_kept = np.ones(self.matrix.nnz, bool)
        is_kept[held_out] = False
        return self._select(is_kept), self.pairs()[held_out]


def is_matrix(interactions: Any) -> bool:
    """Tell a matrix of users by items from pairs, which are integers in two columns."""
    if sparse.issparse(interactions):
        return True
    array = _as_array(interactions)
    return array.size > 0 and not (array.shape[1] == 2 and array.dtype.kind in "iu")


def read_interactions(
    interactions: Any, weights: Any, times: Any, n_users: int, n_items: int | None
) -> Interactions:
    """Return the arguments of `FairRecommender.fit`, checked, with repeated pairs merged.

    Without `n_items`, there are as many as the matrix has columns, or as the pairs name.
    """
    if is_matrix(interactions):
        for name, values in {"weights": weights, "times": times}.items():
            if values is not None:
                raise InputError(Option(name), " needs interactions as pairs of shape (m, 2).")
        pairs, weights, n_items = _entries_of_matrix(interactions, n_users, n_items)
    else:
        pairs, weights, times = align_rows(interactions=interactions, weights=weights, times=times)
        if n_items is None:
            n_items = int(np.asarray(pairs).reshape(-1, 2)[:, 1].max(initial=-1)) + 1
        check_node_count(n_items)
        pairs = as_pairs(pairs, n_users, n_items)
    weights = np.ones(len(pairs)) if weights is None else _as_numbers(weights, pairs, "weights")
    if times is not None:
        times = _as_numbers(times, pairs, "times")
    return _merged(pairs, weights, times, (n_users, n_items))


def read_histories(histories: Any, weights: Any, times: Any, n_items: int) -> Interactions:
    """Return the arguments of `FairRecommender.recommend_new`: one sequence for each new user."""
    lengths = _lengths(histories, "histories")
    flat = {}
    for name, values in {"histories": histories, "weights": weights, "times": times}.items():
        if values is not None and _lengths(values, name) != lengths:
            raise InputError(Option(name), " must hold one number for each item of each history.")
        filled = [] if values is None else [np.asarray(each) for each in values if len(each)]
        flat[name] = np.concatenate(filled) if filled else None
    items = np.empty(0, np.int64) if flat["histories"] is None else flat["histories"]
    if items.ndim != 1 or items.dtype.kind not in "iu":
        raise InputError("histories must hold item numbers. For ids, use fairweave.io.Bundle.")
    pairs = np.column_stack([np.repeat(np.arange(len(lengths)), lengths), items.astype(np.int64)])
    return read_interactions(pairs, flat["weights"], flat["times"], len(lengths), n_items)


def _lengths(sequences: Any, name: str) -> list[int]:
    try:
        return [len(each) for each in sequences]
    except TypeError as error:
        raise InputError(f"{name} must hold a sequence for each user, as in [[3, 7]].") from error


def _as_array(interactions: Any) -> np.ndarray:
    try:
        array = np.asarray(interactions)
    except ValueError as error:
        raise InputError(_FORMS) from error
    if array.size and (array.ndim != 2 or array.dtype.kind not in "biuf"):
        raise InputError(f"{_FORMS} For ids, use fairweave.workflows.recommend.")
    return array


def _entries_of_matrix(
    matrix: Any, n_users: int, n_items: int | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the pairs and values of the cells that are not zero, and the number of columns."""
    matrix = sparse.coo_array(matrix if sparse.issparse(matrix) else np.asarray(matrix, float))
    if matrix.ndim != 2:
        raise InputError(_FORMS)
    n_rows, n_columns = matrix.shape
    if n_rows != n_users:
        raise InputError(f"interactions has {n_rows:,} rows, but sensitive_features {n_users:,}.")
    if n_items not in (None, n_columns):
        raise InputError(
            f"interactions has {n_columns:,} columns, but there are {n_items:,} items."
        )
    is_stored = matrix.data != 0
    return np.column_stack(matrix.coords)[is_stored], matrix.data[is_stored], n_columns


def _as_numbers(values: Any, pairs: np.ndarray, name: str) -> np.ndarray:
    """Return one finite number for each pair. Dates count as seconds."""
    values = np.asarray(values)
    if values.dtype.kind == "M":
        values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if values.dtype.kind not in "biuf" or values.shape != (len(pairs),):
        raise InputError(Option(name), f" must be one number for each of the {len(pairs):,} pairs.")
    if not np.isfinite(values).all():
        user, item = pairs[np.isfinite(values).argmin()]
        raise InputError(
            f"The {name.removesuffix('s')} of user {user} and item {item} is missing or infinite."
        )
    return values.astype(np.float64, copy=False)


def _merged(
    pairs: np.ndarray, weights: np.ndarray, times: np.ndarray | None, shape: tuple[int, int]
) -> Interactions:
    """Return one entry for each distinct pair, with the sum of its weights and its latest time."""
    keys = pairs[:, 0].astype(np.int64) * shape[1] + pairs[:, 1].astype(np.int64)
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    users, items = pairs[order[firsts]].T
    totals = np.add.reduceat(weights[order], firsts).clip(0, np.finfo(np.float32).max)
    indptr = np.searchsorted(users, np.arange(shape[0] + 1))
    arrays = (totals.astype(np.float32), items.astype(np.int32), indptr.astype(np.int32))
    latest = None if times is None else np.maximum.reduceat(times[order], firsts)
    return Interactions(sparse.csr_array(arrays, shape=shape), latest)
