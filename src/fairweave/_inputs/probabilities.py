"""Groups that are known only as each row's probabilities."""

from typing import Any

import narwhals as nw
import numpy as np

from fairweave.errors import InputError

_SUM_TOLERANCE = 0.02  # Probabilities are often rounded to two decimals.


class Probabilities:
    """Each row's probability of belonging to each group, to pass as `sensitive_features`.

    The clusterers then balance the expected counts, and the audits measure expectations.

    Parameters
    ----------
    frame : data frame or array of shape (n_rows, n_groups)
        One column for each group, under the group's name. Each row sums to 1, up to rounding.
        A row that is empty throughout belongs to the group "unknown".

    Examples
    --------
    >>> import polars as pl
    >>> groups = Probabilities(pl.DataFrame({"a": [0.75, 0.5], "b": [0.25, 0.5]}))
    >>> groups.names, groups.values.sum(axis=0).tolist()
    (('a', 'b'), [1.25, 0.75])
    """

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        table = nw.from_native(frame, eager_only=True, pass_through=True)
        is_frame = isinstance(table, nw.DataFrame)
        try:
            if is_frame:
                columns = [column.cast(nw.Float64).to_numpy() for column in table.iter_columns()]
                values = np.column_stack(columns)
            else:
                values = np.array(frame, np.float64)
        except (TypeError, ValueError, nw.exceptions.NarwhalsError) as error:
            raise InputError("Probabilities must be numbers from 0 to 1.") from error
        if values.ndim != 2 or values.shape[1] < 2:
            raise InputError(
                "Probabilities need a column for each of at least two groups. "
                "For two groups, add a column with 1 minus the first."
            )
        self.names = tuple(map(str, table.columns if is_frame else range(values.shape[1])))
        self.values = _normalised(values)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of groups."""
        return self.values.shape

    def __getitem__(self, rows: Any) -> "Probabilities":
        """Return the rows at these positions, as scikit-learn's splitters ask for them."""
        rows = rows[0] if isinstance(rows, tuple) else rows
        table = nw.from_native(self.frame, eager_only=True, pass_through=True)
        if isinstance(table, nw.DataFrame):
            return Probabilities(table[np.arange(len(self))[rows]].to_native())
        return Probabilities(self.values[rows])


def _normalised(values: np.ndarray) -> np.ndarray:
    """Return rows that sum to exactly 1, or to 0 where they were empty."""
    is_empty = np.isnan(values).all(axis=1)
    values = np.where(np.isnan(values), 0.0, values)
    totals = values.sum(axis=1)
    is_valid = is_empty | ((values >= 0).all(axis=1) & (abs(totals - 1) <= _SUM_TOLERANCE + 1e-9))
    if not is_valid.all():
        row = int(is_valid.argmin())
        advice = "Divide percentages by 100." if totals[row] > 50 else "Give every group a column."
        raise InputError(
            "Each row's probabilities must be from 0 to 1 and sum to 1, but those of "
            f"data row {row + 1:,} sum to {totals[row]:.3g}. {advice}"
        )
    if len(values) and is_empty.all():
        raise InputError("The probabilities are empty in every row.")
    return values / np.where(is_empty, 1.0, totals)[:, None]
