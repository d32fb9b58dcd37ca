"""Bring grey images to squares of one size, and line up figures that stand on a plain ground."""

import numpy as np

from fairweave._compute.kernels import kernel, step

NOISE = 0.05  # Of an image's contrast. Pixels this near to the ground are part of it.
SPAN = 4.5  # The side of a figure's frame, in standard deviations of its longer axis.


def has_plain_ground(image: np.ndarray) -> bool:
    """Tell whether half of the border, and a third of the image, are of one shade."""
    border, ground = _border(image)
    on_border, overall = (np.mean(abs(part - ground) <= NOISE) for part in (border, image))
    return bool(on_border >= 1 / 2 and overall >= 1 / 3)


def frame(image: np.ndarray, side: int, *, align: bool) -> np.ndarray:
    """Return a square: the whole image, or its figure centred, upright and at one size."""
    return _frame_figure(image - _border(image)[1], side) if align else _frame_whole(image, side)


def _border(image: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the outermost pixels, which are even in number, and their median."""
    border = np.sort(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]))
    return border, (border[len(border) // 2 - 1] + border[len(border) // 2]) / 2


@kernel
def _frame_whole(image: np.ndarray, side: int) -> np.ndarray:
    height, width = float(image.shape[0]), float(image.shape[1])
    return _sample(image, side, (height - 1) / 2, (width - 1) / 2, height, width, 0.0, 1.0)


@kernel
def _frame_figure(image: np.ndarray, side: int) -> np.ndarray:
    """Frame by the moments of all that differs from the ground, which is 0."""
    mass = my = mx = yy = xy = xx = 0.0
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            ink = max(0.0, abs(image[y, x]) - NOISE)
            mass, my, mx = mass + ink, my + ink * y, mx + ink * x
            yy, xy, xx = yy + ink * y * y, xy + ink * x * y, xx + ink * x * x
    if mass == 0:
        return np.zeros((side, side))
    my, mx = my / mass, mx / mass
    pixel = 1 / 12  # The variance within one pixel.
    yy, xy, xx = yy / mass - my * my + pixel, xy / mass - mx * my, xx / mass - mx * mx + pixel
    slant = max(-1.0, min(1.0, xy / yy))
    span = SPAN * np.sqrt(max(yy, xx - 2 * slant * xy + slant * slant * yy))
    return _sample(image, side, my, mx, span, span, slant, 0.0)


@step
def _sample(
    image: np.ndarray,
    side: int,
    centre_y: float,
    centre_x: float,
    height: float,
    width: float,
    slant: float,
    beyond: float,
) -> np.ndarray:
    """Resample a slanted window. Outside the image lies its border, times `beyond`.

    Each new pixel is the mean of enough bilinear samples to touch every old pixel under it.
    """
    out = np.zeros((side, side))
    down, across = int(np.ceil(height / side)), int(np.ceil(width / side))
    for i in range(side * down):
        offset = height * ((i + 0.5) / (side * down) - 0.5)
        y = centre_y + offset
        top = int(np.floor(y))
        for j in range(side * across):
            x = centre_x + slant * offset + width * ((j + 0.5) / (side * across) - 0.5)
            left, value = int(np.floor(x)), 0.0
            for row in (top, top + 1):
                for column in (left, left + 1):
                    r = max(0, min(image.shape[0] - 1, row))
                    c = max(0, min(image.shape[1] - 1, column))
                    weight = (1 - abs(y - row)) * (1 - abs(x - column))
                    value += weight * image[r, c] * (1.0 if r == row and c == column else beyond)
            out[i // down, j // across] += value / (down * across)
    return out
