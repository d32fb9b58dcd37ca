"""Tell whether a column merely numbers the rows, and so says nothing about them."""

import re
from collections.abc import Sequence

import numpy as np

# Fewer rows than this can hold a run of numbers by chance.
MANY_ROWS = 30
INDEX_NAME = re.compile(r"__index_level_\d+__|__null_dask_index__|Unnamed: 0(\.\d+)*")


def counts_up(values: np.ndarray) -> bool:
    """Tell whether each value is one more than the last. A NaN breaks the count."""
    return bool(not np.isnan(values).any() and (np.diff(values) == 1).all())


def are_distinct_integers(values: np.ndarray) -> bool:
    """Tell whether all values are whole and none repeats, as in any sample of a row counter."""
    if (values != np.floor(values)).any():
        return False
    ordered = np.sort(values)
    return bool((ordered[1:] != ordered[:-1]).all())


def is_row_counter(distinct_integers: np.ndarray) -> bool:
    """Tell whether distinct integers number the rows, which may have been shuffled or filtered.

    Many rows must fill over half of their range. A few must count up, from 1 or less.
    """
    n_rows = len(distinct_integers)
    lowest, highest = distinct_integers.min(), distinct_integers.max()
    if n_rows >= MANY_ROWS:
        return bool(highest < lowest + 2 * n_rows)
    return bool(lowest <= 1) and counts_up(distinct_integers)


def index_columns(names: Sequence[str]) -> set[str]:
    """Return the columns in which pandas or R wrote a data frame's index.

    A first column without a name is "Unnamed: 0" to pandas, and "column_1" to our reader.
    """
    found = {name for name in names if INDEX_NAME.fullmatch(name)}
    if len(names) > 1 and names[0] in ("", "column_1"):
        others_are_named = not any(re.fullmatch(r"column_\d+", name) for name in names[1:])
        if others_are_named:
            found.add(names[0])
    return found
