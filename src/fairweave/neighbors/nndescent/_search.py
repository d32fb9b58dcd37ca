"""The course of fair NN-Descent (the paper's Algorithms 1 and 2).

Each node keeps a queue of its nearest nodes and a queue for each quota, so that the descent
follows links across groups too, however long they are. The nearest k-means cells give it a
start. It then iterates until a sample of rows shows enough recall, and widens the queues if it
stalls short of that.
"""

import logging
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fairweave._compute.graphs import inverse, renumbered
from fairweave._compute.threads import each
from fairweave.neighbors._distances import KernelPoints, for_kernels
from fairweave.neighbors._error_bounds import error_of_differences
from fairweave.neighbors._quotas import Quotas
from fairweave.neighbors._shortlists import NeighborLists
from fairweave.neighbors._space import Space
from fairweave.neighbors.exact import ExactSearch
from fairweave.neighbors.nndescent._candidates import sample_candidates
from fairweave.neighbors.nndescent._cells import Cells
from fairweave.neighbors.nndescent._local_join import join_candidates
from fairweave.neighbors.nndescent._projection import measure_again, sufficient_axes
from fairweave.neighbors.nndescent._queues import EMPTY, PLAIN, POOLED, Queues, fill_gaps
from fairweave.neighbors.nndescent._recall import Goal, RecallProbe

_TARGET_RECALL = 0.965
_TARGET_RECALL_WITH_SLACK = 0.9
_RECALL_SAMPLE = 300  # nodes, for each goal
_MAX_POOLED_GOALS = 3  # The pooled queue's recall is checked for this many of the largest groups.
_FEW_ELIGIBLE = 2048  # A quota that so few rows can fill gets no queue, and is searched exactly.

# Queues have this share more places than are needed, so that the descent can pass through nearly
# good neighbors. A start on the main axes needs more, as it ranks them only roughly.
_SPARE_PLACES = 0.1
_SPARE_PLACES_ON_AXES = 0.33

_START_RECALL = 0.98  # Without a slack, the cells aim beyond the target, as they are cheap.
_LOSS_ON_AXES = 0.01  # The recall that a search on the main axes loses, and more cells make up for.
_MIN_CELL_SIZE = 32
# So many cells cost about as much as an iteration. Sparse points have no quick matrix product.
_MAX_PROBES = 40
_MAX_SPARSE_PROBES = 12

# The most new, and the most old, candidates of a node are k, but within this range at first.
_MIN_CAPACITY = 64
_MAX_CAPACITY = 256
_PATIENCE = 4  # It has stalled if it would take more iterations like the last one to finish.
_MIN_RECALL_GAP = 0.004  # A smaller gap counts as this much there, so that a crawl is a stall.
_WIDENING = 1.5
_MAX_WIDENINGS = 3  # After that, exact search takes over from the queues that still lag.

_log = logging.getLogger("fairweave")


def descent_cost(space: Space, k: int, slack: float) -> float:
    """Return the multiplications for each row that exact search must exceed to be given up."""
    effort = 250 if slack else 1000  # With a slack, a few cells are enough.
    cost_per_pair = (space.n_terms + 130) * (20 if space.is_sparse else 1)
    return effort * (k + 20) * cost_per_pair


class DescentSearch:
    """Finds the plain lists and those of the `quotas` together. `nearest` then hands them out.

    With a `slack`, a neighbor that is farther than the true k-th by that fraction counts as found.

    Attributes
    ----------
    order : ndarray
        Inside, node i is row ``order[i]``, which keeps near ones near in memory.
    """

    def __init__(
        self,
        exact: ExactSearch,
        codes: np.ndarray,
        k: int,
        quotas: Quotas,
        slack: float,
        rng: np.random.Generator,
    ) -> None:
        self._exact = exact
        self.order = exact.order
        self._node_of_row = inverse(self.order)
        descent = _Descent(exact, codes[self.order], k, quotas, slack, rng)
        descent.start_from_cells()
        self._lagging_queues = descent.iterate()
        self._queues = descent.queues

    def nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> NeighborLists:
        """Return the k nearest found `among` all rows, or among the rows that fill a quota."""
        queues = self._queues
        space = self._exact.space
        nodes = self._node_of_row[queries]
        queue = PLAIN
        is_quota = len(among) < len(self.order)
        if is_quota:
            query_group = queues.codes[nodes[0]]
            eligible_group = queues.codes[self._node_of_row[among[0]]]
            queue = queues.queue_for_others[query_group] + queues.queue_for_group[eligible_group]
        if (is_quota and queue == PLAIN) or queue in self._lagging_queues:
            return self._exact.nearest(queries, among, k)
        found, squared = queues.nearest(nodes, queue, k)
        error = error_of_differences(space.n_terms, np.float32)
        return NeighborLists(
            renumbered(found, self.order), squared.astype(space.rough.dtype, copy=False), error
        )


class _Descent:
    """One run, with the copies of the points that only it needs. `codes` are in node order."""

    def __init__(
        self,
        exact: ExactSearch,
        codes: np.ndarray,
        k: int,
        quotas: Quotas,
        slack: float,
        rng: np.random.Generator,
    ) -> None:
        space = self._space = exact.space
        self._k = k
        self._rng = rng
        self._order = exact.order
        queues, self._goals = _plan_queues(codes, k, quotas)

        self._target = _TARGET_RECALL_WITH_SLACK if slack else _TARGET_RECALL
        self._start_target = _TARGET_RECALL_WITH_SLACK if slack else _START_RECALL
        samples = [
            rng.choice(goal.queries, min(_RECALL_SAMPLE, len(goal.queries)), replace=False)
            for goal in self._goals
        ]
        self._probes = each(
            lambda at: RecallProbe(exact, self._goals[at], samples[at], slack), range(len(samples))
        )
        self._recalls = np.zeros(len(self._goals))

        sample, nearest = self._probes[0].sample, self._probes[0].nearest
        self._axes = sufficient_axes(space, self._order[sample], self._order[nearest[:, 0]])
        spare = _SPARE_PLACES
        if self._axes is not None:
            spare = _SPARE_PLACES_ON_AXES
            self._start_target += _LOSS_ON_AXES
        self._n_wanted = np.array(list({goal.queue: goal.k for goal in self._goals}.values()))
        self.queues = queues.widened((1 + spare) * self._n_wanted + 4)

    @cached_property
    def _points(self) -> KernelPoints:
        """The points in the order of the nodes."""
        space = self._space
        return for_kernels((space.exact if space.is_sparse else space.rough)[self._order])

    def start_from_cells(self) -> None:
        """Search the nearest cells for the plain lists, and then for the quotas that lag."""
        space = self._space
        if self._axes is not None:
            points = sketch = space.projected(self._axes)[self._order]
        elif space.sketch is space.rough:
            points = sketch = self._points
        else:
            points, sketch = self._points, space.sketch[self._order]
        n_pooled_groups = np.count_nonzero(self.queues.queue_for_others)
        for goal, probe in zip(self._goals, self._probes, strict=True):
            # Groups without a goal rely on the iterations, so those with one must still ask.
            if goal.queue == PLAIN or n_pooled_groups <= _MAX_POOLED_GOALS:
                self._search_cells(goal, probe, points, sketch)
        self._fill_gaps(points)
        if self._axes is not None:
            measure_again(self.queues, space.rough, self._order)
        self._measure_recall()

    def iterate(self) -> set[int]:
        """Run local joins until the recall is on target. Return the queues that never got there."""
        first_capacity = max(_MIN_CAPACITY, min(self._k, _MAX_CAPACITY))
        n_widenings = 0
        recall = self._recalls.min()
        while recall < self._target:
            capacity = min(int(first_capacity * _WIDENING**n_widenings), self.queues.bounds[-1])
            candidates = sample_candidates(self.queues, capacity, int(self._rng.integers(2**31)))
            join_candidates(self._points, self.queues, candidates)
            del candidates  # They are as large as the queues.

            before = recall
            recall = self._measure_recall()
            gap = self._target - recall
            has_stalled = gap > 0 and recall - before < max(gap, _MIN_RECALL_GAP) / _PATIENCE
            if has_stalled:
                behind = np.flatnonzero(self._recalls < self._target)
                lagging = {self._goals[at].queue for at in behind}
                if n_widenings == _MAX_WIDENINGS:
                    return lagging
                widths = np.diff(self.queues.bounds).astype(float)
                widths[[PLAIN, *lagging]] *= _WIDENING
                self.queues = self.queues.widened(widths)
                n_widenings += 1
        return set()

    def _measure_recall(self) -> float:
        """Note each goal's recall, and return the lowest."""
        self._recalls = np.array([probe.recall(self.queues) for probe in self._probes])
        _log.info("Improving the neighbors: %.0f%% found", 100 * self._recalls.min())
        return self._recalls.min()

    def _search_cells(
        self, goal: Goal, probe: RecallProbe, points: KernelPoints, sketch: np.ndarray
    ) -> None:
        """Offer a goal's queries the eligible nodes in as many cells as its sample needs."""
        if goal.queue != PLAIN and probe.recall_if_sorted(self.queues) >= self._target:
            return
        is_sparse = self._space.is_sparse
        usual_size = math.isqrt(len(goal.eligible)) // (8 if is_sparse else 2)
        size = max(usual_size, _MIN_CELL_SIZE, goal.k)
        cells = Cells.of(sketch, goal.eligible, size, self._rng)
        most = _MAX_SPARSE_PROBES if is_sparse else _MAX_PROBES

        # A quota that the plain list fills is as accurate as that list.
        entries, bounds = self.queues.entries, self.queues.bounds
        is_open = entries[:, bounds[goal.queue] + goal.k - 1] >= entries[:, self._k - 1]
        ranks = cells.ranks(sketch, probe.sample, probe.nearest, most)
        ranks[~is_open[probe.sample]] = most
        recalls = probe.forecast(self.queues, ranks, most)
        n_probes = int(np.clip(np.searchsorted(recalls, self._start_target), 1, most))
        queries = goal.queries[is_open[goal.queries]]
        queues = self.queues
        if self._axes is None:  # Keeping the spare places up to date would take a tenth longer.
            queues = queues._replace(to_beat=bounds[:-1] + self._n_wanted - 1)
        cells.search(points, sketch, queues, queries, n_probes)

    def _fill_gaps(self, points: KernelPoints) -> None:
        """Fill what is empty of each queue with random nodes, so that no quota stays unmet."""
        for queue in range(len(self.queues.bounds) - 1):
            for nodes, is_eligible in _nodes_with_gaps(self.queues, queue):
                eligible = self._rng.permutation(np.flatnonzero(is_eligible))
                offsets = self._rng.integers(2**31, size=len(nodes))
                fill_gaps(points, self.queues, queue, nodes, eligible, offsets)


def _plan_queues(codes: np.ndarray, k: int, quotas: Quotas) -> tuple[Queues, list[Goal]]:
    """Return queues without room for the plain lists and quotas, and the goals that check them."""
    n_nodes = len(codes)
    group_sizes = np.bincount(codes)
    nodes = np.arange(n_nodes, dtype=np.int32)
    goals = [Goal(nodes, nodes, k, PLAIN)]

    has_pooled_queue = (quotas.from_others > 0) & (n_nodes - group_sizes > _FEW_ELIGIBLE)
    largest_first = np.argsort(-group_sizes * has_pooled_queue)[: has_pooled_queue.sum()]
    for group in largest_first[:_MAX_POOLED_GOALS]:
        is_member = codes == group
        n_wanted = int(quotas.from_others.max())
        goals.append(Goal(nodes[is_member], nodes[~is_member], n_wanted, POOLED))

    has_own_queue = (quotas.from_group > 0) & (group_sizes > _FEW_ELIGIBLE)
    queue_for_group = np.where(has_own_queue, np.cumsum(has_own_queue), PLAIN)
    for group in np.flatnonzero(has_own_queue):
        n_wanted = int(quotas.from_group[group])
        goals.append(Goal(nodes, nodes[codes == group], n_wanted, queue_for_group[group]))

    without_room = Queues(
        entries=np.empty((n_nodes, 0), np.int64),
        bounds=np.zeros(1, np.int64),
        to_beat=np.zeros(0, np.int64),
        codes=codes,
        queue_for_others=np.where(has_pooled_queue, POOLED, PLAIN),
        queue_for_group=queue_for_group,
        is_pooled=bool(has_pooled_queue.any()),
    )
    return without_room, goals


def _nodes_with_gaps(queues: Queues, queue: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield nodes for which this queue is not full, with a mask of the nodes that it takes."""
    codes = queues.codes
    nodes = np.flatnonzero(queues.entries[:, queues.bounds[queue + 1] - 1] == EMPTY)
    if queue == PLAIN:
        yield nodes, np.ones(len(codes), bool)
    elif queues.is_pooled:
        for group in np.unique(codes[nodes]):
            if queues.queue_for_others[group] == POOLED:
                yield nodes[codes[nodes] == group], codes != group
    else:
        yield nodes, queues.queue_for_group[codes] == queue
