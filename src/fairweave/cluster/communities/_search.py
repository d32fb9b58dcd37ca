"""The search for the balanced communities of highest modularity, and for their number."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.threads import each
from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._sizes import cluster_count_range, smallest_size
from fairweave.cluster.multilevel._levels import Level, finest_level
from fairweave.cluster.multilevel._moves import CutObjective
from fairweave.cluster.multilevel._search import Candidate, MultilevelSearch

MOST_FOUND = 32
_SMALL_GRAPH = 50_000  # edges. Below this, more starts and cycles take hardly any time.
_ROUNDED_NODES = 2_000  # in all runs together. On few nodes, the rounding can change which is best.


class _Run(NamedTuple):
    """One start, as far as it has come."""

    search: MultilevelSearch
    best: Candidate


def best_communities(
    graph: sparse.csr_array,
    n_clusters: int | None,
    resolution: float,
    constraints_for: Callable[[int | None], Constraints],
    n_init: int | None,
    rng: np.random.Generator,
) -> tuple[float, np.ndarray]:
    """Return the modularity and the labels of the best of `n_init` starts.

    `constraints_for` gives the constraints for a number of clusters. None for `n_clusters` finds
    the number, and None for `n_init` fits the effort to the graph's size.
    """
    constraints = constraints_for(n_clusters)
    finest = finest_level(graph, constraints)
    objective = CutObjective(float(resolution))
    is_small = graph.nnz < 2 * _SMALL_GRAPH
    n_cycles = 3 if is_small else 2
    fewest_runs = max(2, _ROUNDED_NODES // len(finest.sizes))

    def start(rng: np.random.Generator) -> _Run:
        if n_clusters is None:
            n_found, labels = _find_clusters(finest, objective, constraints, rng)
            search = MultilevelSearch(finest, objective, n_found, constraints_for(n_found), rng)
            return _Run(search, search.from_labels(labels))
        search = MultilevelSearch(finest, objective, n_clusters, constraints, rng)
        return _Run(search, search.from_scratch())

    runs = each(start, rng.spawn(n_init or (6 if is_small else 2)))
    for _ in range(n_cycles - (n_clusters is None)):
        # The worse half of the starts seldom catch up.
        runs.sort(key=lambda run: run.best.value)
        runs = each(_improved, runs[: max(len(runs) // 2, fewest_runs)])
    if constraints.amounts is not None:  # The integer program is too slow to run for each.
        runs = [min(runs, key=lambda run: run.best.value)]
    results = each(lambda run: run.search.finished(run.best), runs)
    value, labels = min(results, key=lambda result: result[0])
    return -2 * value / float(finest.volumes.sum()), constraints.of_rows(labels)


def _improved(run: _Run) -> _Run:
    return run._replace(best=run.search.improved(run.best, 1))


def _find_clusters(
    finest: Level,
    objective: CutObjective,
    stated: Constraints,
    rng: np.random.Generator,
) -> tuple[int, np.ndarray]:
    """Search with too many clusters of any size, and then merge them.

    The union of two balanced clusters is balanced too. Pairs merge while that loses no modularity,
    or while a cluster is under the smallest size for their number.
    """
    n_rows = len(finest.sizes)
    fewest, most = cluster_count_range(stated)
    n_clusters = int(max(min(n_rows // 2, MOST_FOUND), fewest))
    loose = replace(stated, size_min=0)
    labels = MultilevelSearch(finest, objective, n_clusters, loose, rng).from_scratch().labels

    indptr, indices, weights = finest.edges
    graph = sparse.csr_array((weights, indices.view(np.int32), indptr), shape=(n_rows, n_rows))
    members = sparse.csr_array(
        (np.ones(n_rows), labels, np.arange(n_rows + 1)), (n_rows, n_clusters)
    )
    between = (members.T @ (graph @ members)).toarray()
    volumes = np.bincount(labels, finest.volumes, n_clusters)
    gains = between - objective.resolution * np.outer(volumes, volumes) / volumes.sum()
    sizes = np.bincount(labels, finest.sizes, n_clusters)
    merged_into = np.arange(n_clusters)
    while len(sizes) > fewest:
        np.fill_diagonal(gains, -np.inf)
        allowed = np.where(sizes + sizes[:, None] <= stated.size_max, gains, -np.inf)
        kept, gone = np.unravel_index(allowed.argmax(), gains.shape)
        if allowed[kept, gone] < 0:
            # Equal sizes are left to the later cycles, so only the usual minimum counts here.
            size_min = max(stated.size_min, smallest_size(stated.n_rows, len(sizes), True))
            if len(sizes) <= most and sizes.min() >= size_min:
                break
            gone = sizes.argmin()
            kept = gains[gone].argmax()
        gains[kept] += gains[gone]
        gains[:, kept] += gains[:, gone]
        sizes[kept] += sizes[gone]
        gains = np.delete(np.delete(gains, gone, axis=0), gone, axis=1)
        sizes = np.delete(sizes, gone)
        merged_into[merged_into == gone] = kept
        merged_into[merged_into > gone] -= 1
    return len(sizes), merged_into[labels]
