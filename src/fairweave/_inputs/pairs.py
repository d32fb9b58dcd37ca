"""One reading of node pairs, their types, their scores and their labels for every entrance.

A pair is a row (source, target). Its type says how the groups of its two ends compare.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave.errors import InputError

SAME = 0  # Both ends are in one group.
CROSS = 1  # The ends are in two groups.
NEITHER = 2  # An end has no group: it is unknown, or exempt.

PAIR_TYPES = (SAME, CROSS, NEITHER)
N_PAIR_TYPES = len(PAIR_TYPES)
COMPARED_TYPES = {SAME: "same-group", CROSS: "cross-group"}  # What criteria compare, by name.

NO_GROUP = -1


def type_of_pair(source_group: Any, target_group: Any) -> Any:
    """Return the type of a pair from the group codes of its ends, or of many pairs from arrays.

    Kernels compile this function too, so it holds only arithmetic that works on both.
    """
    groups_differ = source_group != target_group
    lacks_group = (source_group == NO_GROUP) | (target_group == NO_GROUP)
    return np.maximum(groups_differ * np.int8(CROSS), lacks_group * np.int8(NEITHER))


class PairTyping(NamedTuple):
    """The groups that decide each pair's type. The two sides may be the same nodes.

    Attributes
    ----------
    source_groups, target_groups : ndarray of int32, shapes (n_sources,) and (n_targets,)
        Each node's group code, or `NO_GROUP`. One code means one group on both sides.
    """

    source_groups: np.ndarray
    target_groups: np.ndarray

    @classmethod
    def of(cls, groups: Groups) -> Self:
        """Return the typing of pairs whose sources and targets are the same nodes."""
        codes = np.where(groups.unknown[groups.codes], np.int32(NO_GROUP), groups.codes)
        return cls(codes, codes)

    @classmethod
    def by_attribute(cls, groups: Groups, is_exempt: np.ndarray | None = None) -> tuple[Self, ...]:
        """Return a typing for each attribute. Exempt nodes have no group in any."""
        typings = tuple(cls.of(each) for each in groups.by_attribute())
        if is_exempt is not None:
            for typing in typings:
                typing.source_groups[is_exempt] = NO_GROUP
        return typings

    @classmethod
    def blind(cls, n_sources: int, n_targets: int) -> Self:
        """Return the typing that tells no groups apart: every pair is SAME."""
        return cls(np.zeros(n_sources, np.int32), np.zeros(n_targets, np.int32))

    def types(self, pairs: np.ndarray) -> np.ndarray:
        """Return the type of each (source, target) row, as int8."""
        return type_of_pair(self.source_groups[pairs[:, 0]], self.target_groups[pairs[:, 1]])

    def count_targets(self, sources: np.ndarray) -> np.ndarray:
        """Count all targets by their type with each source, in shape (source, type)."""
        own_groups = self.source_groups[sources]
        known_targets = self.target_groups[self.target_groups != NO_GROUP]
        group_sizes = np.bincount(known_targets, minlength=own_groups.max(initial=0) + 1)
        has_group = own_groups != NO_GROUP
        counts = np.zeros((len(sources), N_PAIR_TYPES), np.int64)
        counts[has_group, SAME] = group_sizes[own_groups[has_group]]
        counts[has_group, CROSS] = len(known_targets) - counts[has_group, SAME]
        counts[:, NEITHER] = len(self.target_groups) - counts.sum(axis=1)
        return counts


def pair_types(pairs: np.ndarray, groups: Groups) -> np.ndarray:
    """Return the type of each pair, where both ends are nodes of the same `groups`."""
    return PairTyping.of(groups).types(pairs)


def attribute_types(pairs: np.ndarray, typings: Sequence[PairTyping]) -> np.ndarray:
    """Return each pair's type under each typing, in shape (n_typings, n_pairs)."""
    return np.array([typing.types(pairs) for typing in typings])


def as_nodes(nodes: Any, n_nodes: int) -> np.ndarray:
    """Return one node number, or several, as a vector."""
    nodes = np.ravel(nodes)
    if len(nodes) and (nodes.dtype.kind not in "iu" or nodes.min() < 0 or nodes.max() >= n_nodes):
        raise InputError(f"Nodes must be whole numbers from 0 to {n_nodes - 1:,}.")
    return nodes.astype(np.int64)


def as_pairs(pairs: Any, n_nodes: int, n_items: int | None = None) -> np.ndarray:
    """Return an (m, 2) integer array of node numbers. With `n_items`, the targets are items."""
    pairs = np.asarray(pairs)
    if pairs.size == 0:
        return np.empty((0, 2), np.int64)
    if pairs.dtype == object and all(isinstance(end, Integral) for end in pairs.flat):
        pairs = pairs.astype(np.int64)  # As from pandas' nullable integers.
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError(
            f"pairs must be integers of shape (m, 2), not {pairs.dtype} {pairs.shape}."
        )
    n_targets = n_nodes if n_items is None else n_items
    if pairs.min() < 0 or pairs.max() >= min(n_nodes, n_targets):
        is_outside = (pairs < 0) | (pairs >= [n_nodes, n_targets])
        if is_outside.any():
            row = is_outside.any(axis=1).argmax()
            ranges = f"nodes run from 0 to {n_nodes - 1}"
            if n_items is not None:
                ranges = f"users run from 0 to {n_nodes - 1} and items from 0 to {n_items - 1}"
            raise InputError(f"Pair {row} is {pairs[row].tolist()}, but {ranges}.")
    return pairs


def as_scores(scores: Any, n_pairs: int) -> np.ndarray:
    """Return one finite float64 for each pair."""
    scores = _one_per_pair(scores, n_pairs, "scores")
    if not np.isfinite(scores).all():
        raise InputError(f"The score of pair {np.isfinite(scores).argmin()} is NaN or infinite.")
    return scores


def as_outcomes(y_true: Any, n_pairs: int) -> np.ndarray:
    """Return whether each pair is a real link."""
    y_true = _one_per_pair(y_true, n_pairs, "y_true")
    is_valid = (y_true == 0) | (y_true == 1)
    if not is_valid.all():
        at = is_valid.argmin()
        raise InputError(f"y_true must be 0 or 1, but pair {at} has {y_true[at]:g}.")
    return y_true == 1


def is_among(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    """Return whether each key is one of the `sorted_keys`, none of which is negative."""
    return np.append(sorted_keys, -1)[np.searchsorted(sorted_keys, keys)] == keys


def _one_per_pair(values: Any, n_pairs: int, name: str) -> np.ndarray:
    try:
        values = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers.") from error
    if values.shape != (n_pairs,):
        raise InputError(f"{name} has shape {values.shape}, but there are {n_pairs:,} pairs.")
    return values
