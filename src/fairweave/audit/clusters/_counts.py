"""The audit of clusters whose rows are too many to hold, from their counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairweave._inputs.groups import Groups, encode_values
from fairweave.audit._coverage import Coverage
from fairweave.audit.clusters._clusters import ClusterAudit
from fairweave.audit.clusters._constraints import ConstraintChecks, check_guarantee, check_sizes
from fairweave.audit.clusters._spread import GroupSpread, measure_spread, single_attributes


def with_counts(
    sampled: ClusterAudit, counts: np.ndarray, groups: Groups, model: Any
) -> ClusterAudit:
    """Put the counts of all rows in place of a sample's. Measures that need features stay.

    Parameters
    ----------
    sampled : ClusterAudit
        The audit of the sample.
    counts : ndarray of int, shape (n_groups, n_clusters)
    groups : Groups
        The sample's, which name the rows of `counts`.
    model : clusterer
        Its tolerance and its limits on the sizes are checked.

    Returns
    -------
    ClusterAudit
    """
    n_clusters = counts.shape[1]
    # A few weighted rows stand for each cell: enough to show that a group could fill all clusters.
    n_standing = np.minimum(counts, n_clusters).ravel()
    cells = np.repeat(np.arange(counts.size), n_standing)
    weights = np.ones(len(cells))
    filled, first_rows = np.unique(cells, return_index=True)
    weights[first_rows] += (counts.ravel() - n_standing)[filled]
    codes, labels = np.divmod(cells, n_clusters)
    groups = replace(groups, codes=codes.astype(np.int32))
    clusters = encode_values(labels)

    def spread_of(groups: Groups) -> dict[str, Any]:
        fields = measure_spread(clusters, np.ones(len(cells), bool), groups, weights, n_clusters, 1)
        table = np.array(fields["counts"], np.int64)
        n_unknown = int(table[:, groups.unknown].sum())
        return fields | {
            "counts": tuple(map(tuple, table.tolist())),
            "unweighted_counts": None,
            "n_unknown": n_unknown,
            "coverage": Coverage.of(table.sum() - n_unknown, table.sum()),
            "weight_covered": None,
        }

    sizes = counts.sum(axis=0)
    findings = replace(
        sampled,
        sizes=tuple(sizes.tolist()),
        **spread_of(groups),
        attributes=tuple(
            GroupSpread(attribute=single.columns[0], **spread_of(single))
            for single in single_attributes(groups)
        ),
    )
    # As floats, since the products of billions of rows overflow integers.
    judged = [
        replace(each, counts=np.array(each.counts, float).tolist()) for each in findings.judged
    ]
    checks = ConstraintChecks(
        guarantee=check_guarantee(judged, float(model.tolerance), None, None, False),
        sizes=check_sizes(sizes, model.size_min, model.size_max),
    )
    return replace(findings, constraints=checks)
