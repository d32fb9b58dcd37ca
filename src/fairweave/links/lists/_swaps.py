"""Meeting a cap that floors alone miss.

A list that has run out of candidates shows a crowded target all the same. Another list could often
give up that target, and take one with room, or one that a third list gives up. A maximum flow
finds as many such chains as there are. Each step is a *swap*: (source, target out, target in).
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import hot_kernel
from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._values import BARRED, PINNED

MOST_CANDIDATES = 10**7  # For the flow, which needs them all in one process.


class OpenEntries(NamedTuple):
    """The entries that may enter their list or leave it. Those of one source are best first."""

    sources: np.ndarray
    targets: np.ndarray
    is_chosen: np.ndarray

    @classmethod
    def of(cls, candidates: Candidates, values: np.ndarray, chosen: np.ndarray) -> Self:
        """Return the open entries of lists with the `chosen` positions."""
        is_chosen = np.zeros(len(values), bool)
        is_chosen[candidates.at(chosen, np.arange(len(values)))] = True
        is_open = np.isfinite(values)
        sources = np.repeat(candidates.sources, candidates.lengths)
        return cls(sources[is_open], candidates.targets[is_open], is_chosen[is_open])


def find_swaps(entries: OpenEntries, excess: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Return the swaps that take the most entries from crowded targets, and crowd no other.

    `excess` is by how much each target is over its limit, or under it. The two targets of a swap
    have the same of the `kinds`.
    """
    from scipy.sparse.csgraph import maximum_flow  # Slow to import.

    order = np.argsort(entries.sources, kind="stable")
    sources, targets, is_chosen = (column[order] for column in entries)
    # The flow's nodes are the targets, then each source's part of its list for one kind.
    n_targets = len(excess)
    _, lists = np.unique(sources * (kinds.max() + 1) + kinds[targets], return_inverse=True)
    lists += n_targets
    start = lists.max(initial=n_targets) + 1
    end = start + 1
    every_target = np.arange(n_targets)
    tails = np.r_[np.where(is_chosen, targets, lists), np.where(excess > 0, start, every_target)]
    heads = np.r_[np.where(is_chosen, lists, targets), np.where(excess > 0, every_target, end)]
    capacities = np.r_[np.ones(len(targets)), abs(excess).clip(max=len(targets))].astype(np.int32)
    network = sparse.csr_array((capacities, (tails, heads)), (end + 1, end + 1))
    flow = maximum_flow(network, start, end).flow

    moved = np.flatnonzero(flow[tails, heads][: len(targets)] > 0)
    moved = moved[np.argsort(lists[moved], kind="stable")]
    leaving = moved[is_chosen[moved]]
    entering = moved[~is_chosen[moved]]
    return np.column_stack([sources[leaving], targets[leaving], targets[entering]])


def apply_swaps(
    swaps: np.ndarray, candidates: Candidates, values: np.ndarray, chosen: np.ndarray
) -> None:
    """Change the `chosen` positions by those `swaps`, sorted by source, that their lists allow."""
    starts = np.searchsorted(swaps[:, 0], candidates.sources)
    stops = np.searchsorted(swaps[:, 0], candidates.sources, side="right")
    _swap(candidates.indptr, candidates.targets, values, swaps, starts, stops, chosen)


@hot_kernel
def _swap(
    indptr: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    swaps: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for row in range(len(chosen)):
        first = indptr[row]
        for swap in range(starts[row], stops[row]):
            entering = NO_TARGET
            for entry in range(first, indptr[row + 1]):
                if targets[entry] == swaps[swap, 2] and BARRED < values[entry] < PINNED:
                    entering = entry - first
            leaving_slot = -1
            for slot in range(min(chosen.shape[1], indptr[row + 1] - first)):
                entry = first + chosen[row, slot]
                if chosen[row, slot] == entering:
                    entering = NO_TARGET
                if targets[entry] == swaps[swap, 1] and values[entry] < PINNED:
                    leaving_slot = slot
            if entering != NO_TARGET and leaving_slot >= 0:
                chosen[row, leaving_slot] = entering
