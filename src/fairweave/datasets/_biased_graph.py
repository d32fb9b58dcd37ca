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
from fairweave.errors import InputError, Option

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
_PARETO_SHAPE = 2.0  # The share of nodes above a degree d falls as d ** -_PARETO_SHAPE.
_MIN_STUBS = 4  # of a node. More would follow the Pareto weights more finely.


class BiasedGraph(NamedTuple):
    """A generated graph, and the truth behind it.

    Attributes
    ----------
    adjacency : csr_array of shape (n_nodes, n_nodes)
        Symmetric, without self-loops.
    groups, communities : ndarray of shape (n_nodes,)
        Numbered from 0.
    X : ndarray of float32, of shape (n_nodes, n_features), or None
        The nodes' features.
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

    Returns
    -------
    BiasedGraph

    Examples
    --------
    >>> adjacency, groups, communities, X = make_biased_graph(500, n_features=4, random_state=0)
    >>> adjacency.shape, X.shape
    ((500, 500), (500, 4))
    """
    check_options(
        _RULES,
        n_nodes=n_nodes,
        mean_degree=mean_degree,
        n_groups=n_groups,
        homophily=homophily,
        community_size=community_size,
        mixing=mixing,
        n_features=n_features,
        random_state=random_state,
    )
    if min(n_nodes, community_size) < n_groups:
        raise InputError(
            Option("n_nodes"),
            " and ",
            Option("community_size"),
            " must be at least ",
            Option("n_groups"),
            ".",
        )
    rng = generator(random_state)
    n_communities = max(1, n_nodes // community_size)
    # A block is the nodes of one group in one community.
    blocks = rng.permutation(n_nodes) % (n_communities * n_groups)
    communities, groups = np.divmod(blocks, n_groups)

    # A node has stubs (ends of edges to draw from) in proportion to its expected degree.
    degree_weights = np.minimum(1 + rng.pareto(_PARETO_SHAPE, n_nodes), n_nodes**0.5)
    n_stubs = np.rint(_MIN_STUBS * degree_weights).astype(np.int64)
    by_block = np.argsort(blocks, kind="stable").astype(np.int32)
    stubs = np.repeat(by_block, n_stubs[by_block])
    block_sizes = np.bincount(blocks, weights=n_stubs).astype(np.int64)
    block_starts = np.cumsum(block_sizes) - block_sizes

    # An edge draws its source from all stubs, then the target's block, then a stub of that block.
    n_edges = round(n_nodes * mean_degree / 2)
    sources = stubs[np.sort(rng.integers(len(stubs), size=n_edges))]
    redraws_community = rng.random(n_edges) < mixing
    changes_group = rng.random(n_edges) >= homophily
    target_communities = communities[sources]
    target_communities[redraws_community] = rng.integers(
        n_communities, size=redraws_community.sum()
    )
    target_groups = groups[sources]
    target_groups[changes_group] += rng.integers(1, n_groups, size=changes_group.sum())
    target_blocks = target_communities * n_groups + target_groups % n_groups
    targets = stubs[block_starts[target_blocks] + rng.integers(block_sizes[target_blocks])]

    X = None
    if n_features:
        X = rng.standard_normal((n_nodes, n_features), np.float32)
        X += rng.standard_normal((n_communities, n_features), np.float32)[communities]
        X += rng.standard_normal((n_groups, n_features), np.float32)[groups] / 2
    return BiasedGraph(_simple_graph(sources, targets, n_nodes), groups, communities, X)


def _simple_graph(sources: np.ndarray, targets: np.ndarray, n_nodes: int) -> sparse.csr_array:
    """Return the undirected graph of these edges, without self-loops and repeats."""
    keys = pair_keys(np.column_stack([sources, targets]), n_nodes)
    keys = np.sort(keys[sources != targets])
    is_first = np.diff(keys, prepend=-1) > 0
    edges = np.column_stack(np.divmod(keys[is_first], n_nodes))
    return from_edges(edges, np.ones(len(edges)), n_nodes)
