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
from fairweave.datasets._graphs import BiasedGraph
from fairweave.errors import InputError

MOST_NODES = 10_000  # The Laplacian is dense.
SCALING_STEPS = 50


def _several(count: int, rule: Rule) -> Rule:
    return Rule(
        lambda value: np.shape(value) == (count,) and all(map(rule.accepts, value)),
        f"{count} values, each {rule.wording}",
    )


_RULES = {
    "n_nodes": integer(3),
    "n_clusters": integer(1),
    "n_groups": integer(2),
    "n_features": integer(1),
    "probabilities": _several(4, number(0, 1)),
    "noise": _several(2, number(0)),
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
    """
    given = locals()
    check_options(_RULES, **{name: given[name] for name in _RULES})
    if n_nodes % (n_blocks := n_clusters * n_groups) or n_nodes > MOST_NODES:
        raise InputError(f"n_nodes must be a multiple of {n_blocks}, up to {MOST_NODES:,}.")
    rng = generator(random_state)
    clusters, groups = np.divmod(rng.permutation(n_nodes) % n_blocks, n_groups)
    kinds = (clusters[:, None] != clusters) + np.uint8(2) * (groups[:, None] != groups)
    drawn = rng.random(kinds.shape, np.float32) < np.array(probabilities, np.float32)[kinds]
    half = sparse.csr_array(np.triu(drawn, 1), dtype=float)
    half.data = rng.uniform(0.1, 2, half.nnz)
    weights, scale = half + half.T, np.ones(n_nodes)
    if graphs.components(weights).any():
        raise InputError("The graph falls apart. Raise the probabilities or n_nodes.")
    for _ in range(SCALING_STEPS):
        scale = np.sqrt(scale / (weights @ scale))
    weights.data *= np.repeat(scale, np.diff(weights.indptr)) * scale[weights.indices]

    # Adding 1 / n makes the Laplacian invertible, and centring takes that direction out again.
    precision = 1 / n_nodes - weights.toarray()
    precision[np.diag_indices(n_nodes)] += weights.sum(axis=1)
    factor = linalg.cholesky(precision.T, overwrite_a=True)
    X = linalg.solve_triangular(factor, rng.standard_normal((n_nodes, n_features)))
    X -= X.mean(axis=0)
    X += np.sqrt(rng.uniform(min(noise), max(noise), (n_nodes, 1))) * rng.standard_normal(X.shape)
    return BiasedGraph(weights, groups, clusters, X.astype(np.float32, order="C"))
