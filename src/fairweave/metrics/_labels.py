"""Cluster labels of any kind, and their counts against a second labelling."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from fairweave._inputs.groups import Groups, encode_attribute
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
        clusters = labels if isinstance(labels, Groups) else _encode(labels)
    except InputError as error:
        raise InputError(Option("labels"), " must hold one label per row.") from error
    if n_rows is not None and len(clusters) != n_rows:
        raise InputError(f"There are {len(clusters):,} labels for {n_rows:,} rows.")
    return clusters


def _encode(labels: Any) -> Groups:
    column = nw.from_native(labels, eager_only=True, allow_series=True, pass_through=True)
    if not isinstance(column, nw.Series):
        # A list goes through dtype object, or NumPy would spell a NaN among text as "nan".
        column = np.asanyarray(labels, dtype=object if isinstance(labels, Sequence) else None)
        if column.shape[1:] == (1,):
            column = column[:, 0]
        if column.ndim != 1:
            raise InputError("The labels are not one column.")
    return Groups.from_attributes([encode_attribute(column)])


def cross_counts(rows: Groups, columns: Groups) -> np.ndarray:
    """Return the contingency table of two labellings of the same items."""
    height = len(rows.names)
    width = len(columns.names)
    if height * width > MAX_CELLS:
        raise InputError(
            f"{height:,} by {width:,} distinct labels are too many to count. Is one of them an id?"
        )
    cells = rows.codes.astype(np.int64) * width + columns.codes
    return np.bincount(cells, minlength=height * width).reshape(height, width)
