"""The audit of any tool's cluster labels."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from fairweave import metrics
from fairweave._inputs.groups import check_same_order, encode_groups
from fairweave._inputs.points import as_points
from fairweave.audit._findings import Findings
from fairweave.audit.clusters._columns import describe_columns
from fairweave.audit.clusters._profiles import Profile
from fairweave.audit.clusters._proxies import Proxy


@dataclass(frozen=True)
class ClusterAudit(Findings):
    """How the groups are spread over the clusters, and how well the clusters fit.

    A measure is None where it is undefined. `fairweave.metrics` defines each.

    Attributes
    ----------
    clusters, groups : tuple of str
        The names, in the order of `counts`.
    counts : tuple of tuple of int
        ``counts[c][g]`` rows of group g lie in cluster c.
    n_unknown : int
        Rows whose group is unknown.
    balance, balance_ceiling : float or None
        Smallest over largest group count, in the worst cluster and in the whole data.
    proportionality_gap : float or None
        The most rows by which a count differs from proportional.
    ncut, silhouette : float or None
        How well the clusters fit the graph and the points. None without them.
    profiles : tuple of Profile or None
        What sets each cluster apart, in the table's own units. None without a table.
    proxies : tuple of Proxy or None
        How closely each column tracks the group, strongest first. None without a table.
    """

    clusters: tuple[str, ...]
    groups: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    n_unknown: int
    balance: float | None
    balance_ceiling: float | None
    proportionality_gap: float | None
    ncut: float | None
    silhouette: float | None
    profiles: tuple[Profile, ...] | None = None
    proxies: tuple[Proxy, ...] | None = None

    @property
    def group_sizes(self) -> tuple[int, ...]:
        """The number of rows in each group."""
        return tuple(sum(by_cluster) for by_cluster in zip(*self.counts, strict=True))


def audit_clusters(
    labels: Any,
    *,
    sensitive_features: Any,
    X: Any = None,
    graph: Any = None,
    metric: str = "euclidean",
    n_clusters: int | None = None,
    table: Any = None,
    features: Collection[str] | None = None,
) -> ClusterAudit:
    """Measure how closely the clusters mirror the population.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster, from any tool.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group.
    X : array-like or sparse array of shape (n_rows, n_features), optional
        The points, for the silhouette.
    graph : sparse array of shape (n_rows, n_rows), optional
        The graph for NCut. By default, the plain kNN graph of `X`.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance between rows of `X`.
    n_clusters : int, optional
        The number of clusters that was asked for, so that an empty one is noticed.
    table : data frame of n_rows, optional
        The columns in their own units, without the id, for profiles and proxies.
    features : collection of str, optional
        The columns of `table` that shaped the clusters. Profiles use only these; by default, all.

    Returns
    -------
    ClusterAudit
        The counts by cluster and group, Balance and the proportionality gap. The other measures
        are None unless their input is given. A notebook shows it as a report.

    See Also
    --------
    fairweave.metrics.balance : Balance alone.
    fairweave.FairSpectralClustering : Clusters that mirror the population.

    References
    ----------
    .. [1] Chierichetti, Kumar, Lattanzi and Vassilvitskii, "Fair Clustering Through Fairlets",
       NeurIPS 2017. It defines Balance.
    .. [2] Bergsma, "A bias correction for Cramér's V and Tschuprow's T", Journal of the Korean
       Statistical Society 42, 2013. It is the measure of a proxy.

    Examples
    --------
    >>> audit = audit_clusters([0, 0, 0, 1, 1], sensitive_features=list("aabab"))
    >>> audit.counts, audit.balance
    (((2, 1), (1, 1)), 0.5)
    """
    clusters = metrics.encode_labels(labels)
    groups = encode_groups(sensitive_features, n_rows=len(clusters), like=labels)
    counts = metrics.group_counts(clusters, sensitive_features=groups)
    silhouette = profiles = proxies = None
    if table is not None:
        check_same_order(sensitive_features, table)
        check_same_order(labels, table)
        profiles, proxies = describe_columns(table, clusters, groups, features)
    if X is not None:
        check_same_order(sensitive_features, X)
        X = as_points(X, min_rows=2)
        silhouette = metrics.silhouette(X, clusters, metric=metric)
        if graph is None:
            from fairweave.neighbors import plain_graph  # Slow to import, and seldom needed.

            graph = plain_graph(X, metric=metric)
    return ClusterAudit(
        clusters=clusters.names,
        groups=groups.names,
        counts=tuple(map(tuple, counts.tolist())),
        n_unknown=int(groups.sizes[groups.unknown].sum()),
        balance=metrics.balance(clusters, sensitive_features=groups, n_clusters=n_clusters),
        balance_ceiling=metrics.balance_ceiling(groups),
        proportionality_gap=metrics.proportionality_gap(clusters, sensitive_features=groups),
        ncut=None if graph is None else metrics.normalized_cut(graph, clusters),
        silhouette=silhouette,
        profiles=profiles,
        proxies=proxies,
    )
