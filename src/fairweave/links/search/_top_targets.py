"""The best new targets of each source, separately for each pool.

Small graphs score all pairs. Larger ones score three shortlists per source: the nodes that two
steps reach most strongly, those one step further, and the best of its anchor's targets. In a
directed graph they also score the source's followers, and whom its followees follow most.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import hot_step, kernel, signed, unsigned
from fairweave._compute.simd import LANES, load, multiply_add, prefetch, spread, store, total
from fairweave._compute.threads import each, in_blocks
from fairweave._compute.workers import on_workers, shares_of
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, NEITHER, NO_GROUP, SAME
from fairweave.links.lists import NO_TARGET, Candidates
from fairweave.links.search._anchors import AnchorSearch, SourceBatch
from fairweave.links.search._network import logit
from fairweave.links.search._pair_inputs import write_inputs
from fairweave.links.search._pools import Pools, pool_of
from fairweave.links.search._scorer import Scorer
from fairweave.links.search._shortlists import (
    N_SHORTLISTS,
    Query,
    Shortlists,
    shortlist,
)
from fairweave.links.search._walks import (
    INVERSE_DEGREE,
    MOST_THIRD_STEPS,
    ONE_STEP,
    TWO_STEPS,
    FarReach,
    Reach,
    Walks,
    clear_reach,
    degrees_of_source,
    signals,
    walk_further,
    walk_two_steps,
)

ALL_PAIRS_UP_TO = 4096  # nodes

# A source next to one node in this many scores all nodes. All such hubs together cost at most
# this many times the edges.
_HUB_RATIO = 64
_SCORED_TOGETHER = 64  # targets

_BY_TWO_STEPS, _BY_THREE_STEPS, _BY_ANCHOR, _BY_FOLLOWEES = range(N_SHORTLISTS)
_SPARE = (24, 24, 8, 8)  # Each shortlist has this many more nodes of a pool than are wanted.


class _Job(NamedTuple):
    """The arguments of `find_candidates` that every worker needs."""

    scorer: Scorer
    graph: sparse.csr_array
    pools: Pools
    exhaustive: bool


class _Request(NamedTuple):
    """What the kernel must find, and among which nodes."""

    sources: np.ndarray
    pools: Pools
    group_sizes: np.ndarray
    pool_sizes: np.ndarray  # The nodes that have each pool as cross-group targets.
    indptr: np.ndarray  # With `indices`, the graph: a source's neighbors are excluded.
    indices: np.ndarray
    all_nodes: np.ndarray


class _Best(NamedTuple):
    """The `scores` and `targets` of each source, with the columns of each pool in order."""

    scores: np.ndarray
    targets: np.ndarray
    bounds: np.ndarray


class _Scratch(NamedTuple):
    """One thread's scratch space."""

    reach: Reach
    far: FarReach
    marks: np.ndarray  # See `Query`.
    estimates: np.ndarray  # One for each walk in `reach`, or in `far`.
    source_vector: np.ndarray  # Multiplied by the scorer's weights.
    inputs: np.ndarray  # A row for each of the `unscored`, for the scorer's network.
    unscored: np.ndarray  # The targets that are being scored together.
    scores: np.ndarray  # Theirs.
    shortlists: Shortlists
    n_wanted: np.ndarray  # See `Query`.

    @classmethod
    def empty(cls, scorer: Scorer, pools: Pools) -> "_Scratch":
        lengths = np.ceil(np.outer(_SPARE, pools.efforts)).astype(np.int64)
        lengths += pools.foremost_depths
        lengths[_BY_ANCHOR] += pools.further_depths
        walks = scorer.nodes.walks
        reach = Reach.empty(walks, walks)
        far = FarReach.empty(walks, lengths[_BY_TWO_STEPS].sum())
        return cls(
            reach,
            far,
            marks=np.full(len(walks.nodes), -1, np.int32),
            estimates=np.empty(max(len(reach.nodes), len(far.nodes)), np.float32),
            source_vector=np.empty_like(scorer.vector_weights),
            inputs=np.empty((_SCORED_TOGETHER, len(scorer.network.hidden) - 1), np.float32),
            unscored=np.empty(_SCORED_TOGETHER, np.int32),
            scores=np.empty(_SCORED_TOGETHER),
            shortlists=Shortlists.empty(lengths),
            n_wanted=np.empty(len(pools.efforts), np.int64),
        )


def find_candidates(
    scorer: Scorer,
    graph: sparse.csr_array,
    pools: Pools,
    sources: np.ndarray,
    exhaustive: bool = False,
) -> Candidates:
    """Return each source's best targets of each pool: never itself, or any in its row of `graph`.

    With `exhaustive`, all pairs are scored however large the graph is.
    """
    job = _Job(scorer, graph, pools, exhaustive)
    shares = shares_of(len(sources), 256, 1)
    if len(shares) == 1:
        return _find_on_threads(job, sources)
    parts = on_workers(_find_on_threads, job, (sources[share] for share in shares))
    return Candidates.joined(parts)


def _find_on_threads(job: _Job, sources: np.ndarray) -> Candidates:
    scorer, graph, pools, exhaustive = job
    all_nodes = np.arange(graph.shape[1], dtype=np.int32)
    has_group = pools.groups != NO_GROUP
    group_sizes = np.bincount(pools.groups[has_group], minlength=1)
    pool_sizes = np.bincount(pools.cross_pools[has_group], minlength=len(pools.efforts))
    pool_sizes[NEITHER] = np.count_nonzero(~has_group)
    indptr = graph.indptr.astype(np.int64)
    indices = graph.indices.astype(np.int32, copy=False)
    request = _Request(sources, pools, group_sizes, pool_sizes, indptr, indices, all_nodes)
    shape = (len(sources), pools.bounds[-1])
    best = _Best(np.full(shape, -np.inf), np.full(shape, NO_TARGET, np.int32), pools.bounds)

    def search(batches: Iterable[SourceBatch]) -> None:
        scratch = _Scratch.empty(scorer, pools)
        for batch in batches:
            _search_batch(scorer, request, batch, scratch, best)

    def search_all_pairs(start: int, stop: int) -> None:
        search([SourceBatch.without_anchor(np.arange(start, stop))])

    if exhaustive or len(all_nodes) <= ALL_PAIRS_UP_TO:
        in_blocks(search_all_pairs, len(sources), 64)
    else:
        each(search, AnchorSearch(scorer, pools).tasks(sources))
    return Candidates.of_rows(sources, best.targets, best.scores)


@kernel
def _search_batch(
    scorer: Scorer, request: _Request, batch: SourceBatch, scratch: _Scratch, best: _Best
) -> None:
    """Fill the rows of `best` that belong to the batch's sources."""
    sources, pools, _, _, indptr, indices, all_nodes = request
    groups = pools.groups
    cross_pools = pools.cross_pools
    marks = scratch.marks
    walks = scorer.nodes.walks
    for position, row in enumerate(batch.rows):
        source = signed(sources[row])
        query = Query(source, groups[source], row, groups, cross_pools, marks, scratch.n_wanted)
        _count_wanted(request, query)
        marks[source] = row
        for entry in range(indptr[source], indptr[source + 1]):
            marks[indices[entry]] = row
        _weigh_vector(scorer, source, scratch.source_vector)
        n_walks = walk_two_steps(walks, walks, source, scratch.reach)

        if len(batch.targets):
            _score_shortlists(scorer, query, batch, position, n_walks, scratch, best)
        is_hub = (indptr[source + 1] - indptr[source]) * _HUB_RATIO >= len(all_nodes)
        if is_hub or _lacks_targets(query, best):
            _score_targets(scorer, query, all_nodes, scratch, best)
        clear_reach(walks, source, scratch.reach, n_walks)


@hot_step
def _count_wanted(request: _Request, query: Query) -> None:
    """Set `n_wanted`: each pool's depth, or fewer if the source has no more eligible targets."""
    _, pools, group_sizes, pool_sizes, indptr, indices, all_nodes = request
    source, group, _, groups, cross_pools, _, n_wanted = query
    for pool in range(len(n_wanted)):
        n_wanted[pool] = 0 if group == NO_GROUP else pool_sizes[pool]
    if group == NO_GROUP:
        n_wanted[NEITHER] = len(all_nodes) - 1
    else:
        n_wanted[cross_pools[source]] -= group_sizes[group]
        n_wanted[SAME] = group_sizes[group] - 1
    for entry in range(indptr[source], indptr[source + 1]):
        if indices[entry] != source:
            n_wanted[pool_of(group, groups, cross_pools, unsigned(indices[entry]))] -= 1
    for pool in range(len(n_wanted)):
        n_wanted[pool] = min(n_wanted[pool], pools.bounds[pool + 1] - pools.bounds[pool])


@hot_step
def _weigh_vector(scorer: Scorer, node: int, out: np.ndarray) -> None:
    vectors = scorer.nodes.vectors
    for at in range(0, len(out), LANES):
        store(out, at, load(vectors, (node, at)) * load(scorer.vector_weights, at))


@hot_step
def _lacks_targets(query: Query, best: _Best) -> bool:
    """Return whether any pool has fewer targets so far than are wanted."""
    for pool in range(len(query.n_wanted)):
        n_wanted = query.n_wanted[pool]
        if n_wanted and best.targets[query.row, best.bounds[pool] + n_wanted - 1] == NO_TARGET:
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
    """Make and score the shortlists of the source at `position` in its batch."""
    walks = scorer.nodes.walks
    weights, reached = scratch.reach
    shortlists = scratch.shortlists
    for stage in range(N_SHORTLISTS if walks.directed else _BY_FOLLOWEES):
        estimates = scratch.estimates
        if stage == _BY_TWO_STEPS:
            targets = reached[:n_walks]
            for at in range(n_walks):
                estimates[at] = weights[unsigned(targets[at]), TWO_STEPS]
        elif stage == _BY_THREE_STEPS:
            targets = scratch.far.nodes[: _walk_from_shortlists(walks, scratch)]
            _estimate_far_ends(walks, len(targets), scratch)
        elif stage == _BY_ANCHOR:
            targets = batch.targets
            estimates = batch.estimates[position]
        else:
            targets = scratch.far.nodes[: _walk_from_followees(walks, query.source, scratch)]
            _estimate_far_ends(walks, len(targets), scratch)
        shortlist(targets, estimates, query, stage, shortlists)
        for pool in range(len(shortlists.sizes)):
            listed = shortlists.nodes[pool, : shortlists.sizes[pool]]
            _score_targets(scorer, query, listed, scratch, best)
    if walks.directed:
        indptr, followers, _ = walks.followers
        listed = followers[indptr[query.source] : indptr[query.source + 1]]
        _score_targets(scorer, query, listed, scratch, best)


@hot_step
def _walk_from_shortlists(walks: Walks, scratch: _Scratch) -> int:
    """Take a third step from the shortlisted nodes, and return the number of walks."""
    shortlists = scratch.shortlists
    n_walks = signed(0)
    for pool in range(len(shortlists.sizes)):
        listed = shortlists.nodes[pool, : shortlists.sizes[pool]]
        n_walks = walk_further(
            walks, listed, scratch.reach, signed(TWO_STEPS), scratch.far, n_walks
        )
    return n_walks


@hot_step
def _walk_from_followees(walks: Walks, source: int, scratch: _Scratch) -> int:
    """Step on from as many of the source's followees as fit, and return the number of walks."""
    indptr, followees, _ = walks.outer
    stop = min(indptr[source + 1], indptr[source] + len(scratch.far.nodes) // MOST_THIRD_STEPS)
    starts = followees[indptr[source] : stop]
    return walk_further(walks, starts, scratch.reach, signed(ONE_STEP), scratch.far, signed(0))


@hot_step
def _estimate_far_ends(walks: Walks, n_walks: int, scratch: _Scratch) -> None:
    """Estimate the end of each walk in `far`: (the weight that reaches it)^2 / its degree."""
    weights, ends = scratch.far
    estimates = scratch.estimates
    for at in range(n_walks):
        end = unsigned(ends[at])
        estimates[at] = weights[end] ** 2 * walks.nodes[end, INVERSE_DEGREE]
        weights[end] = 0


@hot_step
def _score_targets(
    scorer: Scorer, query: Query, targets: np.ndarray, scratch: _Scratch, best: _Best
) -> None:
    """Score those `targets` that are neither excluded nor scored yet, and keep the best."""
    source, source_group, row, groups, cross_pools, marks, _ = query
    unscored = scratch.unscored
    scores = scratch.scores
    best_scores, _, bounds = best
    for start in range(0, len(targets), _SCORED_TOGETHER):
        n_unscored = 0
        for target in targets[start : start + _SCORED_TOGETHER]:
            unscored[n_unscored] = target
            n_unscored += marks[unsigned(target)] != row
            marks[unsigned(target)] = row
        _score(scorer, source, unscored[:n_unscored], scratch)
        for at in range(n_unscored):
            score, target = scores[at], signed(unscored[at])
            pool = pool_of(source_group, groups, cross_pools, unsigned(target))
            if score >= best_scores[row, bounds[pool + 1] - 1]:
                score, target = _insert(best, row, pool, score, target)
            if pool >= N_PAIR_TYPES and score >= best_scores[row, bounds[CROSS + 1] - 1]:
                _insert(best, row, signed(CROSS), score, target)


@hot_step
def _score(scorer: Scorer, source: int, targets: np.ndarray, scratch: _Scratch) -> None:
    """Write the `scores` of some targets."""
    nodes, _, signal_weights, intercept, network = scorer
    inputs, scores, reach = scratch.inputs, scratch.scores, scratch.reach
    if inputs.shape[1]:
        write_inputs(nodes, nodes, source, reach, targets, signed(0), len(targets), inputs)
        for at in range(len(targets)):
            scores[at] = logit(network, inputs, at)
        return
    degrees = degrees_of_source(nodes.walks, source)
    for at in range(len(targets)):
        target = signed(targets[at])
        next_target = signed(targets[min(at + 1, len(targets) - 1)])
        score = intercept + _dot(nodes.vectors, target, scratch.source_vector, next_target)
        for column, value in enumerate(signals(nodes.walks, degrees, target, reach.weights)):
            score += signal_weights[column] * value
        scores[at] = score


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
def _insert(best: _Best, row: int, pool: int, score: float, target: int) -> tuple[float, int]:
    """Insert into a pool's sorted columns, and return the score and the target that drop out.

    Ties go to the lower node.
    """
    scores, targets, bounds = best
    at = bounds[pool + 1] - 1
    dropped = (scores[row, at], signed(targets[row, at]))
    if not (score > dropped[0] or (score == dropped[0] and target < dropped[1])):
        return score, target
    while at > bounds[pool]:
        score_above = scores[row, at - 1]
        target_above = targets[row, at - 1]
        if not (score > score_above or (score == score_above and target < target_above)):
            break
        scores[row, at] = score_above
        targets[row, at] = target_above
        at -= 1
    scores[row, at] = score
    targets[row, at] = target
    return dropped
