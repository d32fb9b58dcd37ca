"""The sum of softplus(z_i . z_j) within blocks of nodes, with its gradient, a tile at a time."""

from functools import lru_cache
from math import factorial, log
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from fairweave._compute.kernels import kernel, step
from fairweave._compute.simd import (
    LANES,
    load,
    maximum,
    multiply_add,
    power_of_two,
    select,
    spread,
    store,
    total,
)
from fairweave._compute.threads import each, in_blocks

TILE = 128  # nodes a side: a tile stays in the cache
_TASK = 128  # tiles
_CELLS = 1 << 24  # logits that plain torch holds at once
_RUN = 64 * LANES  # logits per logarithm: 64 factors of at most 2 cannot overflow
_ROUNDER = 1.5 * 2**23  # Adding it rounds a float32 to an integer, held in the low bits.
_LOG2_E = 1 / log(2)
_TAYLOR = tuple(log(2) ** k / factorial(k) for k in range(6, -1, -1))  # of 2 ** x


def softplus_sum_plain(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """Return the sum over ordered pairs within `blocks`, of shape (block, node, component)."""
    size = blocks.shape[1]
    value, gradient = blocks.new_zeros(()), torch.empty_like(blocks)
    n_blocks, n_rows = max(1, _CELLS // size**2), max(1, min(size // 4, _CELLS // size))
    for z, out in zip(blocks.split(n_blocks), gradient.split(n_blocks), strict=True):
        for start in range(0, size, n_rows):
            logits = z[:, start : start + n_rows] @ z.mT
            value += softplus(logits).sum()
            out[:, start : start + n_rows] = 2 * (logits.sigmoid_() @ z)
    return value, gradient


def softplus_sum_compiled(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """The same for the CPU, from half of the tiles. A block is a whole number of tiles."""
    n_blocks, size, width = blocks.shape
    tiles = blocks.numpy().reshape(-1, TILE, width)

    def work(pairs: np.ndarray) -> tuple[slice, float, np.ndarray]:
        span = slice(pairs.min(), pairs.max() + 1)
        part, flipped = np.zeros_like(tiles[span]), tiles[span].transpose(0, 2, 1).copy()
        return span, _add_tiles(tiles[span], flipped, pairs - span.start, part), part

    value, gradient = 0.0, np.zeros_like(tiles)
    for span, part_value, part in each(work, _tasks(n_blocks, size // TILE)):
        value += part_value
        gradient[span] += part
    return blocks.new_tensor(value), torch.from_numpy(gradient).view_as(blocks).mul_(2)


def to_sigmoids(logits: Tensor, compiled: bool) -> Tensor:
    """Replace a vector of logits by their sigmoids, and return the sum of their softplus."""
    whole = len(logits) - len(logits) % _RUN if compiled else 0
    value = softplus(logits[whole:]).sum()
    logits[whole:].sigmoid_()
    if whole:
        runs = logits[:whole].numpy()
        value += sum(in_blocks(lambda a, b: _to_sigmoids(runs[a:b]), whole, 256 * _RUN))
    return value


@lru_cache(1)
def _tasks(n_blocks: int, n_tiles: int) -> list[np.ndarray]:
    """List the tiles on and above each block's diagonal, in an even number of equal parts."""
    pairs = np.c_[np.triu_indices(n_tiles)] + n_tiles * np.arange(n_blocks)[:, None, None]
    pairs = pairs.reshape(-1, 2)
    return np.array_split(pairs, min(len(pairs), 2 * -(-len(pairs) // (2 * _TASK))))


@kernel
def _add_tiles(
    tiles: np.ndarray, flipped: np.ndarray, pairs: np.ndarray, gradient: np.ndarray
) -> float:
    cells, part = np.empty((TILE, TILE), np.float32), np.empty_like(tiles[0])
    value = 0.0
    for at in range(len(pairs)):
        a, b = pairs[at, 0], pairs[at, 1]
        np.dot(tiles[a], flipped[b], cells)
        value += _to_sigmoids(cells.reshape(-1)) * (1 if a == b else 2)
        _add(np.dot(cells, tiles[b], part).reshape(-1), gradient[a].reshape(-1))
        if a != b:
            _add(np.dot(cells.T, tiles[a], part).reshape(-1), gradient[b].reshape(-1))
    return value


@step
def _add(part: np.ndarray, whole: np.ndarray) -> None:
    for at in range(0, len(part), LANES):
        store(whole, at, load(whole, at) + load(part, at))


@kernel
def _to_sigmoids(logits: np.ndarray) -> float:
    """Replace logits by their sigmoids, and return the sum of their softplus."""
    value, one, products = 0.0, spread(np.float32(1)), np.empty(LANES, np.float32)
    for start in range(0, len(logits), _RUN):
        # softplus(x) = max(x, 0) + log(1 + exp(-|x|)), and a sum of logs is the log of a product.
        linear, product = one - one, one
        for at in range(start, start + _RUN, LANES):
            x = load(logits, at)
            positive = maximum(x, 0)
            small = _exp(multiply_add(positive, -2, x))
            linear += positive
            product = product * (small + 1)
            store(logits, at, select(x > 0, one, small) / (small + 1))
        store(products, 0, product)
        whole = 1.0
        for lane in range(LANES):
            whole *= products[lane] * 2.0**-32  # The scale centres it in the range of float64.
        value += total(linear) + np.log(whole) + 32 * LANES * np.log(2)
    return value


@step
def _exp(x: Any) -> Any:
    """Return exp of a vector that is not positive. The floor keeps slow subnormals away."""
    power = maximum(x * _LOG2_E, -60)
    rounded = power + _ROUNDER
    rest, series = power - (rounded - _ROUNDER), spread(np.float32(_TAYLOR[0]))
    for coefficient in _TAYLOR[1:]:
        series = multiply_add(series, rest, spread(np.float32(coefficient)))
    return series * power_of_two(rounded)
