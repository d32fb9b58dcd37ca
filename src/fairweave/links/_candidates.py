"""The best new partners of each node, separately for each type of pair.

Small graphs score all pairs. Larger ones score three shortlists per node: the nodes that two
steps reach most strongly, those one step further, and the best of its pool by vectors and degree.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import hot_step, kernel, signed, unsigned
from fairweave._compute.simd import LANES, load, multiply_add, prefetch, spread, store, total
from fairweave._compute.threads import each, in_blocks
from fairweave._compute.workers import on_workers, shares_of
from fairweave.links._pools import Pool, Pools
from fairweave.links._scorer import Scorer
from fairweave.links._shortlists import Query, Shortlists, shortlist, type_of
from fairweave.links._walks import THIRD_STEPS, Walks, erase, signals, trail_for, walk_from, walk_on

ALL_PAIRS_UP_TO = 4096  # nodes
_HUB = (
    64  # A node next to one in this many scores all. That costs at most this many times the edges.
)
_TWO_STEPS, _THREE_STEPS = 0, 1  # The pool comes last.
_SPARE = 24, 24, 8  # Each shortlist has this many more nodes of each type than are wanted.


class Partners(NamedTuple):
    """The best first, with shape (source, type, depth). Empty places have score -inf."""

    scores: np.ndarray
    nodes: np.ndarray

    @classmethod
    def empty(cls, n_sources: int, depth: int) -> "Partners":
        return cls(
            np.full((n_sources, 3, depth), -np.inf), np.full((n_sources, 3, depth), -1, np.int32)
        )


class Work(NamedTuple):
    """One thread's scratch space."""

    weight: np.ndarray  # With `reached`, the trail of `walk_from`.
    reached: np.ndarray
    far: tuple[np.ndarray, np.ndarray]  # The trail of `walk_on`.
    seen_by: np.ndarray
    merits: np.ndarray
    own: np.ndarray  # The source's weighted vector.
    shortlists: Shortlists

    @classmethod
    def of(cls, scorer: Scorer, depth: int) -> "Work":
        n, (weight, reached) = len(scorer.vectors), trail_for(scorer.walks)
        far, seen_by = (
            (np.zeros(n, np.float32), np.empty(3 * THIRD_STEPS * (depth + _SPARE[0]), np.int32)),
            np.full(n, -1, np.int32),
        )
        floats = (
            np.empty(max(len(reached), len(far[1])), np.float32),
            np.empty_like(scorer.vector_weights),
        )
        return cls(weight, reached, far, seen_by, *floats, Shortlists.of(depth + max(_SPARE)))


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
    everyone = np.arange(n, dtype=np.int32)

    def search(pools: Iterable[Pool]) -> None:
        work, edges = Work.of(scorer, depth), (graph.indptr, graph.indices, sides)
        for pool in pools:
            _search(scorer, edges, (sources, wanted, everyone), pool, work, out)

    if exhaustive or n <= ALL_PAIRS_UP_TO:
        in_blocks(lambda a, b: search([Pool.empty(np.arange(a, b))]), len(sources), 64)
    else:
        each(search, Pools(scorer, sides, depth).batches(sources))
    return out


@hot_step
def _dot(vectors: np.ndarray, node: int, other: np.ndarray, following: int) -> float:
    a = b = c = d = spread(np.float32(0))  # Four sums, so that no addition waits for the last.
    for at in range(0, len(other), LANES):
        prefetch(vectors, (following, at))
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
            counts[place, type_of(own[place], sides[indices[entry]])] -= 1


@hot_step
def _score(scorer: Scorer, query: Query, nodes: np.ndarray, work: Work, out: Partners) -> None:
    """Score those of the `nodes` that the source has not seen."""
    (source, place, sides, seen_by, _), (vectors, _, walks, weights, intercept) = query, scorer
    own, trail, scores = work.own, work.weight, out.scores
    for at in range(len(nodes)):
        node = signed(nodes[at])
        if seen_by[node] == place:
            continue
        seen_by[node], kind = place, type_of(sides[source], sides[node])
        score = intercept + _dot(vectors, node, own, signed(nodes[min(at + 1, len(nodes) - 1)]))
        for column, value in enumerate(signals(walks, source, node, trail)):
            score += weights[column] * value
        if score >= scores[place, kind, -1]:
            _offer(out, place, kind, score, node)


@hot_step
def _third_step(walks: Walks, work: Work) -> int:
    """Walk on from the shortlisted nodes. Set the merits of the ends, and return their number."""
    (_, listed, sizes, _), (weight, nodes), size = work.shortlists, work.far, signed(0)
    for kind in range(3):
        size = walk_on(walks, listed[kind, : sizes[kind]], work.weight, work.far, size)
    for at in range(size):
        node = unsigned(nodes[at])
        work.merits[at], weight[node] = weight[node] ** 2 * walks.nodes[node, 0], 0
    return size


@hot_step
def _score_shortlists(
    scorer: Scorer, query: Query, pool: Pool, row: int, n_reached: int, work: Work, out: Partners
) -> None:
    (_, listed, sizes, _), depth = work.shortlists, out.nodes.shape[2]
    for number in range(3):
        if number == _TWO_STEPS:
            nodes, merits = work.reached[:n_reached], work.merits
            for at in range(n_reached):
                merits[at] = work.weight[unsigned(nodes[at]), 1]
        elif number == _THREE_STEPS:
            nodes, merits = work.far[1][: _third_step(scorer.walks, work)], work.merits
        else:
            nodes, merits = pool.nodes, pool.merits[row]
        shortlist(nodes, merits, query, number, depth + _SPARE[number], work.shortlists)
        for kind in range(3):
            _score(scorer, query, listed[kind, : sizes[kind]], work, out)


@kernel
def _search(
    scorer: Scorer, graph: tuple, queries: tuple, pool: Pool, work: Work, out: Partners
) -> None:
    (indptr, indices, sides), (sources, wanted, everyone), seen_by = graph, queries, work.seen_by
    for row, place in enumerate(pool.places):
        source = signed(sources[place])
        query, seen_by[source] = Query(source, place, sides, seen_by, wanted), place
        for entry in range(indptr[source], indptr[source + 1]):
            seen_by[indices[entry]] = place
        for at in range(0, len(work.own), LANES):
            store(
                work.own, at, load(scorer.vectors, (source, at)) * load(scorer.vector_weights, at)
            )
        n_reached = walk_from(scorer.walks, source, work.weight, work.reached)
        if len(pool.nodes):
            _score_shortlists(scorer, query, pool, row, n_reached, work, out)
        needs_all = (indptr[source + 1] - indptr[source]) * _HUB >= len(sides)
        for kind in range(3):
            last = wanted[place, kind] - 1
            needs_all |= last >= 0 and out.nodes[place, kind, last] < 0
        if needs_all:
            _score(scorer, query, everyone, work, out)
        erase(scorer.walks, source, work.weight, work.reached, n_reached)
