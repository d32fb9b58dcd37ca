"""Reading the pairs that must never be shown."""

from typing import Any

import numpy as np

from fairweave._inputs.pairs import as_pairs


def read_excluded(exclude: Any, n_nodes: int, n_items: int | None = None) -> np.ndarray:
    """Return the (source, target) pairs to leave out. Two people are kept from each other."""
    if exclude is None:
        return np.empty((0, 2), np.int64)
    pairs = as_pairs(list(exclude) if isinstance(exclude, set) else exclude, n_nodes, n_items)
    pairs = pairs.astype(np.int64)
    return np.vstack([pairs, pairs[:, ::-1]]) if n_items is None else pairs
