"""The clustering paper's stochastic block model."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from fairweave._compute import graphs
from fairweave._inputs.options import (
    RANDOM_STATE,
    Rule,
    Seed,
    check_options,
    generator,
    integer,
    number,
)
from fairweave.datasets._biased_graph import BiasedGraph
from fairweave.errors import InputError, Option

_MAX_NODES = 10_000  # The Laplacian is dense.
_SCALING_STEPS = 50
_WEIGHT_RANGE = (0.1, 2)


def _sequence_of(count: int, rule: Rule) -> Rule:
    """Accept `count` values that each pass `rule`."""
    return Rule(
        lambda value: np.shape(value) == (count,) and all(map(rule.accepts, value)),
        f"{count} values, each {rule.wording}",
    )


_RULES = {
    "n_nodes": integer(3),
    "n_clusters": integer(1),
    "n_groups": integer(2),
    "n_features": integer(1),
    "probabilities": _sequence_of(4, number(0, 1)),
    "noise": _sequence_of(2, number(0)),
    "random_state": RANDOM_STATE,
}


def make_block_model(
    n_nodes: int = 1000,
    *,
    n_clusters: int = 4,
    n_groups: int = 2,
    n_features: int = 100,
    probabilities: Sequence[float] = (0.8, 0.2, 0.15, 0.05),
    noise: Sequence[float] = (0.0, 0.2),
    random_state: Seed = None,
) -> BiasedGraph:
    """Generate fair clusters in a biased graph, and features that are smooth on it.

    These are the paper's Eqs. 9 to 12. Weights are drawn from [0.1, 2] and scaled symmetrically
    until each node's sum to about 1. Each feature is normal, and its covariance is the
    Laplacian's pseudo-inverse plus a diagonal of noise.

    Parameters
    ----------
    n_nodes : int, default=1000
        A multiple of n_clusters x n_groups, up to 10,000.
    n_clusters : int, default=4
    n_groups : int, default=2
    n_features : int, default=100
    probabilities : four floats, default=(0.8, 0.2, 0.15, 0.05)
        The chance of an edge if two nodes share cluster and group, the group alone, the cluster
        alone, or neither. The paper gives only their order.
    noise : two floats, default=(0.0, 0.2)
        The range of the nodes' noise variances.
    random_state : int, generator or None, default=None

    Returns
    -------
    BiasedGraph
        Its adjacency is weighted, and its communities are the clusters.

    References
    ----------
    "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering", arXiv 2512.09810.

    Examples
    --------
    >>> adjacency, groups, clusters, X = make_block_model(80, n_features=5, random_state=0)
    >>> adjacency.shape, X.shape
    ((80, 80), (80, 5))
    """
    check_options(
        _RULES,
        n_nodes=n_nodes,
        n_clusters=n_clusters,
        n_groups=n_groups,
        n_features=n_features,
        probabilities=probabilities,
        noise=noise,
        random_state=random_state,
    )
    n_blocks = n_clusters * n_groups
    if n_nodes % n_blocks or n_nodes > _MAX_NODES:
        raise InputError(
            Option("n_nodes"), f" must be a multiple of {n_blocks}, up to {_MAX_NODES:,}."
        )
    rng = generator(random_state)
    clusters, groups = np.divmod(rng.permutation(n_nodes) % n_blocks, n_groups)
    adjacency = _draw_graph(clusters, groups, probabilities, rng)
    if graphs.components(adjacency).any():
        raise InputError(
            "The graph falls apart. Raise the ",
            Option("probabilities"),
            " or ",
            Option("n_nodes"),
            ".",
        )
    _scale_to_unit_degrees(adjacency)
    X = _smooth_features(adjacency, n_features, rng)
    noise_variances = rng.uniform(min(noise), max(noise), (n_nodes, 1))
    X += np.sqrt(noise_variances) * rng.standard_normal(X.shape)
    return BiasedGraph(adjacency, groups, clusters, X.astype(np.float32, order="C"))


def _draw_graph(
    clusters: np.ndarray,
    groups: np.ndarray,
    probabilities: Sequence[float],
    rng: np.random.Generator,
) -> sparse.csr_array:
    """Return a symmetric graph with random weights, with each pair linked by its probability."""
    # An index into `probabilities`: 1 for different clusters, plus 2 for different groups.
    relations = (clusters[:, None] != clusters) + np.uint8(2) * (groups[:, None] != groups)
    chances = np.array(probabilities, np.float32)[relations]
    is_edge = rng.random(chances.shape, np.float32) < chances
    upper = sparse.csr_array(np.triu(is_edge, 1), dtype=float)
    upper.data = rng.uniform(*_WEIGHT_RANGE, upper.nnz)
    return upper + upper.T


def _scale_to_unit_degrees(adjacency: sparse.csr_array) -> None:
    """Scale rows and columns alike, in place, until each sums to about 1 (Sinkhorn's steps)."""
    scale = np.ones(adjacency.shape[0])
    for _ in range(_SCALING_STEPS):
        scale = np.sqrt(scale / (adjacency @ scale))
    adjacency.data *= np.repeat(scale, np.diff(adjacency.indptr)) * scale[adjacency.indices]


def _smooth_features(
    adjacency: sparse.csr_array, n_features: int, rng: np.random.Generator
) -> np.ndarray:
    """Return normal columns whose covariance is the pseudo-inverse of the graph's Laplacian."""
    n_nodes = adjacency.shape[0]
    # Adding 1 / n makes the Laplacian invertible, and centring takes that direction out again.
    precision = 1 / n_nodes - adjacency.toarray()
    precision[np.diag_indices(n_nodes)] += adjacency.sum(axis=1)
    factor = linalg.cholesky(precision.T, overwrite_a=True)
    X = linalg.solve_triangular(factor, rng.standard_normal((n_nodes, n_features)))
    X -= X.mean(axis=0)
    return X
