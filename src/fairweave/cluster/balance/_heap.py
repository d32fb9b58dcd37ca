"""Binary min-heaps for kernels, many to an array.

A heap is the slice ``base:base + size`` of two parallel arrays, `keys` and `items`.
"""

import numpy as np

from fairweave._compute.kernels import hot_step


@hot_step
def push(keys: np.ndarray, items: np.ndarray, base: int, size: int, key: float, item: int) -> None:
    """Add an entry. The caller makes sure of the room, and counts it."""
    at = size
    while at and key < keys[base + (at - 1) // 2]:
        parent = (at - 1) // 2
        keys[base + at] = keys[base + parent]
        items[base + at] = items[base + parent]
        at = parent
    keys[base + at] = key
    items[base + at] = item


@hot_step
def sift_down(
    keys: np.ndarray, items: np.ndarray, base: int, size: int, at: int, source: int
) -> None:
    """Overwrite entry `at` with entry `source`, and move it down to where it belongs."""
    key, item = keys[base + source], items[base + source]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += keys[base + min(child + 1, size - 1)] < keys[base + child]
        if key <= keys[base + child]:
            break
        keys[base + at] = keys[base + child]
        items[base + at] = items[base + child]
        at = child
    keys[base + at] = key
    items[base + at] = item
