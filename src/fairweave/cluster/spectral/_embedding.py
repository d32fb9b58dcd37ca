"""Spectral embeddings, ordinary and fair, without any n x n array."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from fairweave._compute.graphs import degrees, inverse, reordered, unweighted
from fairweave._compute.matmul import WIDTH, product
from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import as_adjacency, graph_with_groups
from fairweave._inputs.options import (
    BOOLEAN,
    N_JOBS,
    POSITIVE,
    RANDOM_STATE,
    Seed,
    check_options,
    generator,
    integer,
)
from fairweave.cluster.spectral._lobpcg import Operator, lowest_eigenpairs
from fairweave.cluster.spectral._multilevel import Hierarchy
from fairweave.errors import FairweaveWarning, InputError, Option

_MOST_DENSE_NODES = 200
_MOST_CACHED_NODES = 2**14  # Beyond, products are quicker if neighbors have near numbers.
_SPARE_VECTORS = 2  # They speed up the last ones that were asked for.
# Smoothing saves most iterations. A rough solution takes too few for that to pay.
_SMOOTHING_STEPS = 3
_FINE_TOL = 1e-4
_LEAST_RESIDUAL = 1e-9  # A step that lowers it further changes no eigenvalue beyond rounding.


class Spectrum(NamedTuple):
    """The lowest solutions of ``L h = lambda M h``: those asked for, then a few rougher ones."""

    values: np.ndarray
    vectors: np.ndarray  # (node, solution), with h' M h = 1
    mass: np.ndarray  # The diagonal of M: the degrees if normalised, else ones.
    residual: float  # The largest among those asked for, relative to the mean eigenvalue.
    converged: bool


_RULES = {
    "n_components": integer(1),
    "normalized": BOOLEAN,
    "tol": POSITIVE,
    "max_iter": integer(1),
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}

UNCONVERGED = "The eigensolver stopped at a residual of {:.1e}, so the embedding is approximate."


def spectral_embedding(
    adjacency: Any,
    n_components: int,
    *,
    sensitive_features: Any = None,
    normalized: bool = True,
    tol: float = 1e-6,
    max_iter: int = 200,
    n_jobs: int | None = -1,
    random_state: Seed = None,
) -> np.ndarray:
    """Embed a graph's nodes by the lowest eigenvectors of its Laplacian.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n_nodes, n_nodes)
        Non-negative weights. A directed graph stands for its union.
    n_components : int
    sensitive_features : array-like of shape (n_nodes,), optional
        If given, every column has the same mean in each group: fair spectral clustering
        (Kleindessner et al., 2019).
    normalized : bool, default=True
        Whether to solve ``L h = lambda D h``, or ``L h = lambda h``.
    tol : float, default=1e-6
        About the error of each eigenvector.
    max_iter : int, default=200
        If the residuals are still too large after this many steps, there is a warning.
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Returns
    -------
    embedding : ndarray of shape (n_nodes, n_components)
        Lowest first, with ``H' D H = I`` if normalized and ``H' H = I`` otherwise.

    References
    ----------
    .. [1] Kleindessner et al., "Guarantees for Spectral Clustering with Fairness Constraints",
       ICML 2019.

    Examples
    --------
    The second column tells the two ends of a path apart:

    >>> embedding = spectral_embedding([[0, 1], [1, 2], [2, 3]], 2)
    >>> bool(embedding[0, 1] * embedding[3, 1] < 0)
    True
    """
    options: dict[str, Any] = {"normalized": normalized, "tol": tol, "max_iter": max_iter}
    check_options(
        _RULES, n_components=n_components, n_jobs=n_jobs, random_state=random_state, **options
    )
    codes = None
    if sensitive_features is None:
        graph = as_adjacency(adjacency)
    else:
        graph, groups = graph_with_groups(adjacency, sensitive_features)
        codes = groups.codes
    if n_components > graph.shape[0]:
        raise InputError(
            Option("n_components"), f" is {n_components}, but there are {graph.shape[0]} nodes."
        )
    if (graph.data == 1).all():  # Products then need not read the weights.
        graph = unweighted(graph.indptr, graph.indices)
    order = np.arange(graph.shape[0])
    with use_threads(n_jobs):
        if len(order) > _MOST_CACHED_NODES:
            order = reverse_cuthill_mckee(graph, symmetric_mode=True)
            graph = reordered(graph, order)
            codes = None if codes is None else codes[order]
        found = spectrum(graph, n_components, codes=codes, rng=generator(random_state), **options)
    if not found.converged:
        warnings.warn(UNCONVERGED.format(found.residual), FairweaveWarning, stacklevel=2)
    return found.vectors[inverse(order), :n_components]


def spectrum(
    graph: sparse.csr_array,
    n_components: int,
    *,
    codes: np.ndarray | None,
    normalized: bool,
    tol: float,
    rng: np.random.Generator,
    max_iter: int = 200,
) -> Spectrum:
    """Solve for the lowest eigenvectors of a symmetric graph's Laplacian.

    With group `codes`, every vector has the same mean in each group, which is the constraint
    of fair spectral clustering. `tol` is about the error of a vector: a residual may be `tol`
    times the root of the block's largest eigenvalue, and need not be below 1e-9.
    """
    n = graph.shape[0]
    degree = degrees(graph)
    typical = degree.mean() or 1.0
    # A node without edges is a component like any other. Both masses make eigenvalues near 1.
    mass = np.where(degree > 0, degree, typical) if normalized else np.full(n, typical)
    root = np.sqrt(mass)[:, None]
    project, n_free = _fair_projection(codes, root)
    if n_free < n_components:
        raise InputError(
            f"{n - n_free + 1:,} groups in {n:,} rows leave no room for {n_components} fair "
            "clusters. Merge small groups, or cut a numeric attribute into bands."
        )
    width = min(math.ceil((n_components + _SPARE_VECTORS) / WIDTH) * WIDTH, n_free)

    # The solver works on y = sqrt(M) h, for which the problem is symmetric.
    diagonal = -degree
    scale = -1 / root[:, 0]

    def apply(block: np.ndarray) -> np.ndarray:
        return project(product(graph, block, diagonal, before=-scale, after=scale))

    def residual_limit(values: np.ndarray) -> float:
        return max(tol * np.sqrt(max(values[-1], 1e-10)), _LEAST_RESIDUAL)

    if n <= max(_MOST_DENSE_NODES, 4 * width):
        basis = np.linalg.eigh(project(np.eye(n))).eigenvectors[:, -n_free:].copy()
        solved = np.linalg.eigh(basis.T @ apply(basis))
        values = solved.eigenvalues[:width]
        vectors = basis @ solved.eigenvectors[:, :width]
    else:
        hierarchy = Hierarchy(graph, mass, width)

        def precondition(block: np.ndarray, largest_value: float) -> np.ndarray:
            shift = max(largest_value, 1e-10) / 2
            if tol <= _FINE_TOL:
                solved = hierarchy.solve_and_smooth(root * block, shift, _SMOOTHING_STEPS)
            else:
                solved = hierarchy.solve(root * block, shift)
            solved *= root
            return project(solved)

        # The noise stands in for coarse vectors that are missing or that the constraint removes.
        start = (rng.random((n, width)) - 0.5) * 1e-3 / np.sqrt(n)
        coarse = hierarchy.start(width)
        start[:, : coarse.shape[1]] += root * coarse
        values, vectors = lowest_eigenpairs(
            apply, precondition, project(start), n_components, residual_limit, max_iter
        )
    residuals = np.linalg.norm(apply(vectors) - vectors * values, axis=0)
    residual = float(residuals[:n_components].max())
    converged = bool(residual <= 1.01 * residual_limit(values))
    if normalized:
        return Spectrum(values, vectors / root, mass, residual, converged)
    return Spectrum(values * typical, vectors, np.ones(n), residual, converged)


def _fair_projection(codes: np.ndarray | None, root: np.ndarray) -> tuple[Operator, int]:
    """Return the in-place projection onto equal group means of ``y / root``, and its rank."""
    n = len(root)
    if codes is None:
        return lambda block: block, n
    present = np.bincount(codes) > 0
    codes = (np.cumsum(present) - 1)[codes]
    # The scaled group indicators are orthonormal. All of their span is forbidden, except the
    # one direction that moves every group's mean alike.
    lengths = np.sqrt(np.bincount(codes, root[:, 0] ** -2))
    indicators = sparse.csr_array((1 / (root[:, 0] * lengths[codes]), codes, np.arange(n + 1)))
    alike = np.bincount(codes) / lengths
    alike /= np.linalg.norm(alike)
    transposed = indicators.T

    def project(block: np.ndarray) -> np.ndarray:
        along = transposed @ block
        block -= indicators @ (along - np.outer(alike, alike @ along))
        return block

    return project, n - len(lengths) + 1
