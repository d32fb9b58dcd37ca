"""One reading of the rows' weights, and of the keys that keep rows together or apart."""

from typing import Any, NamedTuple

import numpy as np

from fairweave._inputs.groups import encode_values
from fairweave.errors import InputError, Option


class RowRules(NamedTuple):
    """What a clustering must respect besides the groups. None means no such rule.

    Attributes
    ----------
    weights : ndarray of shape (n_rows,) or None
    together, apart : ndarray of shape (n_rows,) or None
        A code from 0 for each key, and -1 for a row that is free.
    """

    weights: np.ndarray | None = None
    together: np.ndarray | None = None
    apart: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "RowRules":
        """Return the rules of these rows."""
        return RowRules._make(None if rule is None else rule[rows] for rule in self)

    @property
    def is_empty(self) -> bool:
        """Whether there is no rule at all."""
        return all(rule is None for rule in self)


def read_row_rules(n_rows: int, sample_weight: Any, together: Any, apart: Any) -> RowRules:
    """Check the three arguments of a clusterer's `fit`, which are already in the rows' order."""
    return RowRules(
        as_weights(sample_weight, n_rows),
        _key_codes(together, n_rows, "together"),
        _key_codes(apart, n_rows, "apart"),
    )


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return one finite weight of 0 or more for each row."""
    if sample_weight is None:
        return None
    option = Option("sample_weight")
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(option, " must be numbers.") from error
    if weights.shape != (n_rows,):
        raise InputError(option, f" has shape {weights.shape}, but there are {n_rows:,} rows.")
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        row = is_valid.argmin() + 1
        raise InputError(option, f" is empty, infinite or negative in data row {row:,}.")
    if not weights.any():
        raise InputError(option, " is zero in every row. At least one weight must be positive.")
    return weights


def _key_codes(keys: Any, n_rows: int, name: str) -> np.ndarray | None:
    """Number the keys that several rows share. Return None if there is no such key."""
    if keys is None:
        return None
    values = encode_values(keys)
    if len(values) != n_rows:
        raise InputError(Option(name), f" has {len(values):,} rows, but the data {n_rows:,}.")
    is_shared = (values.sizes > 1) & ~values.unknown
    if not is_shared.any():
        return None
    return np.where(is_shared, np.cumsum(is_shared) - 1, -1)[values.codes]
