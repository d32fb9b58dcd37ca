"""One reading of node pairs, their scores and their labels for every entrance."""

from typing import Any

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave.errors import InputError

SAME, CROSS, NEITHER = 0, 1, 2


def as_pairs(pairs: Any, n_nodes: int) -> np.ndarray:
    """Return an (m, 2) integer array of node numbers below `n_nodes`."""
    pairs = np.asarray(pairs)
    if pairs.size == 0:
        return np.empty((0, 2), np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError(
            f"pairs must be integers of shape (m, 2), not {pairs.dtype} {pairs.shape}."
        )
    if pairs.min() < 0 or pairs.max() >= n_nodes:
        row = ((pairs < 0) | (pairs >= n_nodes)).any(axis=1).argmax()
        raise InputError(
            f"Pair {row} is {pairs[row].tolist()}, but nodes run from 0 to {n_nodes - 1}."
        )
    return pairs


def as_scores(scores: Any, n_pairs: int) -> np.ndarray:
    """Return one finite float64 for each pair."""
    scores = _one_per_pair(scores, n_pairs, "scores")
    if not np.isfinite(scores).all():
        raise InputError(f"The score of pair {np.isfinite(scores).argmin()} is NaN or infinite.")
    return scores


def as_outcomes(y_true: Any, n_pairs: int) -> np.ndarray:
    """Return whether each pair is a real link."""
    y_true = _one_per_pair(y_true, n_pairs, "y_true")
    is_valid = (y_true == 0) | (y_true == 1)
    if not is_valid.all():
        at = is_valid.argmin()
        raise InputError(f"y_true must be 0 or 1, but pair {at} has {y_true[at]:g}.")
    return y_true == 1


def pair_types(pairs: np.ndarray, groups: Groups) -> np.ndarray:
    """Return SAME or CROSS for each pair, and NEITHER where an end's group is unknown."""
    u, v = groups.codes[pairs[:, 0]], groups.codes[pairs[:, 1]]
    types = (u != v).astype(np.int8)
    types[groups.unknown[u] | groups.unknown[v]] = NEITHER
    return types


def _one_per_pair(values: Any, n_pairs: int, name: str) -> np.ndarray:
    try:
        values = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers.") from error
    if values.shape != (n_pairs,):
        raise InputError(f"{name} has shape {values.shape}, but there are {n_pairs:,} pairs.")
    return values
