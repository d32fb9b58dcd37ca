"""Counting nodes and pairs by group, whether the groups are labels or probabilities.

A node has one *slot* for each group that it may be in: one for a label, and one for every group
under probabilities. Arrays of shape (n_nodes, n_slots) hold a value for each node, supposing that
it is in that slot's group. The two ends of a pair are taken to draw their groups independently.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, SAME, PairTyping, type_of_pair
from fairweave.audit.links._expectations import expected_sizes


class PairCounts(NamedTuple):
    """The pairs between known groups, and those between two different ones."""

    known: np.ndarray
    cross: np.ndarray


class TypedPairs(Protocol):
    """Pairs that can be counted as same-group and cross-group."""

    def take(self, rows: np.ndarray) -> Self:
        """Return some of the pairs."""

    def by_source(self) -> PairCounts:
        """Count the pairs of each source and slot."""

    def by_key(self, keys: np.ndarray, n_keys: int) -> PairCounts:
        """Count the pairs that have each key, from 0."""


@dataclass(frozen=True, eq=False)
class Memberships:
    """The nodes' groups by one attribute, or by the intersections of several."""

    groups: Groups

    @cached_property
    def matrix(self) -> Any:
        """Each node's chance of each group, in shape (n_nodes, n_groups)."""
        if self.groups.probabilities is not None:
            return self.groups.probabilities
        n_nodes = len(self.groups)
        entries = (np.ones(n_nodes), self.groups.codes, np.arange(n_nodes + 1))
        return sparse.csr_array(entries, (n_nodes, len(self.groups.names)))

    @cached_property
    def known(self) -> np.ndarray:
        """Each node's chance of being in a known group."""
        is_known = (~self.groups.unknown).astype(np.float64)
        if self.groups.probabilities is None:
            return is_known[self.groups.codes]
        return self.groups.probabilities @ is_known

    @cached_property
    def sizes(self) -> np.ndarray:
        """The expected number of nodes in each group."""
        return expected_sizes(self.groups)

    @property
    def can_compare(self) -> bool:
        """Whether at least two known groups have a member."""
        return bool(np.count_nonzero(self.sizes[~self.groups.unknown]) >= 2)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum, for each group, a value of each node or of each node and slot."""
        if self.groups.probabilities is None:
            return np.bincount(self.groups.codes, values.ravel(), len(self.groups.names))
        return (values.reshape(len(values), -1) * self.groups.probabilities).sum(axis=0)

    def typed(self, sources: np.ndarray, targets: np.ndarray) -> TypedPairs:
        """Return these pairs, ready to be counted."""
        if self.groups.probabilities is not None:
            return _UncertainPairs(sources, targets, self.groups.probabilities, self)
        codes = self._typing.source_groups
        return _LabelledPairs(sources, type_of_pair(codes[sources], codes[targets]), len(codes))

    @cached_property
    def _typing(self) -> PairTyping:
        return PairTyping.of(self.groups)

    def count_other_nodes(self) -> PairCounts:
        """Count, for each node and slot, the pairs with all other nodes."""
        known = (self.known.sum() - self.known)[:, None]
        if self.groups.probabilities is None:
            same = self.sizes[self.groups.codes, None] - 1
        else:
            same = self.sizes - self.groups.probabilities
        return PairCounts(known, known - same)


class _LabelledPairs(NamedTuple):
    """Pairs of nodes whose groups are labels."""

    sources: np.ndarray
    types: np.ndarray
    n_nodes: int

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(sources=self.sources[rows], types=self.types[rows])

    def by_source(self) -> PairCounts:
        known, cross = self.by_key(self.sources, self.n_nodes)
        return PairCounts(known[:, None], cross[:, None])

    def by_key(self, keys: np.ndarray, n_keys: int) -> PairCounts:
        cells = keys * N_PAIR_TYPES
        cells += self.types
        counts = np.bincount(cells, minlength=n_keys * N_PAIR_TYPES).reshape(n_keys, N_PAIR_TYPES)
        return PairCounts(counts[:, SAME] + counts[:, CROSS], counts[:, CROSS])


class _UncertainPairs(NamedTuple):
    """Pairs of nodes whose groups are `probabilities`."""

    sources: np.ndarray
    targets: np.ndarray
    probabilities: np.ndarray
    members: Memberships

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(sources=self.sources[rows], targets=self.targets[rows])

    def by_source(self) -> PairCounts:
        shape = (len(self.probabilities),) * 2
        pairs = sparse.csr_array((np.ones(len(self.sources)), (self.sources, self.targets)), shape)
        known = (pairs @ self.members.known)[:, None]
        return PairCounts(known, known - pairs @ self.probabilities)

    def by_key(self, keys: np.ndarray, n_keys: int) -> PairCounts:
        known = self.members.known[self.sources] * self.members.known[self.targets]
        columns = self.probabilities.T[~self.members.groups.unknown]
        same = sum(chances[self.sources] * chances[self.targets] for chances in columns)
        cross = np.maximum(known - same, 0)
        return PairCounts(np.bincount(keys, known, n_keys), np.bincount(keys, cross, n_keys))
