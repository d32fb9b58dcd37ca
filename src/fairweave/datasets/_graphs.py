"""Generated graphs with a known bias."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import from_edges, pair_keys
from fairweave._inputs.options import (
    POSITIVE,
    RANDOM_STATE,
    Seed,
    check_options,
    generator,
    integer,
    number,
)
from fairweave.errors import InputError

_RULES = {
    "n_nodes": integer(2),
    "mean_degree": POSITIVE,
    "n_groups": integer(2),
    "homophily": number(0, 1),
    "community_size": integer(2),
    "mixing": number(0, 1),
    "n_features": integer(0),
    "random_state": RANDOM_STATE,
}
TAIL = 2.0  # The share of nodes above a degree d falls as d to the power of -TAIL.


class BiasedGraph(NamedTuple):
    """A generated graph, and the truth behind it.

    Attributes
    ----------
    adjacency : csr_array of shape (n_nodes, n_nodes)
        Symmetric, without self-loops.
    groups, communities : ndarray of shape (n_nodes,)
        Numbered from 0.
    X : ndarray of float32, of shape (n_nodes, n_features), or None
    """

    adjacency: sparse.csr_array
    groups: np.ndarray
    communities: np.ndarray
    X: np.ndarray | None


def make_biased_graph(
    n_nodes: int = 2000,
    *,
    mean_degree: float = 20,
    n_groups: int = 2,
    homophily: float = 0.8,
    community_size: int = 100,
    mixing: float = 0.2,
    n_features: int = 0,
    random_state: Seed = None,
) -> BiasedGraph:
    """Generate a graph with communities, in which people prefer their own group.

    This is a block model with Pareto degrees. Every community holds the groups in equal parts,
    so the communities predict links without giving away the group. An edge that is drawn twice
    counts once, which leaves `mean_degree` and `homophily` a little lower than asked.

    Parameters
    ----------
    n_nodes : int, default=2000
    mean_degree : float, default=20
    n_groups : int, default=2
    homophily : float, default=0.8
        The chance that an edge joins two nodes of one group. 1 / n_groups means no preference.
    community_size : int, default=100
    mixing : float, default=0.2
        The chance that an edge picks its community anew, instead of staying in its own.
    n_features : int, default=0
        Each is a sum of normal draws: for the community, the node and, half as wide, the group.
    random_state : int, generator or None, default=None

    Examples
    --------
    >>> adjacency, groups, communities, X = make_biased_graph(500, n_features=4, random_state=0)
    >>> adjacency.shape, X.shape
    ((500, 500), (500, 4))
    """
    given = locals()
    check_options(_RULES, **{name: given[name] for name in _RULES})
    if min(n_nodes, community_size) < n_groups:
        raise InputError("n_nodes and community_size must be at least n_groups.")
    rng, n_communities = generator(random_state), max(1, n_nodes // community_size)
    blocks = rng.permutation(n_nodes) % (n_communities * n_groups)
    communities, groups = np.divmod(blocks, n_groups)

    # Each node holds tickets in proportion to its degree, and each block's lie side by side.
    by_block = np.argsort(blocks, kind="stable").astype(np.int32)
    counts = np.rint(4 * np.minimum(1 + rng.pareto(TAIL, n_nodes), n_nodes**0.5)).astype(np.int64)
    tickets = np.repeat(by_block, counts[by_block])
    sizes = np.bincount(blocks, counts).astype(np.int64)

    n_edges = round(n_nodes * mean_degree / 2)
    u = tickets[np.sort(rng.integers(len(tickets), size=n_edges))]
    community, group = communities[u], groups[u]
    leaves, crosses = rng.random(n_edges) < mixing, rng.random(n_edges) >= homophily
    community[leaves] = rng.integers(n_communities, size=leaves.sum())
    group[crosses] += rng.integers(1, n_groups, size=crosses.sum())
    block = community * n_groups + group % n_groups
    v = tickets[(np.cumsum(sizes) - sizes)[block] + rng.integers(sizes[block])]

    keys = np.sort(pair_keys(np.c_[u, v], n_nodes)[u != v])
    ends = np.c_[np.divmod(keys[np.diff(keys, prepend=-1) > 0], n_nodes)]
    X = None
    if n_features:
        X = rng.standard_normal((n_nodes, n_features), np.float32)
        X += rng.standard_normal((n_communities, n_features), np.float32)[communities]
        X += rng.standard_normal((n_groups, n_features), np.float32)[groups] / 2
    return BiasedGraph(from_edges(ends, np.ones(len(ends)), n_nodes), groups, communities, X)
