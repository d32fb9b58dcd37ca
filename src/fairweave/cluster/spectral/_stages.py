"""From graphs to embeddings, with the clumps set aside."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fairweave._compute.threads import each
from fairweave.cluster.balance._sizes import MOST_SUGGESTED
from fairweave.cluster.spectral._clumps import (
    Clump,
    embed_without_clumps,
    is_rest_enough,
    lies_outside_clumps,
)
from fairweave.cluster.spectral._eigengap import Suggestion, suggest
from fairweave.cluster.spectral._embedding import Spectrum, spectrum
from fairweave.cluster.spectral._graphs import Graphs

_log = logging.getLogger("fairweave")


@dataclass(frozen=True)
class Health:
    """What the graph and the eigensolver say about how far to trust a clustering.

    Attributes
    ----------
    component_sizes : tuple of int
        The connected components before any edge was added for fairness, largest first.
    unmet_quotas : int
        Rows whose neighborhood could not be made fair.
    clumps : tuple of Clump
        Nearly cut-off sets of rows, each too small to be a cluster. Largest first.
    residual : float
        The largest residual among the embedding's eigenvectors.
    converged : bool
    """

    component_sizes: tuple[int, ...]
    unmet_quotas: int
    clumps: tuple[Clump, ...]
    residual: float
    converged: bool


class Embeddings(NamedTuple):
    """Eigenvectors, in the order of the graphs' nodes, and what they showed."""

    affinity: np.ndarray  # Of the graph that was asked for, with a column for each cluster.
    plain: np.ndarray  # The same of the plain graph, without the fairness constraint.
    affinity_without_clumps: np.ndarray  # These two have spare columns.
    plain_without_clumps: np.ndarray
    health: Health
    suggestion: Suggestion | None


def embed_graphs(
    given: Graphs,
    codes: np.ndarray,
    n_clusters: int | None,
    size_min: int,
    count_range: tuple[int, int] | None,
    *,
    fair_embedding: bool,
    normalized: bool,
    tolerance: float | None,
    rng: np.random.Generator,
) -> Embeddings:
    """Embed both graphs. `codes` are the rows' groups, and the options are the estimator's.

    Without `n_clusters`, the number is chosen within `count_range`.
    """
    if count_range and count_range[0] > MOST_SUGGESTED:
        n_clusters = count_range[0]
    _log.info("Embedding the graph")
    codes = codes[given.order]
    n_nodes = len(codes)
    n_vectors = n_clusters or max((count_range or [2])[0], min(MOST_SUGGESTED + 1, n_nodes // 4))
    # Balanced rounding only starts from the embeddings, so rougher ones serve it as well.
    solve = partial(spectrum, n_components=n_vectors, tol=1e-3 if tolerance is None else 1e-2)
    affinity_rng, plain_rng = rng.spawn(2)
    embed_affinity = partial(
        _embed_affinity,
        codes=codes if fair_embedding else None,
        solve=partial(solve, normalized=normalized, rng=affinity_rng),
    )
    embed_plain = partial(solve, codes=None, normalized=True, rng=plain_rng)
    jobs = partial(embed_affinity, given), partial(embed_plain, given.plain)
    affinity, plain = each(lambda job: job(), jobs)

    clumps, plain_vectors = embed_without_clumps(
        given.plain, plain, given.cut_off, n_vectors, size_min, embed_plain
    )
    clump_nodes = np.concatenate([np.empty(0, int), *clumps])
    is_useful = lies_outside_clumps(affinity, clump_nodes)
    useful = affinity._replace(
        values=affinity.values[is_useful], vectors=affinity.vectors[:, is_useful]
    )
    # The paper's method with a given number of clusters uses the eigenvectors as they come.
    lacks_vectors = is_useful.sum() < n_vectors and (tolerance is not None or n_clusters is None)
    rest = np.delete(np.arange(n_nodes), clump_nodes)
    if lacks_vectors and is_rest_enough(given.plain, rest, n_vectors):
        useful = embed_affinity(_leaving_out(given, clump_nodes))

    suggestion = None
    if n_clusters is None:
        suggestion = suggest(useful.values, *count_range or (2, MOST_SUGGESTED))
        n_clusters = suggestion.n_clusters

    return Embeddings(
        affinity=affinity.vectors[:, :n_clusters],
        plain=plain.vectors[:, :n_clusters],
        affinity_without_clumps=useful.vectors,
        plain_without_clumps=plain_vectors,
        health=_health(given, clumps, affinity),
        suggestion=suggestion,
    )


def _embed_affinity(
    given: Graphs, codes: np.ndarray | None, solve: Callable[..., Spectrum]
) -> Spectrum:
    """Embed the nodes that represent themselves. Others copy their representative, or lie at 0."""
    if given.representatives is None:
        return solve(given.affinity, codes=codes)
    n_nodes = len(given.representatives)
    kept = np.flatnonzero(given.representatives == np.arange(n_nodes))
    found = solve(given.affinity[kept][:, kept], codes=None if codes is None else codes[kept])
    vectors = np.zeros((n_nodes + 1, len(found.values)))  # The last row serves the index -1.
    vectors[kept] = found.vectors
    mass = np.zeros(n_nodes)
    mass[kept] = found.mass
    return found._replace(vectors=vectors[given.representatives], mass=mass)


def _leaving_out(given: Graphs, nodes: np.ndarray) -> Graphs:
    """Return the same graphs, with `nodes` left out of the embedding."""
    if given.representatives is None:
        representatives = np.arange(len(given.order))
    else:
        representatives = given.representatives.copy()
    representatives[nodes] = -1
    return given._replace(representatives=representatives)


def _health(given: Graphs, clumps: list[np.ndarray], found: Spectrum) -> Health:
    largest_first = sorted(clumps, key=len, reverse=True)
    return Health(
        component_sizes=tuple(sorted(given.component_sizes.tolist(), reverse=True)),
        unmet_quotas=given.n_unmet,
        clumps=tuple(Clump(np.sort(given.order[nodes])) for nodes in largest_first),
        residual=found.residual,
        converged=found.converged,
    )
