"""Tell the numbers that are no amounts: codes, keys, and times that count from 1970.

`words` are always those of the column's name, in lower case.
"""

import numpy as np

from fairweave._inputs.columns import SECONDS_PER_DAY
from fairweave._inputs.row_counters import MANY_ROWS, are_distinct_integers, is_row_counter

# As the first or last word of a column's name, these make its numbers categories.
CODE_WORDS = {"id", "uuid", "zip", "zipcode", "postcode", "postal"}
# As its last word, these make it an id if no number repeats.
KEY_WORDS = {"code", "index", "key", "nbr", "no", "nr", "number", "phone"}
# These make it one even with repeats, if the numbers are many and all long.
SERIAL_WORDS = {"key", "nbr", "no", "nr", "num", "number"}
MIN_SERIAL = 1000
TIME_WORDS = {
    *("at", "created", "date", "datetime", "epoch", "login", "modified", "ms", "seen"),
    *("time", "timestamp", "ts", "unix", "updated"),
}
EPOCH_SECONDS = (3e8, 4.2e9)  # From 1979 to 2103.

MIN_IDS = 4  # Fewer distinct values are never taken for ids.


def is_named_like_code(words: list[str]) -> bool:
    """Tell whether the name says that the column holds codes, such as "zip" or "region_code"."""
    is_size_of_code = words[-2:] == ["of", "code"]
    return bool({words[0], words[-1]} & CODE_WORDS) or (words[-1] == "code" and not is_size_of_code)


def is_named_like_id(words: list[str]) -> bool:
    """Tell whether the name begins or ends with "id"."""
    return "id" in (words[0], words[-1])


def are_ids(words: list[str], values: np.ndarray, max_categories: int) -> bool:
    """Tell whether numbers count the rows, or are named or shaped like keys."""
    if len(values) < MIN_IDS:
        return False
    lowest, highest = values.min(), values.max()
    if are_distinct_integers(values):
        are_long_keys = len(values) >= MANY_ROWS and 1e11 <= lowest < highest < 10 * lowest
        return bool(is_row_counter(values) or are_long_keys or words[-1] in KEY_WORDS)
    if 2**53 < lowest < 1e20:
        return True  # As floats, keys of over 15 digits may seem to repeat.
    if words[-1] in SERIAL_WORDS and lowest >= MIN_SERIAL:
        return bool((values == np.floor(values)).all()) and len(np.unique(values)) > max_categories
    return False


def epoch_units_per_day(words: list[str], values: np.ndarray) -> int | None:
    """Return the units in a day, if the name says that these are times and their size agrees."""
    if TIME_WORDS.isdisjoint(words) or words[-1] in KEY_WORDS or len(values) == 0:
        return None
    for per_second in (1, 10**3, 10**6, 10**9):
        if _are_times(values, per_second):
            return per_second * SECONDS_PER_DAY
    return None


def could_be_milliseconds(values: np.ndarray) -> bool:
    """Tell whether the numbers have the size of milliseconds since 1970."""
    return _are_times(values, 1000)


def _are_times(values: np.ndarray, per_second: int) -> bool:
    earliest, latest = (per_second * seconds for seconds in EPOCH_SECONDS)
    return bool(np.mean((earliest <= values) & (values <= latest)) >= 0.9)
