"""Cluster labels of any kind, and their counts against a second labelling."""

from typing import Any

import numpy as np
import scipy  # It loads scipy.sparse on first use, and most audits do without.

from fairweave._inputs.groups import Groups, encode_values
from fairweave.errors import InputError, Option

MAX_CELLS = 25_000_000


def encode_labels(labels: Any, *, n_rows: int | None = None) -> Groups:
    """Code and name cluster labels. Each spelling is a cluster, and a missing label is "unknown".

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Numbers or text.
    n_rows : int, optional
        The number of rows that there must be.

    Returns
    -------
    Groups
        With one group for each cluster.
    """
    try:
        clusters = encode_values(labels)
    except InputError as error:
        raise InputError(Option("labels"), " must hold one label per row.") from error
    if len(clusters.labels) > 1 and not isinstance(labels, Groups):
        raise InputError(Option("labels"), " must hold one label per row.")
    if n_rows is not None and len(clusters) != n_rows:
        raise InputError(f"There are {len(clusters):,} labels for {n_rows:,} rows.")
    return clusters


def cross_counts(rows: Groups, columns: Groups, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the contingency table of two labellings of the same items.

    It holds sums of `weights` if there are any, and expectations if `columns` are uncertain.
    """
    height = len(rows.names)
    width = len(columns.names)
    if height * width > MAX_CELLS:
        raise InputError(
            f"{height:,} by {width:,} distinct labels are too many to count. Is one of them an id?"
        )
    if columns.probabilities is not None:
        return indicator_matrix(rows.codes, height, weights) @ columns.probabilities
    cells = rows.codes.astype(np.int64) * width + columns.codes
    return np.bincount(cells, weights, height * width).reshape(height, width)


def indicator_matrix(
    codes: np.ndarray, n_codes: int, weights: np.ndarray | None
) -> "scipy.sparse.csc_array":
    """Return the matrix with item i's weight, or else 1, in row ``codes[i]`` of column i."""
    values = np.ones(len(codes)) if weights is None else weights
    return scipy.sparse.csc_array((values, codes, np.arange(len(codes) + 1)), (n_codes, len(codes)))
