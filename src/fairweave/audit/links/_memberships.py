"""Counting nodes and pairs by group, whether the groups are labels or probabilities.

A node has one *slot* for each group that it may be in: one for a label, and one for every group
under probabilities. Arrays of shape (n_nodes, n_slots) hold a value for each node, supposing that
it is in that slot's group. The two ends of a pair are taken to draw their groups independently.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._inputs.groups import Groups


class PairCounts(NamedTuple):
    """For each source and slot: its targets of known group, and those of another known group."""

    known: np.ndarray
    cross: np.ndarray


@dataclass(frozen=True, eq=False)
class Memberships:
    """The nodes' groups by one attribute, or by the intersections of several."""

    groups: Groups

    @cached_property
    def matrix(self) -> np.ndarray | sparse.csr_array:
        """Each node's chance of each group, in shape (n_nodes, n_groups)."""
        if self.groups.probabilities is not None:
            return self.groups.probabilities
        n_nodes = len(self.groups)
        entries = (np.ones(n_nodes), self.groups.codes, np.arange(n_nodes + 1))
        return sparse.csr_array(entries, (n_nodes, len(self.groups.names)))

    @cached_property
    def known(self) -> np.ndarray:
        """Each node's chance of being in a known group."""
        return self.matrix @ (~self.groups.unknown).astype(np.float64)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The expected number of nodes in each group."""
        return self.totals(np.ones(len(self.groups)))

    @property
    def can_compare(self) -> bool:
        """Whether at least two known groups have a member."""
        return bool(np.count_nonzero(self.sizes[~self.groups.unknown]) >= 2)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum, for each group, a value of each node or of each node and slot."""
        if values.ndim == 1 or values.shape[1] == 1:
            return values.ravel().astype(np.float64) @ self.matrix
        return (values * self.matrix).sum(axis=0)

    def count_pairs(self, sources: np.ndarray, targets: np.ndarray) -> PairCounts:
        """Count each source's pairs."""
        n_nodes = len(self.groups)
        known = np.bincount(sources, self.known[targets], n_nodes)[:, None]
        if self.groups.probabilities is None:
            codes = self.groups.codes
            same = np.bincount(sources, codes[sources] == codes[targets], n_nodes)[:, None]
        else:
            pairs = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (n_nodes,) * 2)
            same = pairs @ self.groups.probabilities
        return PairCounts(known, known - same)

    def count_other_nodes(self) -> PairCounts:
        """Count each node's pairs with all other nodes."""
        known = (self.known.sum() - self.known)[:, None]
        if self.groups.probabilities is None:
            same = self.sizes[self.groups.codes, None] - 1
        else:
            same = self.sizes - self.groups.probabilities
        return PairCounts(known, known - same)

    def pair_chances(self, sources: np.ndarray, targets: np.ndarray) -> PairCounts:
        """Return each pair's chance that both ends are of known groups, and of two such groups."""
        if self.groups.probabilities is None:
            is_known = self.known > 0
            known = is_known[sources] & is_known[targets]
            codes = self.groups.codes
            return PairCounts(known, known & (codes[sources] != codes[targets]))
        known = self.known[sources] * self.known[targets]
        columns = self.groups.probabilities.T[~self.groups.unknown]
        same = sum(chances[sources] * chances[targets] for chances in columns)
        return PairCounts(known, np.maximum(known - same, 0))


def by_attribute(groups: Groups) -> list[Groups]:
    """Return the groups of each attribute on its own. Several without names get numbers."""
    if len(groups.labels) == 1:
        return [groups]
    return [
        Groups.from_attributes([attribute._replace(name=attribute.name or f"column {number}")])
        for number, attribute in enumerate(groups.attributes, 1)
    ]
