"""The best new partners of each node, separately for each type of pair.

Small graphs score all pairs. Larger ones score two shortlists per node: the nodes that two steps
reach most strongly, and the best by vectors and degree alone. On very large graphs the second
is borrowed from the most similar of a few thousand *anchors* in the node's own group.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave.kernels import hot_step, kernel, signed
from fairweave.links._walks import Walks, degree_signals, erase, signals, trail_for, walk_from
from fairweave.pairs import CROSS, NEITHER, SAME
from fairweave.simd import LANES, load, multiply_add, spread, store, total
from fairweave.threads import in_blocks
from fairweave.workers import on_workers, shares_of

ALL_PAIRS_UP_TO = 4096  # nodes
_SPARE = 64  # Each shortlist has this many more nodes of each type than are wanted.
_PRODUCTS = 2**39  # The multiplications that the shortlists by vector may take in all.


class Scorer(NamedTuple):
    """A logit: the weighted product of two nodes' vectors, plus their weighted `signals`."""

    vectors: np.ndarray  # (node, a whole number of LANES), float32
    vector_weights: np.ndarray
    walks: Walks
    signal_weights: np.ndarray
    intercept: float


class Partners(NamedTuple):
    """The best first, with shape (source, type, depth). Empty places have score -inf."""

    scores: np.ndarray
    nodes: np.ndarray

    @classmethod
    def empty(cls, n_sources: int, depth: int) -> "Partners":
        return cls(
            np.full((n_sources, 3, depth), -np.inf), np.full((n_sources, 3, depth), -1, np.int32)
        )


def count_candidates(graph: sparse.csr_array, sides: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Count the nodes of each type that each source is not yet linked to.

    `sides` is each node's group, or -1 where its pairs are of neither type.
    """
    own, sizes, rows = sides[sources], np.bincount(sides + 1), graph[sources]
    same = np.where(own >= 0, sizes[own + 1] - 1, 0)
    cross = np.where(own >= 0, len(sides) - sizes[0] - sizes[own + 1], 0)
    counts = np.c_[same, cross, len(sides) - 1 - same - cross]
    _subtract_neighbors(rows.indptr, rows.indices, own, sides, counts)
    return counts


def best_partners(
    scorer: Scorer,
    graph: sparse.csr_array,
    sides: np.ndarray,
    sources: np.ndarray,
    depth: int,
    exhaustive: bool = False,
) -> Partners:
    """Return up to `depth` partners of each type for each source: never itself or a neighbor."""
    job, shares = (scorer, graph, sides, depth, exhaustive), shares_of(len(sources), 256, 1)
    if len(shares) == 1:
        return _partners_of(job, sources)
    parts = on_workers(_partners_of, job, (sources[share] for share in shares))
    return Partners(*map(np.vstack, zip(*parts, strict=True)))


def _partners_of(job: tuple, sources: np.ndarray) -> Partners:
    scorer, graph, sides, depth, exhaustive = job
    n, out = len(sides), Partners.empty(len(sources), depth)
    wanted = np.minimum(count_candidates(graph, sides, sources), depth)
    if exhaustive or n <= ALL_PAIRS_UP_TO:
        shortlists, borrowed = np.empty((0, 0), np.int32), np.zeros(len(sources), np.int64)
    else:
        anchors, borrowed = np.unique(_anchors_of(scorer, sides, sources), return_inverse=True)
        shortlists = _shortlists(scorer, sides, anchors, depth + _SPARE)
    order = np.argsort(borrowed, kind="stable")  # Sources that share candidates share the cache.

    def search(start: int, stop: int) -> None:
        work = np.full(n, -1, np.int32), np.empty_like(scorer.vector_weights)
        _search(
            scorer,
            (graph.indptr, graph.indices, sides),
            (order[start:stop], sources, wanted, borrowed, shortlists),
            (*trail_for(scorer.walks), *work),
            Partners.empty(1, depth + _SPARE),
            out,
        )

    in_blocks(search, len(sources), max(128, n // 256))
    return out


def _anchors_of(scorer: Scorer, sides: np.ndarray, sources: np.ndarray) -> np.ndarray:
    vectors, anchors = scorer.vectors, sources.copy()
    stride = len(vectors) * vectors.size // _PRODUCTS + 1
    if stride == 1:
        return anchors

    def choose(side: int) -> None:
        asking, offered = (
            np.flatnonzero(sides[sources] == side),
            np.flatnonzero(sides == side)[::stride],
        )
        columns = (vectors[offered] * scorer.vector_weights).T

        def nearest(start: int, stop: int) -> None:
            at = asking[start:stop]
            anchors[at] = offered[(vectors[sources[at]] @ columns).argmax(axis=1)]

        in_blocks(nearest, len(asking), 1024)

    for side in np.unique(sides[sources]):
        choose(side)
    return anchors


def _shortlists(scorer: Scorer, sides: np.ndarray, anchors: np.ndarray, depth: int) -> np.ndarray:
    """Return each anchor's best nodes of each type, leaving paths out of the score."""
    vectors, out = scorer.vectors, Partners.empty(len(anchors), depth)
    popularity = degree_signals(scorer.walks) @ scorer.signal_weights[-3:]

    def fill(start: int, stop: int) -> None:
        rows, own = vectors[anchors[start:stop]] * scorer.vector_weights, sides[anchors[start:stop]]
        part = Partners(out.scores[start:stop], out.nodes[start:stop])
        for first in range(0, len(vectors), 4096):
            _offer_all(rows @ vectors[first : first + 4096].T, first, popularity, own, sides, part)

    in_blocks(fill, len(anchors), 256)
    return out.nodes.reshape(len(anchors), -1)


@hot_step
def _type_of(side: int, other: int) -> int:
    return NEITHER if side < 0 or other < 0 else SAME if side == other else CROSS


@hot_step
def _dot(vectors: np.ndarray, node: int, other: np.ndarray) -> float:
    a = b = c = d = spread(np.float32(0))  # Four sums, so that no addition waits for the last.
    for at in range(0, len(other), LANES):
        a, b, c, d = b, c, d, multiply_add(load(vectors, (node, at)), load(other, at), a)
    return total(a + b + c + d)


@hot_step
def _offer(best: Partners, place: int, kind: int, score: float, node: int) -> None:
    """Insert into a sorted list, if the node belongs there. Ties go to the lower node."""
    (scores, nodes), at = best, best.nodes.shape[2]
    while at and (
        score > scores[place, kind, at - 1]
        or (score == scores[place, kind, at - 1] and node < nodes[place, kind, at - 1])
    ):
        at -= 1
        if at + 1 < nodes.shape[2]:
            scores[place, kind, at + 1] = scores[place, kind, at]
            nodes[place, kind, at + 1] = nodes[place, kind, at]
    if at < nodes.shape[2]:
        scores[place, kind, at], nodes[place, kind, at] = score, node


@kernel
def _subtract_neighbors(
    indptr: np.ndarray, indices: np.ndarray, own: np.ndarray, sides: np.ndarray, counts: np.ndarray
) -> None:
    for place in range(len(own)):
        for entry in range(indptr[place], indptr[place + 1]):
            counts[place, _type_of(own[place], sides[indices[entry]])] -= 1


@kernel
def _offer_all(
    products: np.ndarray,
    first: int,
    popularity: np.ndarray,
    own: np.ndarray,
    sides: np.ndarray,
    best: Partners,
) -> None:
    scores, last = best.scores, best.scores.shape[2] - 1
    for place in range(len(products)):
        for at in range(products.shape[1]):
            kind, score = (
                _type_of(own[place], sides[first + at]),
                products[place, at] + popularity[first + at],
            )
            if score > scores[place, kind, last]:
                _offer(best, place, kind, score, first + at)


@kernel
def _search(
    scorer: Scorer, graph: tuple, queries: tuple, work: tuple, near: Partners, out: Partners
) -> None:
    (indptr, indices, sides), (places, sources, wanted, borrowed, shortlists) = graph, queries
    (weight, reached, seen_by, own), (vectors, _, walks, signal_weights, _) = work, scorer
    near_nodes, near_scores, scores = near.nodes.reshape(-1), near.scores.reshape(-1), out.scores
    for place in places:
        source, side = sources[place], sides[sources[place]]
        seen_by[source] = place
        for entry in range(indptr[source], indptr[source + 1]):
            seen_by[indices[entry]] = place
        for at in range(0, len(own), LANES):
            store(own, at, load(vectors, (source, at)) * load(scorer.vector_weights, at))
        size = walk_from(walks, source, weight, reached)

        # The passes: two-step nodes, the shortlist, and everyone if a list is still short.
        for number in range(0 if len(shortlists) else 2, 3):
            candidates = shortlists[borrowed[place]] if number == 1 else near_nodes
            if number == 0:
                for at in range(len(near_nodes)):
                    near_nodes[at], near_scores[at] = -1, -np.inf
                for node in reached[:size]:
                    if seen_by[node] != place:
                        _offer(
                            near,
                            signed(0),
                            _type_of(side, sides[node]),
                            weight[node, 1],
                            signed(node),
                        )
            is_short = False
            for kind in range(3):
                is_short |= (
                    wanted[place, kind] > 0 and out.nodes[place, kind, wanted[place, kind] - 1] < 0
                )
            for at in range(len(candidates) if number < 2 else len(sides) * is_short):
                node = signed(candidates[at] if number < 2 else at)
                if node < 0 or seen_by[node] == place:
                    continue
                seen_by[node], kind = place, _type_of(side, sides[node])
                score = scorer.intercept + _dot(vectors, node, own)
                for column, value in enumerate(signals(walks, source, node, weight)):
                    score += signal_weights[column] * value
                if score >= scores[place, kind, -1]:
                    _offer(out, place, kind, score, node)
        erase(walks, source, weight, reached, size)
