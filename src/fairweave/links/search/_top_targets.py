"""The best new targets of each source, separately for each type of pair.

Small graphs score all pairs. Larger ones score three shortlists per source: the nodes that two
steps reach most strongly, those one step further, and the best of its anchor's targets.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import hot_step, kernel, signed, unsigned
from fairweave._compute.simd import LANES, load, multiply_add, prefetch, spread, store, total
from fairweave._compute.threads import each, in_blocks
from fairweave._compute.workers import on_workers, shares_of
from fairweave._inputs.pairs import N_PAIR_TYPES, PairTyping
from fairweave.links.lists import NO_TARGET, Candidates
from fairweave.links.search._anchors import AnchorSearch, SourceBatch
from fairweave.links.search._scorer import Scorer
from fairweave.links.search._shortlists import (
    N_SHORTLISTS,
    Query,
    Shortlists,
    compiled_type_of_pair,
    shortlist,
)
from fairweave.links.search._walks import (
    INVERSE_DEGREE,
    TWO_STEPS,
    FarReach,
    Reach,
    Walks,
    clear_reach,
    signals,
    walk_third_step,
    walk_two_steps,
)

ALL_PAIRS_UP_TO = 4096  # nodes

# A source next to one node in this many scores all nodes. All such hubs together cost at most
# this many times the edges.
_HUB_RATIO = 64

_BY_TWO_STEPS, _BY_THREE_STEPS, _BY_ANCHOR = range(N_SHORTLISTS)
_SPARE = (24, 24, 8)  # Each shortlist has this many more nodes of each type than are wanted.


class _Job(NamedTuple):
    """The arguments of `find_candidates` that every worker needs."""

    scorer: Scorer
    graph: sparse.csr_array
    typing: PairTyping
    depth: int
    exhaustive: bool


class _Request(NamedTuple):
    """What the kernel must find, and among which nodes."""

    sources: np.ndarray
    n_wanted: np.ndarray  # (row, type)
    typing: PairTyping
    indptr: np.ndarray  # With `indices`, the graph: a source's neighbors are excluded.
    indices: np.ndarray
    all_nodes: np.ndarray


class _Best(NamedTuple):
    """The `scores` and `targets` of `Candidates`, while they are being filled."""

    scores: np.ndarray
    targets: np.ndarray


class _Scratch(NamedTuple):
    """One thread's scratch space."""

    reach: Reach
    far: FarReach
    marks: np.ndarray  # See `Query`.
    estimates: np.ndarray  # One for each walk in `reach`, or in `far`.
    source_vector: np.ndarray  # Multiplied by the scorer's weights.
    shortlists: Shortlists

    @classmethod
    def empty(cls, scorer: Scorer, depth: int) -> "_Scratch":
        reach = Reach.empty(scorer.walks)
        far = FarReach.empty(scorer.walks, N_PAIR_TYPES * (depth + _SPARE[_BY_TWO_STEPS]))
        return cls(
            reach,
            far,
            marks=np.full(len(scorer.vectors), -1, np.int32),
            estimates=np.empty(max(len(reach.nodes), len(far.nodes)), np.float32),
            source_vector=np.empty_like(scorer.vector_weights),
            shortlists=Shortlists.empty(depth + max(_SPARE)),
        )


def find_candidates(
    scorer: Scorer,
    graph: sparse.csr_array,
    typing: PairTyping,
    sources: np.ndarray,
    depth: int,
    exhaustive: bool = False,
) -> Candidates:
    """Return up to `depth` targets of each type for each source: never itself or a neighbor.

    With `exhaustive`, all pairs are scored however large the graph is.
    """
    job = _Job(scorer, graph, typing, depth, exhaustive)
    shares = shares_of(len(sources), 256, 1)
    if len(shares) == 1:
        return _find_on_threads(job, sources)
    parts = on_workers(_find_on_threads, job, (sources[share] for share in shares))
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


def _find_on_threads(job: _Job, sources: np.ndarray) -> Candidates:
    scorer, graph, typing, depth, exhaustive = job
    n_eligible = _count_eligible(graph, typing, sources)
    all_nodes = np.arange(graph.shape[1], dtype=np.int32)
    n_wanted = np.minimum(n_eligible, depth)
    request = _Request(sources, n_wanted, typing, graph.indptr, graph.indices, all_nodes)
    shape = (len(sources), N_PAIR_TYPES, depth)
    best = _Best(np.full(shape, -np.inf), np.full(shape, NO_TARGET, np.int32))

    def search(batches: Iterable[SourceBatch]) -> None:
        scratch = _Scratch.empty(scorer, depth)
        for batch in batches:
            _search_batch(scorer, request, batch, scratch, best)

    def search_all_pairs(start: int, stop: int) -> None:
        search([SourceBatch.without_anchor(np.arange(start, stop))])

    if exhaustive or len(all_nodes) <= ALL_PAIRS_UP_TO:
        in_blocks(search_all_pairs, len(sources), 64)
    else:
        each(search, AnchorSearch(scorer, typing, depth).tasks(sources))
    return Candidates(sources, best.targets, best.scores, n_eligible)


def _count_eligible(graph: sparse.csr_array, typing: PairTyping, sources: np.ndarray) -> np.ndarray:
    """Count by (source, type) the nodes that are neither the source nor its neighbors."""
    counts = typing.count_targets(sources)
    _subtract_excluded(graph.indptr, graph.indices, typing, sources, counts)
    return counts


@kernel
def _subtract_excluded(
    indptr: np.ndarray,
    indices: np.ndarray,
    typing: PairTyping,
    sources: np.ndarray,
    counts: np.ndarray,
) -> None:
    source_groups, target_groups = typing
    for row, source in enumerate(sources):
        group = source_groups[source]
        counts[row, compiled_type_of_pair(group, target_groups[source])] -= 1
        for entry in range(indptr[source], indptr[source + 1]):
            counts[row, compiled_type_of_pair(group, target_groups[indices[entry]])] -= 1


@kernel
def _search_batch(
    scorer: Scorer, request: _Request, batch: SourceBatch, scratch: _Scratch, best: _Best
) -> None:
    """Fill the rows of `best` that belong to the batch's sources."""
    sources, n_wanted, typing, indptr, indices, all_nodes = request
    source_groups, target_groups = typing
    marks = scratch.marks
    for position, row in enumerate(batch.rows):
        source = signed(sources[row])
        query = Query(source, source_groups[source], row, target_groups, marks, n_wanted)
        marks[source] = row
        for entry in range(indptr[source], indptr[source + 1]):
            marks[indices[entry]] = row
        _weigh_vector(scorer, source, scratch.source_vector)
        n_walks = walk_two_steps(scorer.walks, source, scratch.reach)

        if len(batch.targets):
            _score_shortlists(scorer, query, batch, position, n_walks, scratch, best)
        is_hub = (indptr[source + 1] - indptr[source]) * _HUB_RATIO >= len(all_nodes)
        if is_hub or _lacks_targets(query, best):
            _score_targets(scorer, query, all_nodes, scratch, best)
        clear_reach(scorer.walks, source, scratch.reach, n_walks)


@hot_step
def _weigh_vector(scorer: Scorer, node: int, out: np.ndarray) -> None:
    for at in range(0, len(out), LANES):
        store(out, at, load(scorer.vectors, (node, at)) * load(scorer.vector_weights, at))


@hot_step
def _lacks_targets(query: Query, best: _Best) -> bool:
    """Return whether any type has fewer targets so far than are wanted."""
    for pair_type in range(N_PAIR_TYPES):
        n_wanted = query.n_wanted[query.row, pair_type]
        if n_wanted and best.targets[query.row, pair_type, n_wanted - 1] == NO_TARGET:
            return True
    return False


@hot_step
def _score_shortlists(
    scorer: Scorer,
    query: Query,
    batch: SourceBatch,
    position: int,
    n_walks: int,
    scratch: _Scratch,
    best: _Best,
) -> None:
    """Make and score the three shortlists of the source at `position` in its batch."""
    weights, reached = scratch.reach
    shortlists = scratch.shortlists
    depth = best.targets.shape[2]
    for stage in range(N_SHORTLISTS):
        estimates = scratch.estimates
        if stage == _BY_TWO_STEPS:
            targets = reached[:n_walks]
            for at in range(n_walks):
                estimates[at] = weights[unsigned(targets[at]), TWO_STEPS]
        elif stage == _BY_THREE_STEPS:
            targets = scratch.far.nodes[: _estimate_third_steps(scorer.walks, scratch)]
        else:
            targets = batch.targets
            estimates = batch.estimates[position]
        shortlist(targets, estimates, query, stage, depth + _SPARE[stage], shortlists)
        for pair_type in range(N_PAIR_TYPES):
            listed = shortlists.nodes[pair_type, : shortlists.sizes[pair_type]]
            _score_targets(scorer, query, listed, scratch, best)


@hot_step
def _estimate_third_steps(walks: Walks, scratch: _Scratch) -> int:
    """Walk on from the shortlisted nodes, and return the number of walks.

    The estimate for a walk's end is (the weight that reaches it)^2 / its degree.
    """
    shortlists = scratch.shortlists
    n_walks = signed(0)
    for pair_type in range(N_PAIR_TYPES):
        listed = shortlists.nodes[pair_type, : shortlists.sizes[pair_type]]
        n_walks = walk_third_step(walks, listed, scratch.reach, scratch.far, n_walks)
    weights, ends = scratch.far
    estimates = scratch.estimates
    for at in range(n_walks):
        end = unsigned(ends[at])
        estimates[at] = weights[end] ** 2 * walks.nodes[end, INVERSE_DEGREE]
        weights[end] = 0
    return n_walks


@hot_step
def _score_targets(
    scorer: Scorer, query: Query, targets: np.ndarray, scratch: _Scratch, best: _Best
) -> None:
    """Score those `targets` that are neither excluded nor scored yet, and keep the best."""
    source, source_group, row, target_groups, marks, _ = query
    vectors, _, walks, signal_weights, intercept = scorer
    source_vector = scratch.source_vector
    reach_weights = scratch.reach.weights
    best_scores = best.scores
    for at in range(len(targets)):
        target = signed(targets[at])
        if marks[target] == row:
            continue
        marks[target] = row
        pair_type = signed(compiled_type_of_pair(source_group, target_groups[target]))
        next_target = signed(targets[min(at + 1, len(targets) - 1)])
        score = intercept + _dot(vectors, target, source_vector, next_target)
        for column, value in enumerate(signals(walks, source, target, reach_weights)):
            score += signal_weights[column] * value
        if score >= best_scores[row, pair_type, -1]:
            _insert(best, row, pair_type, score, target)


@hot_step
def _dot(vectors: np.ndarray, node: int, other: np.ndarray, next_node: int) -> float:
    """Return ``vectors[node] @ other``, and meanwhile fetch the vector of `next_node`."""
    # Four sums take turns, so that no addition waits for the one before.
    a = b = c = d = spread(np.float32(0))
    for at in range(0, len(other), LANES):
        prefetch(vectors, (next_node, at))
        updated = multiply_add(load(vectors, (node, at)), load(other, at), a)
        a, b, c, d = b, c, d, updated
    return total(a + b + c + d)


@hot_step
def _insert(best: _Best, row: int, pair_type: int, score: float, target: int) -> None:
    """Insert into a sorted list, if the target belongs there. Ties go to the lower node."""
    scores, targets = best
    depth = targets.shape[2]
    at = depth
    while at > 0:
        score_above = scores[row, pair_type, at - 1]
        target_above = targets[row, pair_type, at - 1]
        if not (score > score_above or (score == score_above and target < target_above)):
            break
        if at < depth:
            scores[row, pair_type, at] = score_above
            targets[row, pair_type, at] = target_above
        at -= 1
    if at < depth:
        scores[row, pair_type, at] = score
        targets[row, pair_type, at] = target
