"""The multilevel search for a balanced partition of a graph.

A *cycle* coarsens the graph within the current clusters, and then moves nodes on each level from
the coarsest to the finest, under the balance penalty. Coarse levels move whole communities, and the
finest moves single rows. The flow then gives the result the exact guarantee.
"""

from typing import NamedTuple

import numpy as np

from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._penalty import Penalty, new_penalty
from fairweave.cluster.balance._rounding import margins_of, round_to_guarantee
from fairweave.cluster.multilevel._levels import Level, coarsen, visiting_order
from fairweave.cluster.multilevel._moves import (
    CutObjective,
    Partition,
    anneal,
    move_costs,
    new_partition,
    value_of,
)


class _Schedule(NamedTuple):
    """The temperature falls evenly from `temperature` to 0 over `n_sweeps`."""

    temperature: float
    n_sweeps: int


_FROM_RANDOM = _Schedule(0.5, 40)
_REFINING = _Schedule(0.2, 6)
_FINISHING = _Schedule(0.1, 10)
_COARSEST_NODES = 20  # for each cluster
_LARGEST_NODE = 0.25  # of an even split
_LEAST_SHRINKAGE = 0.1
_PENALTY_SCALE = 0.2  # of the mean degree
_TIE_BREAK = 0.05  # edges, in favor of a node's own cluster


class Candidate(NamedTuple):
    """Nearly balanced labels, with the objective that balanced ones would have."""

    value: float
    labels: np.ndarray
    penalty: Penalty


class MultilevelSearch:
    """Improves partitions of one graph under one set of constraints.

    Parameters
    ----------
    finest : Level
    objective : CutObjective
    n_clusters : int
    constraints : Constraints
    rng : Generator
    """

    def __init__(
        self,
        finest: Level,
        objective: CutObjective,
        n_clusters: int,
        constraints: Constraints,
        rng: np.random.Generator,
    ) -> None:
        self.finest = finest
        self.objective = objective
        self.n_clusters = n_clusters
        self.constraints = constraints
        self.rng = rng

    def from_scratch(self) -> Candidate:
        """Run a cycle that anneals random labels on the coarsest level."""
        levels, parents, labels = self._coarsen(np.zeros(len(self.finest.sizes), np.int32))
        labels = self.rng.integers(self.n_clusters, size=len(labels))
        return self._uncoarsen(levels, parents, labels, self._new_penalty(), _FROM_RANDOM)

    def from_labels(self, labels: np.ndarray) -> Candidate:
        """Run a cycle from given labels."""
        return self._uncoarsen(*self._coarsen(labels), self._new_penalty(), _REFINING)

    def improved(self, best: Candidate, n_cycles: int) -> Candidate:
        """Run cycles, each from the best so far."""
        for _ in range(n_cycles):
            penalty = best.penalty.copy()
            penalty.clusters["boost"] = 1
            trial = self._uncoarsen(*self._coarsen(best.labels), penalty, _REFINING)
            best = trial if trial.value < best.value else best
        return best

    def finished(self, candidate: Candidate) -> tuple[float, np.ndarray]:
        """Return the objective and the labels of a partition nearby that keeps the guarantee."""
        penalty = candidate.penalty.copy()
        _, partition = self._anneal(self.finest, candidate.labels, penalty, _FINISHING, 0.5)
        labels = partition.labels
        rows = np.arange(len(labels))
        costs = np.empty(partition.links.shape)
        move_costs(self.objective, self.finest, partition, costs)
        # The costs hold for a node that moves alone, so no more should move than must.
        costs[rows, labels] -= _TIE_BREAK
        margins = margins_of(penalty.net_costs(costs, self.constraints, slice(None)), labels)
        scale = self.finest.volumes.sum() / 4
        labels = round_to_guarantee(
            labels, margins, costs.__getitem__, self.constraints, penalty, scale
        )
        return self.value_of(labels), labels

    def value_of(self, labels: np.ndarray) -> float:
        """Return the objective of any labels."""
        return value_of(self.objective, new_partition(self.finest, labels, self._new_penalty()))

    def _new_penalty(self) -> Penalty:
        return new_penalty(self.constraints, self.n_clusters)

    def _coarsen(self, labels: np.ndarray) -> tuple[list[Level], list[np.ndarray], np.ndarray]:
        """Return the levels from the finest on, each one's parents, and the coarsest's labels."""
        levels = [self.finest]
        parents: list[np.ndarray] = []
        labels = labels.astype(np.int32)
        size_max = _LARGEST_NODE * self.constraints.n_rows / self.n_clusters
        resolution = self.objective.resolution
        while len(labels) > _COARSEST_NODES * self.n_clusters or not parents:
            level, parent = coarsen(levels[-1], labels, resolution, size_max, self.rng)
            if len(level.sizes) > (1 - _LEAST_SHRINKAGE) * len(labels):
                break
            coarse_labels = np.empty(len(level.sizes), np.int32)
            coarse_labels[parent] = labels
            labels = coarse_labels
            levels.append(level)
            parents.append(parent)
        return levels, parents, labels

    def _uncoarsen(
        self,
        levels: list[Level],
        parents: list[np.ndarray],
        labels: np.ndarray,
        penalty: Penalty,
        first_schedule: _Schedule,
    ) -> Candidate:
        value, partition = self._anneal(levels[-1], labels, penalty, first_schedule)
        for level, parent in zip(levels[-2::-1], parents[::-1], strict=True):
            value, partition = self._anneal(level, partition.labels[parent], penalty, _REFINING)
        return Candidate(value, partition.labels, penalty)

    def _anneal(
        self,
        level: Level,
        labels: np.ndarray,
        penalty: Penalty,
        schedule: _Schedule,
        negligible_nodes: float = 1.0,
    ) -> tuple[float, Partition]:
        """Move one level's nodes. An imbalance of `negligible_nodes` typical nodes may stay."""
        partition = new_partition(level, labels, penalty)
        penalty.clusters["boost"] **= 0.5  # Smaller nodes need less force.
        typical_size = max(level.sizes @ level.sizes / level.sizes.sum() / penalty.unit, 1.0)
        value = anneal(
            self.objective,
            level,
            partition,
            penalty,
            visiting_order(len(labels), self.rng),
            np.r_[np.linspace(schedule.temperature, 0, schedule.n_sweeps - 1), 0],
            _PENALTY_SCALE * self.finest.volumes.sum() / self.constraints.n_rows,
            negligible_nodes * typical_size,
            int(self.rng.integers(2**62)),
        )
        return value, partition
