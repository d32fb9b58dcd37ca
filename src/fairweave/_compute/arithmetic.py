"""Integer rounding, for numbers and arrays alike. Kernels cannot call these."""

from typing import Any


def ceil_div(dividend: Any, divisor: int) -> Any:
    """Return ``ceil(dividend / divisor)`` without floats. The divisor is positive.

    >>> ceil_div(7, 2)
    4
    """
    return (dividend + divisor - 1) // divisor


def round_up(number: int, multiple: int) -> int:
    """Return the first whole `multiple` from `number` on.

    >>> round_up(17, 16)
    32
    """
    return ceil_div(number, multiple) * multiple
