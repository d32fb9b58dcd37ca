"""Quickselect, as a step of kernels."""

import numpy as np

from fairweave._compute.kernels import hot_step, signed, unsigned


@hot_step
def partition(keys: np.ndarray, rows: np.ndarray, start: int, stop: int, cut: int) -> None:
    """Reorder ``start:stop`` of both arrays so that the smallest keys come before `cut`.

    This is `numpy.partition` in place, with ties going to the lower row. Each round is
    Lomuto's scheme, written without a branch that depends on the keys.
    """
    while start < cut < stop:
        # A pivot at a hashed position is safe on sorted and periodic input alike.
        hashed = (stop * 2654435761 + start * 40503) % 1000003
        pivot = start + hashed % (stop - start)
        pivot_key, pivot_row = keys[pivot], rows[pivot]
        last = stop - 1
        keys[pivot], rows[pivot] = keys[last], rows[last]

        split = unsigned(start)  # All before it are smaller than the pivot.
        for at in range(unsigned(start), unsigned(last)):
            key, row = keys[at], rows[at]
            keys[at], rows[at] = keys[split], rows[split]
            keys[split], rows[split] = key, row
            split += unsigned((key < pivot_key) | ((key == pivot_key) & (row < pivot_row)))
        keys[last], rows[last] = keys[split], rows[split]
        keys[split], rows[split] = pivot_key, pivot_row

        if signed(split) < cut:
            start = signed(split) + 1
        else:
            stop = signed(split)
