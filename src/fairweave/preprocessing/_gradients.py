"""Histograms of oriented gradients (Dalal and Triggs 2005), without the gradients' signs."""

import numpy as np

from fairweave._compute.kernels import kernel


@kernel
def histograms(image: np.ndarray, cells: int, bins: int) -> np.ndarray:
    """Return the edge strength of a square image by cell and direction: (cells, cells, bins).

    Each pixel shares its vote among the two nearest directions and the four nearest cells, so
    that a slight shift or turn changes the result but slightly.
    """
    side = len(image)
    votes = np.zeros((cells + 2, cells + 2, bins))  # With a margin for the votes that fall outside.
    for y in range(1, side - 1):
        row = (y + 0.5) * cells / side + 0.5
        i = int(row)
        down = row - i  # The share of the vote that goes to the next cell down.
        for x in range(1, side - 1):
            dy = image[y + 1, x] - image[y - 1, x]
            dx = image[y, x + 1] - image[y, x - 1]
            if dx == 0 and dy == 0:
                continue
            column = (x + 0.5) * cells / side + 0.5
            j = int(column)
            right = column - j
            direction = (np.arctan(dy / dx) / np.pi + 1) * bins
            k = int(direction)
            turn = direction - k
            strength = np.sqrt(dx * dx + dy * dy)
            for b, vote in ((k % bins, strength * (1 - turn)), ((k + 1) % bins, strength * turn)):
                votes[i, j, b] += vote * (1 - down) * (1 - right)
                votes[i, j + 1, b] += vote * (1 - down) * right
                votes[i + 1, j, b] += vote * down * (1 - right)
                votes[i + 1, j + 1, b] += vote * down * right
    return votes[1:-1, 1:-1]
