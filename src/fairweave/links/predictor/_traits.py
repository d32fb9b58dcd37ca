"""Traits: what kind of node each end of a pair is, whichever the other end.

The functions take the weights from some nodes (rows) to their contacts (columns), sparse or dense.
"""

from typing import Any

import numpy as np

N_TRAITS = 6  # of an undirected graph
N_DIRECTED_TRAITS = 8
NEIGHBORS_LOG_DEGREE = 1  # The column of `undirected_traits`.

_COMPARED_HOPS = ((0, 2), (1, 4))


def undirected_traits(
    weights: Any, degrees: np.ndarray, neighbors_log_degrees: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return the log degree, its means one and two steps away, and the mean of 1 / degree.

    The other arguments describe the contacts. The last is needed unless they are the rows.
    """
    own_degrees = weights.sum(axis=1)
    one_step = _means(weights, own_degrees, np.log1p(degrees))
    if neighbors_log_degrees is None:
        neighbors_log_degrees = one_step
    return [
        np.log1p(own_degrees),
        one_step,
        _means(weights, own_degrees, neighbors_log_degrees),
        _means(weights, own_degrees, 1 / np.maximum(degrees, 1)),
    ]


def directed_traits(
    outgoing: Any, incoming: Any, out_degrees: np.ndarray, in_degrees: np.ndarray
) -> list[np.ndarray]:
    """Return three traits for each direction, given the degrees of the contacts.

    They are the log degree, the mean log degree of the same edges' other ends, and the share of
    the edges that are returned.
    """
    returned = ((outgoing * incoming) ** 0.5).sum(axis=1)
    traits = []
    for weights, other_degrees in (outgoing, in_degrees), (incoming, out_degrees):
        degrees = weights.sum(axis=1)
        traits.append(np.log1p(degrees))
        traits.append(_means(weights, degrees, np.log1p(other_degrees)))
        traits.append(returned / np.maximum(degrees, 1))
    return traits


def profile_traits(profiles: np.ndarray, block_bounds: np.ndarray) -> list[np.ndarray]:
    """Return how much each node is like its surroundings: cosines between its own hops."""
    block = profiles[:, :, : block_bounds[1]]
    return [np.vecdot(block[:, near], block[:, far]) for near, far in _COMPARED_HOPS]


def _means(weights: Any, sums: np.ndarray, values: np.ndarray) -> np.ndarray:
    return weights @ values / np.where(sums > 0, sums, 1)
