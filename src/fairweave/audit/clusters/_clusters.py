"""The audit of any tool's cluster labels."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np

from fairweave import metrics
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups, encode_groups, uncertain_groups
from fairweave._inputs.options import BOOLEAN, check_options, number, one_of
from fairweave._inputs.people import person_codes
from fairweave._inputs.points import as_points
from fairweave._inputs.probabilities import Probabilities
from fairweave._inputs.row_rules import read_row_rules
from fairweave._inputs.wording import find_name
from fairweave.audit._reliability import group_reliability
from fairweave.audit.clusters._column_profiles import ColumnProfile
from fairweave.audit.clusters._columns import describe_columns
from fairweave.audit.clusters._constraints import (
    ConstraintChecks,
    check_guarantee,
    check_keys,
    check_sizes,
)
from fairweave.audit.clusters._profiles import Profile
from fairweave.audit.clusters._proxies import Proxy
from fairweave.audit.clusters._spread import (
    GroupSpread,
    mean_one,
    measure_spread,
    single_attributes,
)
from fairweave.errors import InputError, Option


@dataclass(frozen=True, kw_only=True)
class ClusterAudit(GroupSpread):
    """How the groups are spread over the clusters, and how well the clusters fit.

    It has the fields of `GroupSpread`, such as `counts` and `balance`. With several attributes,
    those are of their intersections.

    Attributes
    ----------
    clusters : tuple of str
        The names, in the order of `counts`.
    sizes : tuple of int
        The rows in each cluster.
    attributes : tuple of GroupSpread
        Each of several attributes on its own. Empty with one attribute.
    intersections : bool
        Whether the clusters are meant to mirror the intersections too.
    is_expected, is_weighted : bool
        Whether the groups were probabilities, and whether the rows had weights.
    reliability : float or None
        With probabilities, the share of the groups' variance that they explain: 0 if all rows
        have the same ones, and 1 if each row's group is certain.
    constraints : ConstraintChecks
        What was asked of the clusters, checked against the labels.
    ncut, silhouette : float or None
        How well the clusters fit the graph and the points. None without them.
    profiles : tuple of Profile or None
        What sets each cluster apart, in the table's own units. None without a table.
    proxies : tuple of Proxy or None
        How closely each column tracks the group, strongest first. None without a table.
    columns, described : tuple of ColumnProfile
        The full profile: every feature by cluster, and the columns of `describe`.
    """

    clusters: tuple[str, ...]
    sizes: tuple[int, ...]
    ncut: float | None
    silhouette: float | None
    profiles: tuple[Profile, ...] | None = None
    proxies: tuple[Proxy, ...] | None = None
    columns: tuple[ColumnProfile, ...] = ()
    described: tuple[ColumnProfile, ...] = ()
    attributes: tuple[GroupSpread, ...] = ()
    intersections: bool = True
    is_expected: bool = False
    is_weighted: bool = False
    reliability: float | None = None
    constraints: ConstraintChecks = field(default_factory=ConstraintChecks)

    @property
    def judged(self) -> tuple[GroupSpread, ...]:
        """What limits and the guarantee apply to: any intersections, and then each attribute."""
        if self.attributes and not self.intersections:
            return self.attributes
        return (self, *self.attributes)


def audit_clusters(
    labels: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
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
    intersections: bool = True,
    tolerance: float | None = None,
    size_min: Any = None,
    size_max: Any = None,
    together: Any = None,
    apart: Any = None,
    n_jobs: int | None = -1,
) -> ClusterAudit:
    """Measure how closely the clusters mirror the population.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster, from any tool. Rows of noise, or with no label, are left out and
        counted by group.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. Several columns are measured each on its own, and in their
        intersections. With `Probabilities`, the figures are expectations.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts in the groups' shares and in the profiles.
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
    intersections : bool, default=True
        False if only each attribute on its own was to be balanced. The intersections are still
        measured, but they stay out of the finding and the guarantee.
    tolerance : float, optional
        Check the clusterers' guarantee at this tolerance, such as 0.
    size_min, size_max, together, apart : optional
        Constraints as the clusterers take them, to check against the labels.
    n_jobs : int, default=-1
        The threads that profile a large `table`.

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
    rules = {"intersections": BOOLEAN, "tolerance": number(0) | one_of(None)}
    check_options(rules, intersections=intersections, tolerance=tolerance)
    is_frame_of_probabilities = isinstance(sensitive_features, Probabilities)
    graph, X, table, labels, given, people, *by_row = _aligned(
        graph,
        X=X,
        table=table,
        labels=labels,
        sensitive_features=sensitive_features.frame
        if is_frame_of_probabilities
        else sensitive_features,
        people=people,
        sample_weight=sample_weight,
        together=together,
        apart=apart,
    )
    clusters, is_clustered = metrics.without_noise(labels, noise=noise)
    n_rows = len(is_clustered)
    all_groups = read_groups(Probabilities(given) if is_frame_of_probabilities else given, n_rows)
    if not len(clusters):
        raise InputError("No row lies in a cluster: every label is noise, or missing.")
    all_rules = read_row_rules(n_rows, *by_row)
    row_rules = all_rules.take(is_clustered)
    weight_clustered = float(np.average(is_clustered, weights=mean_one(all_rules.weights)))
    if not weight_clustered:
        raise InputError(Option("sample_weight"), " is zero in every row that lies in a cluster.")
    weights = mean_one(row_rules.weights)

    def spread_of(groups: Groups) -> dict[str, Any]:
        return measure_spread(clusters, is_clustered, groups, weights, n_clusters, weight_clustered)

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
            all_groups.take(is_clustered),
            weights=weights,
            features=features,
            describe=describe,
            people=people,
            encoder=encoder,
            n_jobs=n_jobs,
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
    findings = ClusterAudit(
        clusters=clusters.names,
        sizes=tuple(clusters.sizes.tolist()),
        **spread_of(all_groups),
        attributes=tuple(
            GroupSpread(attribute=single.columns[0], **spread_of(single))
            for single in single_attributes(all_groups)
        ),
        intersections=bool(intersections),
        is_expected=all_groups.probabilities is not None,
        is_weighted=weights is not None,
        reliability=group_reliability(all_groups.take(is_clustered), weights),
        ncut=None if graph is None else metrics.normalized_cut(graph, numbers),
        silhouette=silhouette,
        **from_table,
    )
    guarantee = None
    if tolerance is not None:
        guarantee = check_guarantee(
            findings.judged, float(tolerance), weights, row_rules.together, findings.is_expected
        )
    constraints = ConstraintChecks(
        guarantee=guarantee,
        sizes=check_sizes(clusters.sizes, size_min, size_max),
        together=check_keys(row_rules.together, clusters.codes, together=True),
        apart=check_keys(row_rules.apart, clusters.codes, together=False),
    )
    return replace(findings, constraints=constraints)


def _aligned(graph: Any, **inputs: Any) -> tuple[Any, ...]:
    """Return the graph and the inputs, with their rows matched by any labels that they have."""
    if graph is None:
        return align_rows(graph=None, **inputs)
    from fairweave._inputs.adjacency import align_with_graph  # It loads numba.

    return align_with_graph(graph, **inputs)


def read_groups(given: Any, n_rows: int, like: Any = None) -> Groups:
    """Return the groups of labels or of probabilities."""
    uncertain = uncertain_groups(given, n_rows=n_rows, like=like)
    return encode_groups(given, n_rows=n_rows, like=like) if uncertain is None else uncertain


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
