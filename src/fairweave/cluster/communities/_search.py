"""The search for the balanced communities of highest modularity, and for their number."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fairweave._compute.threads import each
from fairweave.cluster.balance._search import Constraints
from fairweave.cluster.multilevel._levels import Level, finest_level
from fairweave.cluster.multilevel._moves import CutObjective
from fairweave.cluster.multilevel._search import MultilevelSearch

MOST_FOUND = 32
_SMALL_GRAPH = 50_000  # edges. Below this, more starts and cycles take hardly any time.


def best_communities(
    graph: sparse.csr_array,
    n_clusters: int | None,
    resolution: float,
    constraints_for: Callable[[int], Constraints],
    n_init: int | None,
    rng: np.random.Generator,
) -> tuple[float, np.ndarray]:
    """Return the modularity and the labels of the best of `n_init` starts.

    `constraints_for` gives the constraints for a number of clusters. None for `n_clusters` finds
    the number, and None for `n_init` fits the effort to the graph's size.
    """
    finest = finest_level(graph, constraints_for(n_clusters or 2).codes)
    objective = CutObjective(float(resolution))
    is_small = graph.nnz < 2 * _SMALL_GRAPH
    n_cycles = 3 if is_small else 2

    def run(rng: np.random.Generator) -> tuple[float, np.ndarray]:
        if n_clusters is None:
            labels = _find_clusters(finest, objective, constraints_for, rng)
            n_found = max(int(labels.max()) + 1, 2)
            search = MultilevelSearch(finest, objective, n_found, constraints_for(n_found), rng)
            return search.finished(search.improved(search.from_labels(labels), n_cycles - 1))
        search = MultilevelSearch(finest, objective, n_clusters, constraints_for(n_clusters), rng)
        return search.finished(search.improved(search.from_scratch(), n_cycles))

    results = each(run, rng.spawn(n_init or (6 if is_small else 2)))
    value, labels = min(results, key=lambda result: result[0])
    return -2 * value / float(finest.volumes.sum()), labels


def _find_clusters(
    finest: Level,
    objective: CutObjective,
    constraints_for: Callable[[int], Constraints],
    rng: np.random.Generator,
) -> np.ndarray:
    """Search with too many clusters of any size, and then merge them.

    The union of two balanced clusters is balanced too. Pairs merge while that raises modularity,
    or while a cluster is smaller than the constraints for their number allow.
    """
    n_rows = len(finest.sizes)
    n_clusters = int(np.clip(n_rows // 2, 2, MOST_FOUND))
    loose = constraints_for(2)._replace(size_min=0)
    labels = MultilevelSearch(finest, objective, n_clusters, loose, rng).from_scratch().labels

    indptr, indices, weights = finest.edges
    graph = sparse.csr_array((weights, indices.view(np.int32), indptr), shape=(n_rows, n_rows))
    members = sparse.csr_array(
        (np.ones(n_rows), labels, np.arange(n_rows + 1)), (n_rows, n_clusters)
    )
    between = (members.T @ (graph @ members)).toarray()
    volumes = between.sum(axis=1)
    gains = between - objective.resolution * np.outer(volumes, volumes) / volumes.sum()
    sizes = np.bincount(labels, minlength=n_clusters)
    merged_into = np.arange(n_clusters)
    while len(sizes) > 2:
        np.fill_diagonal(gains, -np.inf)
        kept, gone = np.unravel_index(gains.argmax(), gains.shape)
        if gains[kept, gone] <= 0:
            if sizes.min() >= max(constraints_for(len(sizes)).size_min, 1):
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
    return merged_into[labels]
