"""The stages from neighborhoods to labels: unite, embed, set clumps aside, and round."""

import logging
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave import graphs
from fairweave.cluster._clumps import Clump, cut_off_sets, look_past_clumps, spread_vectors
from fairweave.cluster._embedding import spectrum
from fairweave.cluster._refine import smallest_size
from fairweave.cluster._rounding import balanced_labels, by_size, kmeans_labels
from fairweave.neighbors import Neighborhoods
from fairweave.threads import each

_log = logging.getLogger("fairweave")


@dataclass(frozen=True)
class Health:
    """What the graph and the eigensolver say about how far to trust a clustering.

    Attributes
    ----------
    component_sizes : tuple of int
        The connected components of the plain graph, largest first.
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


class Graphs(NamedTuple):
    """Symmetric graphs whose node i is row ``order[i]``, and what building them showed."""

    order: np.ndarray
    plain: sparse.csr_array
    affinity: sparse.csr_array
    component_sizes: np.ndarray
    cut_off: list[np.ndarray]
    n_unmet: int


class Partition(NamedTuple):
    """A clustering, in the order of the rows."""

    labels: np.ndarray
    embedding: np.ndarray
    plain_embedding: np.ndarray
    health: Health


def unite(found: Neighborhoods, floor: int) -> Graphs:
    """Make both graphs symmetric, and note the parts of under `floor` nodes that are cut off."""
    order, lists, fair, n_unmet = found
    united = each(graphs.union, [lists] if fair is lists else [lists, fair])
    component = graphs.components(united[0])
    cut_off = cut_off_sets(lists, united[0], component, floor)
    return Graphs(order, united[0], united[-1], np.bincount(component), cut_off, n_unmet)


def partition(
    given: Graphs,
    codes: np.ndarray,
    n_clusters: int,
    *,
    fair_embedding: bool,
    normalized: bool,
    tolerance: float | None,
    rng: np.random.Generator,
) -> Partition:
    """Cluster the rows, whose groups are `codes`. The options are the estimator's."""
    order, position, codes = given.order, graphs.inverse(given.order), codes[given.order]

    _log.info("Embedding the graph")
    # Balanced rounding only starts from the embeddings, so rougher ones serve it as well.
    solve = partial(spectrum, n_components=n_clusters, tol=1e-3 if tolerance is None else 1e-2)
    own_rng, plain_rng = rng.spawn(2)
    constraint = codes if fair_embedding else None
    solve_own = partial(solve, codes=constraint, normalized=normalized, rng=own_rng)
    solve_plain = partial(solve, codes=None, normalized=True, rng=plain_rng)
    jobs = partial(solve_own, given.affinity), partial(solve_plain, given.plain)
    own, plain = each(lambda job: job(), jobs)
    floor = smallest_size(len(codes), n_clusters)
    clumps, plain_vectors = look_past_clumps(
        given.plain, plain, given.cut_off, n_clusters, floor, solve_plain
    )

    _log.info("Assigning rows to clusters")
    if tolerance is None:
        labels = kmeans_labels(own.vectors[:, :n_clusters], rng)
    else:
        own_vectors = spread_vectors(own, np.concatenate([np.empty(0, int), *clumps]))
        embeddings = [part for part in (own_vectors, plain_vectors) if part.shape[1] >= n_clusters]
        labels = balanced_labels(given.plain, embeddings, codes, n_clusters, tolerance, rng)

    health = Health(
        tuple(sorted(given.component_sizes.tolist(), reverse=True)),
        given.n_unmet,
        tuple(Clump(np.sort(order[nodes])) for nodes in sorted(clumps, key=len, reverse=True)),
        own.residual,
        own.converged,
    )
    embedding, plain_embedding = (part.vectors[position, :n_clusters] for part in (own, plain))
    return Partition(by_size(labels[position]), embedding, plain_embedding, health)
