"""The fair communities estimator."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from fairweave._inputs.groups import Groups
from fairweave._inputs.options import POSITIVE, Rule, Seed, integer, one_of
from fairweave._inputs.state import OBJECT
from fairweave.cluster._base import FairClusterer
from fairweave.cluster._saving import clusterer_state
from fairweave.cluster.communities._search import best_communities


class FairCommunities(FairClusterer):
    """Communities of a network that each mirror the population.

    It looks for the highest modularity among the labels that keep each group's share in each
    community. `fit` takes a graph in any form, with or without weights. There is no `predict`,
    since a new node has no features to be placed by.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        "auto" takes the number, from 2 to 32, at which merging communities stops raising
        modularity.
    resolution : float, default=1.0
        Above 1 favors smaller communities, and below 1 larger ones.
    n_init : int or "auto", default="auto"
        The number of starts. "auto" takes 6 below 50,000 edges, and otherwise 2.
    tolerance : float or None, default=0.0
        Each group's count in each cluster is less than ``1 + tolerance x target`` nodes from its
        target, which is the group's share times the cluster's size. None ignores the groups.
    intersections : bool, default=True
        With several attributes, whether to balance their intersections too, or each alone.
    size_min, size_max : int, sequence of int or "equal", optional
        The fewest and most rows in a cluster, for all or for each. "equal" is an even split.
        The fewest is by default a fifth of an even split, or 1 with
        ``tolerance=None``.
    n_jobs : int, default=-1
        The number of threads; -1 means all cores. The result does not depend on it.
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_nodes,)
        Cluster 0 is the largest, unless each cluster has limits of its own.
    miss_ : float
        0, unless several attributes could not all be balanced: then the largest gap, in rows.
    modularity_ : float
        At the given resolution.
    n_clusters_ : int

    See Also
    --------
    fairweave.FairSpectralClustering : With ``affinity="precomputed"``, the lowest normalized cut.

    References
    ----------
    .. [1] Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected
       communities", Scientific Reports, 2019.

    Examples
    --------
    Two squares, joined by one edge:

    >>> edges = [[0, 1], [1, 2], [2, 3], [3, 0], [4, 5], [5, 6], [6, 7], [7, 4], [3, 4]]
    >>> model = FairCommunities(random_state=0)
    >>> model.fit_predict(edges, sensitive_features=list("abababab")).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    >>> round(model.modularity_, 2)
    0.39
    """

    _option_rules: ClassVar[dict[str, Rule]] = {
        **FairClusterer._option_rules,
        "resolution": POSITIVE,
        "n_init": integer(1) | one_of("auto"),
    }
    _saved_state = clusterer_state(OBJECT)  # It refuses with a reason, as for any network.

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        resolution: float = 1.0,
        n_init: int | str = "auto",
        tolerance: float | None = 0.0,
        intersections: bool = True,
        size_min: Any = None,
        size_max: Any = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.resolution = resolution
        self.n_init = n_init
        self.tolerance = tolerance
        self.intersections = intersections
        self.size_min = size_min
        self.size_max = size_max
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def _takes_network(self) -> bool:
        return True

    def _find_labels(
        self,
        data: sparse.csr_array,
        groups: Groups,
        n_clusters: int | None,
        rng: np.random.Generator,
    ) -> np.ndarray:
        n_init = None if self.n_init == "auto" else int(self.n_init)
        self.modularity_, labels = best_communities(
            data, n_clusters, self.resolution, self._constraints, n_init, rng
        )
        return labels
