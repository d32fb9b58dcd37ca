"""Rows that a clustering tool left in no cluster."""

from typing import Any, NamedTuple

import numpy as np

from fairweave._inputs.groups import Attribute, Groups
from fairweave.metrics._labels import encode_labels

NOISE = "-1"
SIGNS = {"-1", "1"}


class Clustered(NamedTuple):
    """The rows that lie in a cluster.

    Attributes
    ----------
    clusters : Groups
        The cluster of each of those rows.
    is_clustered : ndarray of bool, shape (n_rows,)
        Which of all rows they are.
    """

    clusters: Groups
    is_clustered: np.ndarray

    def rows_of(self, X: Any) -> Any:
        """Return the clustered rows of an array. It is not copied if that is all of them."""
        return X if self.is_clustered.all() else X[self.is_clustered]

    def subgraph_of(self, graph: Any) -> Any:
        """Return the edges between clustered rows, from a CSR array."""
        return graph if self.is_clustered.all() else self.rows_of(graph)[:, self.is_clustered]


def without_noise(labels: Any, *, noise: Any = None, n_rows: int | None = None) -> Clustered:
    """Set aside the rows whose label is missing, or marks noise.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster. `Groups` are taken as they are.
    noise : int or str, optional
        The label of noise. By default it is -1, as in DBSCAN, unless the labels are the two
        signs, -1 and 1.
    n_rows : int, optional
        The number of rows that there must be.

    Returns
    -------
    Clustered

    Examples
    --------
    >>> clusters, is_clustered = without_noise([0, -1, 1, None])
    >>> clusters.names, is_clustered.tolist()
    (('0', '1'), [True, False, True, False])
    """
    clusters = encode_labels(labels, n_rows=n_rows)
    is_cluster = ~clusters.unknown
    names = np.array(clusters.names, dtype=object)
    if noise is not None:
        is_cluster &= names != encode_labels([noise]).names[0]
    elif set(names[is_cluster]) != SIGNS:
        is_cluster &= ~np.isin(names, [NOISE, f"{NOISE}.0"])
    if isinstance(labels, Groups) or is_cluster.all():
        return Clustered(clusters, np.ones(len(clusters), bool))
    is_clustered = is_cluster[clusters.codes]
    renumbered = (np.cumsum(is_cluster) - 1)[clusters.codes[is_clustered]]
    kept = Attribute(renumbered, tuple(names[is_cluster]))
    return Clustered(Groups.from_attributes([kept]), is_clustered)
