"""Find codes for "no answer", such as -99 or 999, among the numbers of a column."""

import re

import numpy as np

# 9, 99, 998, 88 and 777, with either sign.
CODE = re.compile(r"-?(?:[7-9]|9+[5-9]|8+|7+)")
MIN_CELLS = 3  # In fewer cells, such a number may be an outlier like any other.
PLAIN_CODES = {-99.0, -999.0, -9999.0}  # These are codes even in one cell.
MIN_GAP = 10  # Between a code and the other values, in ranges of those values.
MIN_GAP_TO_SCALE = 1  # The same, where the others are the steps of a scale such as 1 to 5.


def find_missing_codes(ordered: np.ndarray) -> list[float]:
    """Return the values at either end of sorted numbers that are shaped and placed like codes.

    A code must lie far from all other values, or be negative where no other is.
    """
    lowest = _codes_at_start(ordered)
    highest = [-code for code in _codes_at_start(-ordered[::-1][: _n_above(ordered, 6)])]
    # The innermost candidate may be a real value, such as an age of 99 beside a code of 999.
    candidates = [
        (lowest[:n_low], highest[:n_high])
        for n_low in range(len(lowest) + 1)
        for n_high in range(len(highest) + 1)
        if n_low or n_high
    ]
    for low, high in sorted(candidates, key=lambda pair: -len(pair[0] + pair[1])):
        start = np.searchsorted(ordered, low[-1], side="right") if low else 0
        stop = np.searchsorted(ordered, high[-1]) if high else len(ordered)
        others = ordered[start:stop]
        if len(others) == 0 or others[0] == others[-1]:
            continue
        are_low_codes = not low or (
            (start >= MIN_CELLS or set(low) <= PLAIN_CODES)
            and (others[0] >= 0 or _is_far(float(others[0] - low[-1]), others))
        )
        are_high_codes = not high or (
            len(ordered) - stop >= MIN_CELLS and _is_far(float(high[-1] - others[-1]), others)
        )
        if are_low_codes and are_high_codes:
            return sorted(low + high)
    return []


def _n_above(ordered: np.ndarray, value: float) -> int:
    return len(ordered) - int(np.searchsorted(ordered, value, side="right"))


def _codes_at_start(ordered: np.ndarray) -> list[float]:
    """Return the distinct negative values at the start, while they are shaped like codes."""
    codes = []
    position = 0
    while position < len(ordered):
        value = float(ordered[position])
        if not (value < 0 and value.is_integer() and CODE.fullmatch(f"{value:.0f}")):
            break
        codes.append(value)
        position = int(np.searchsorted(ordered, value, side="right"))
    return codes


def _is_far(gap: float, others: np.ndarray) -> bool:
    extent = float(others[-1]) - float(others[0])
    if gap >= MIN_GAP * extent:
        return True
    if gap < MIN_GAP_TO_SCALE * extent:
        return False
    steps = np.unique(others)
    return bool((steps == np.floor(steps)).all() and len(steps) >= max(3, extent / 2))
