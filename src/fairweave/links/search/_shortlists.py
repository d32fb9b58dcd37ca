"""Picking the most promising targets of each type, by an estimate that is cheaper than a score."""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, signed, unsigned
from fairweave._compute.quickselect import partition
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, NEITHER, SAME, type_of_pair

N_SHORTLISTS = 3  # for each source

compiled_type_of_pair = hot_step(type_of_pair)


class Query(NamedTuple):
    """The search for one source's targets."""

    source: int
    source_group: int
    row: int  # The source's position among the sources.
    target_groups: np.ndarray
    marks: np.ndarray  # (node,): equal to `row` where a node is excluded or already scored
    n_wanted: np.ndarray  # (row, type): the targets to find


class Shortlists(NamedTuple):
    """A list for each type, in no order. It fills to twice its length, and is cut back."""

    keys: np.ndarray  # (type, position): the estimates, negated so that the lowest are the best
    nodes: np.ndarray  # (type, position)
    sizes: np.ndarray  # (type,)
    limits: np.ndarray  # (type,): only lower keys can still get on the list

    @classmethod
    def empty(cls, length: int) -> "Shortlists":
        return cls(
            keys=np.empty((N_PAIR_TYPES, 2 * length), np.float32),
            nodes=np.empty((N_PAIR_TYPES, 2 * length), np.int32),
            sizes=np.empty(N_PAIR_TYPES, np.int64),
            limits=np.empty(N_PAIR_TYPES, np.float32),
        )


@hot_step
def shortlist(
    targets: np.ndarray,
    estimates: np.ndarray,
    query: Query,
    stage: int,
    length: int,
    out: Shortlists,
) -> None:
    """Fill `out` with each type's `length` unscored `targets` of highest `estimates`.

    `targets` may repeat. `stage` says which of the source's `N_SHORTLISTS` this is.
    """
    _, source_group, row, target_groups, marks, n_wanted = query
    keys, nodes, sizes, limits = out
    for pair_type in range(N_PAIR_TYPES):
        sizes[pair_type] = 0
        limits[pair_type] = np.inf if n_wanted[row, pair_type] else -np.inf
    # Below -1 and unique to this call, so that marks never need clearing.
    listed_mark = -2 - N_SHORTLISTS * row - stage
    highest_limit = np.float32(np.inf)
    for at in range(len(targets)):
        key = -estimates[at]
        if key >= highest_limit:
            continue
        node = unsigned(targets[at])
        node_type = unsigned(compiled_type_of_pair(source_group, target_groups[node]))
        if key < limits[node_type] and marks[node] != row and marks[node] != listed_mark:
            marks[node] = listed_mark
            keys[node_type, sizes[node_type]] = key
            nodes[node_type, sizes[node_type]] = node
            sizes[node_type] += 1
            if sizes[node_type] == 2 * length:
                _keep_best(out, signed(node_type), length)
                highest_limit = max(limits[SAME], limits[CROSS], limits[NEITHER])
    for pair_type in range(N_PAIR_TYPES):
        _keep_best(out, pair_type, length)


@hot_step
def _keep_best(shortlists: Shortlists, pair_type: int, length: int) -> None:
    """Cut one type's list back to its `length` lowest keys, the highest of which is its limit."""
    keys, nodes, sizes, limits = shortlists
    if sizes[pair_type] > length:
        partition(keys[pair_type], nodes[pair_type], signed(0), sizes[pair_type], length)
        sizes[pair_type] = length
        limits[pair_type] = -np.inf
        for at in range(length):
            limits[pair_type] = max(limits[pair_type], keys[pair_type, at])
