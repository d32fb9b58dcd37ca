"""The audit of any tool's cluster labels."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from fairweave import metrics
from fairweave._inputs.adjacency import align_with_graph
from fairweave._inputs.groups import encode_groups
from fairweave._inputs.people import person_codes
from fairweave._inputs.points import as_points
from fairweave._inputs.wording import find_name
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import Findings
from fairweave.audit.clusters._column_profiles import ColumnProfile
from fairweave.audit.clusters._columns import describe_columns
from fairweave.audit.clusters._departures import Departure, widest_departure
from fairweave.audit.clusters._profiles import Profile
from fairweave.audit.clusters._proxies import Proxy
from fairweave.errors import InputError, Option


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
        Clustered rows whose group is unknown.
    noise_counts : tuple of int
        Each group's rows that lie in no cluster. They count in no measure.
    coverage : Coverage
        The rows that have both a cluster and a known group.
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
    columns, described : tuple of ColumnProfile
        The full profile: every feature by cluster, and the columns of `describe`.
    widest_departure : Departure or None
        The group and cluster whose share lies furthest from the group's share of all rows.
    """

    clusters: tuple[str, ...]
    groups: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    n_unknown: int
    noise_counts: tuple[int, ...]
    coverage: Coverage
    balance: float | None
    balance_ceiling: float | None
    proportionality_gap: float | None
    ncut: float | None
    silhouette: float | None
    profiles: tuple[Profile, ...] | None = None
    proxies: tuple[Proxy, ...] | None = None
    columns: tuple[ColumnProfile, ...] = ()
    described: tuple[ColumnProfile, ...] = ()
    widest_departure: Departure | None = None

    @property
    def group_sizes(self) -> tuple[int, ...]:
        """The number of clustered rows in each group."""
        return tuple(sum(by_cluster) for by_cluster in zip(*self.counts, strict=True))


def audit_clusters(
    labels: Any,
    *,
    sensitive_features: Any,
    X: Any = None,
    graph: Any = None,
    metric: str = "euclidean",
    n_clusters: int | None = None,
    noise: int | str | None = None,
    table: Any = None,
    features: Collection[str] | None = None,
    describe: Collection[str] = (),
    people: Any = None,
    encoder: Any = None,
) -> ClusterAudit:
    """Measure how closely the clusters mirror the population.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster, from any tool. Rows of noise, or with no label, are left out and
        counted by group.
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
    noise : int or str, optional
        The label of noise. By default it is -1, as in DBSCAN, unless the labels are the two
        signs, -1 and 1.
    table : data frame of n_rows, optional
        The columns in their own units, without the id, for profiles and proxies.
    features : collection of str, optional
        The columns of `table` that shaped the clusters. Profiles use only these. If none did, or
        by default, they use all.
    describe : collection of str, optional
        Columns of `table`, such as an outcome, to profile apart. They give no trait or name.
    people : array-like of shape (n_rows,), optional
        Each row's person, if some have several rows. Profiles then describe five people or more.
        By default a column of `table` that names people, such as e-mail addresses, serves for it.
    encoder : TableEncoder, optional
        The one that encoded `table`. Profiles then follow its categories and missing codes.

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
    graph, X, table, labels, sensitive_features, people = align_with_graph(
        graph,
        X=X,
        table=table,
        labels=labels,
        sensitive_features=sensitive_features,
        people=people,
    )
    clusters, is_clustered = metrics.without_noise(labels, noise=noise)
    n_rows = len(is_clustered)
    all_groups = encode_groups(sensitive_features, n_rows=n_rows)
    if not len(clusters):
        raise InputError("No row lies in a cluster: every label is noise, or missing.")
    groups = all_groups.take(is_clustered)
    counts = metrics.group_counts(clusters, sensitive_features=groups)
    n_unknown = int(groups.sizes[groups.unknown].sum())

    silhouette = None
    from_table = {}
    if table is not None:
        table = _clustered_table(table, is_clustered)
        people = _clustered_people(people, is_clustered)
        describe = [describe] if isinstance(describe, str) else describe
        describe = [find_name(name, list(map(str, table.columns)), "column") for name in describe]
        from_table = describe_columns(
            table,
            clusters,
            groups,
            features=features,
            describe=describe,
            people=people,
            encoder=encoder,
        )._asdict()
    # The metrics would take -1 for noise, so they get it for exactly the rows that are.
    numbers = np.full(n_rows, -1)
    numbers[is_clustered] = clusters.codes
    if X is not None:
        X = as_points(X, min_rows=2)
        silhouette = metrics.silhouette(X, numbers, metric=metric)
        if graph is None:
            from fairweave.neighbors import plain_graph  # Slow to import, and seldom needed.

            graph = plain_graph(X, metric=metric)
    return ClusterAudit(
        clusters=clusters.names,
        groups=groups.names,
        counts=tuple(map(tuple, counts.tolist())),
        n_unknown=n_unknown,
        noise_counts=tuple((all_groups.sizes - groups.sizes).tolist()),
        coverage=Coverage.of(len(groups) - n_unknown, n_rows),
        balance=metrics.balance(clusters, sensitive_features=groups, n_clusters=n_clusters),
        balance_ceiling=metrics.balance_ceiling(groups),
        proportionality_gap=metrics.proportionality_gap(clusters, sensitive_features=groups),
        ncut=None if graph is None else metrics.normalized_cut(graph, numbers),
        silhouette=silhouette,
        widest_departure=widest_departure(clusters, groups),
        **from_table,
    )


def _clustered_people(people: Any, is_clustered: np.ndarray) -> np.ndarray | None:
    if people is None:
        return None
    if len(people) != len(is_clustered):
        raise InputError(Option("people"), f" must have {len(is_clustered):,} rows, one per label.")
    codes = person_codes(people)
    return None if codes is None else codes[is_clustered]


def _clustered_table(table: Any, is_clustered: np.ndarray) -> nw.DataFrame:
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or len(frame) != len(is_clustered):
        wanted = f"a data frame with {len(is_clustered):,} rows, one per label"
        raise InputError(Option("table"), f" must be {wanted}.")
    return frame if is_clustered.all() else frame[np.flatnonzero(is_clustered)]
