"""The stages from graphs to labels: embed, set clumps aside, and round."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fairweave._compute import graphs
from fairweave._compute.threads import each
from fairweave.cluster._clumps import Clump, is_rest_enough, is_spread, look_past_clumps
from fairweave.cluster._count import MOST_SUGGESTED, Suggestion, suggest
from fairweave.cluster._embedding import Spectrum, spectrum
from fairweave.cluster._graphs import Graphs
from fairweave.cluster._refine import smallest_size
from fairweave.cluster._rounding import balanced_labels, by_size, kmeans_labels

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


class Partition(NamedTuple):
    """A clustering, in the order of the nodes. Only the clumps in `health` name rows."""

    labels: np.ndarray
    embedding: np.ndarray
    plain_embedding: np.ndarray
    health: Health
    suggestion: Suggestion | None


def partition(
    given: Graphs,
    codes: np.ndarray,
    n_clusters: int | None,
    *,
    fair_embedding: bool,
    normalized: bool,
    tolerance: float | None,
    rng: np.random.Generator,
) -> Partition:
    """Cluster the nodes, whose groups are `codes`. The options are the estimator's."""
    _log.info("Embedding the graph")
    n_vectors = n_clusters or max(2, min(MOST_SUGGESTED + 1, len(codes) // 4))
    # Balanced rounding only starts from the embeddings, so rougher ones serve it as well.
    solve = partial(spectrum, n_components=n_vectors, tol=1e-3 if tolerance is None else 1e-2)
    own_rng, plain_rng = rng.spawn(2)
    solve_own = partial(solve, normalized=normalized, rng=own_rng)
    solve_plain = partial(solve, codes=None, normalized=True, rng=plain_rng)
    constraint = codes if fair_embedding else None
    jobs = partial(_embed, given, constraint, solve_own), partial(solve_plain, given.plain)
    own, plain = each(lambda job: job(), jobs)
    floor = smallest_size(len(codes), n_clusters or MOST_SUGGESTED, given.is_network)
    clumps, plain_vectors = look_past_clumps(
        given.plain, plain, given.cut_off, n_vectors, floor, solve_plain
    )
    in_clump = np.concatenate([np.empty(0, int), *clumps])
    is_useful = is_spread(own, in_clump)
    useful = own._replace(values=own.values[is_useful], vectors=own.vectors[:, is_useful])
    is_short = is_useful.sum() < n_vectors and (tolerance is not None or n_clusters is None)
    if is_short and is_rest_enough(
        given.plain, np.delete(np.arange(len(codes)), in_clump), n_vectors
    ):
        # Clumps have used up the eigenvectors. Solve again without them.
        stand_ins = np.arange(len(codes)) if given.stand_ins is None else given.stand_ins.copy()
        stand_ins[in_clump] = -1
        useful = _embed(given._replace(stand_ins=stand_ins), constraint, solve_own)
    suggestion = None if n_clusters else suggest(useful.values)
    c = n_clusters or suggestion.n_clusters  # type: ignore[union-attr]

    _log.info("Assigning rows to clusters")
    if tolerance is None:
        labels = kmeans_labels(own.vectors[:, :c], rng)
    else:
        embeddings = [part for part in (useful.vectors, plain_vectors) if part.shape[1] >= c]
        floor = smallest_size(len(codes), c, given.is_network)
        labels = balanced_labels(given.plain, embeddings, codes, c, tolerance, floor, rng)

    health = Health(
        tuple(sorted(given.component_sizes.tolist(), reverse=True)),
        given.n_unmet,
        tuple(
            Clump(np.sort(given.order[nodes])) for nodes in sorted(clumps, key=len, reverse=True)
        ),
        own.residual,
        own.converged,
    )
    labels = by_size(labels[graphs.inverse(given.order)])[given.order]
    return Partition(labels, own.vectors[:, :c], plain.vectors[:, :c], health, suggestion)


def _embed(given: Graphs, codes: np.ndarray | None, solve: Callable[..., Spectrum]) -> Spectrum:
    """Embed the nodes that stand for themselves. Others copy their stand-in, or lie at 0."""
    if given.stand_ins is None:
        return solve(given.affinity, codes=codes)
    n = len(given.stand_ins)
    kept = np.flatnonzero(given.stand_ins == np.arange(n))
    found = solve(given.affinity[kept][:, kept], codes=None if codes is None else codes[kept])
    vectors, mass = np.zeros((n + 1, len(found.values))), np.zeros(n)
    vectors[kept], mass[kept] = found.vectors, found.mass
    return found._replace(vectors=vectors[given.stand_ins], mass=mass)
