"""Quickselect, as a step of kernels."""

import numpy as np

from fairweave._compute.kernels import hot_step, signed, unsigned


@hot_step
def partition(keys: np.ndarray, rows: np.ndarray, start: int, stop: int, cut: int) -> None:
    """Reorder ``start:stop`` so that the smallest (key, row) pairs come before `cut`."""
    while start < cut < stop:
        # A scrambled pivot position is safe on sorted and periodic input alike.
        at, last = start + (stop * 2654435761 + start * 40503) % 1000003 % (stop - start), stop - 1
        key, row = keys[at], rows[at]
        keys[at], rows[at] = keys[last], rows[last]
        split = unsigned(start)
        for i in range(unsigned(start), unsigned(last)):
            this_key, this_row = keys[i], rows[i]
            keys[i], rows[i] = keys[split], rows[split]
            keys[split], rows[split] = this_key, this_row
            split += unsigned((this_key < key) | ((this_key == key) & (this_row < row)))
        keys[last], rows[last] = keys[split], rows[split]
        keys[split], rows[split] = key, row
        if signed(split) < cut:
            start = signed(split) + 1
        else:
            stop = signed(split)
