"""The sum of softplus(z_i . z_j) within blocks of nodes, with its gradient.

Plain torch serves any device. The CPU's version cuts each block into tiles of `TILE_SIZE` nodes,
and computes the logits of one pair of tiles at a time.
"""

from functools import lru_cache
from math import ceil, factorial, log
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

TILE_SIZE = 128  # The logits of two tiles stay in the cache.
_TILE_PAIRS_PER_TASK = 128
_MAX_PLAIN_LOGITS = 2**24  # that plain torch holds at once

# One logarithm serves a batch of logits: 64 factors of at most 2 cannot overflow a lane.
_BATCH_SIZE = 64 * LANES
_BATCHES_PER_TASK = 256
_LANE_SHIFT = 32  # Dividing each lane's product by 2**32 keeps the lanes' product within float64.
_LANE_SCALE = 2.0**-_LANE_SHIFT

_ROUNDING_OFFSET = 1.5 * 2**23  # Adding it rounds a float32 to an integer, held in the low bits.
_MIN_EXPONENT = -60  # of 2. It keeps slow subnormal numbers away.
_LOG2_E = 1 / log(2)
_EXP2_TAYLOR = tuple(log(2) ** k / factorial(k) for k in range(6, -1, -1))  # highest power first


def softplus_sum_plain(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """Return the sum over ordered pairs within each block, and its gradient.

    `blocks` and the gradient have the shape (n_blocks, block_size, n_components).
    """
    block_size = blocks.shape[1]
    blocks_at_once = max(1, _MAX_PLAIN_LOGITS // block_size**2)
    rows_at_once = max(1, min(block_size // 4, _MAX_PLAIN_LOGITS // block_size))
    value = blocks.new_zeros(())
    gradient = torch.empty_like(blocks)
    parts = zip(blocks.split(blocks_at_once), gradient.split(blocks_at_once), strict=True)
    for z, z_gradient in parts:
        for start in range(0, block_size, rows_at_once):
            rows = slice(start, start + rows_at_once)
            logits = z[:, rows] @ z.mT
            value += softplus(logits).sum()
            z_gradient[:, rows] = 2 * (logits.sigmoid_() @ z)
    return value, gradient


def softplus_sum_compiled(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """Return `softplus_sum_plain` on the CPU, for blocks that are a whole number of tiles."""
    n_blocks, block_size, n_components = blocks.shape
    tiles = blocks.numpy().reshape(-1, TILE_SIZE, n_components)

    def run_task(tile_pairs: np.ndarray) -> tuple[slice, float, np.ndarray]:
        """Return the range of tiles that the pairs touch, their sum, and that range's gradient."""
        span = slice(tile_pairs.min(), tile_pairs.max() + 1)
        transposed = tiles[span].transpose(0, 2, 1).copy()
        task_gradient = np.zeros_like(tiles[span])
        task_value = _sum_tile_pairs(
            tiles[span], transposed, tile_pairs - span.start, task_gradient
        )
        return span, task_value, task_gradient

    value = 0.0
    half_gradient = np.zeros_like(tiles)
    tasks = _tile_pair_tasks(n_blocks, block_size // TILE_SIZE)
    for span, task_value, task_gradient in each(run_task, tasks):
        value += task_value
        half_gradient[span] += task_gradient
    return blocks.new_tensor(value), torch.from_numpy(half_gradient).view_as(blocks).mul_(2)


def to_sigmoids(logits: Tensor, uses_kernels: bool) -> Tensor:
    """Replace a vector of logits by their sigmoids, and return the sum of their softplus."""
    # The kernel takes whole batches, and torch the rest.
    n_batched = len(logits) - len(logits) % _BATCH_SIZE if uses_kernels else 0
    value = softplus(logits[n_batched:]).sum()
    logits[n_batched:].sigmoid_()
    if n_batched:
        batched = logits[:n_batched].numpy()

        def run_task(start: int, stop: int) -> float:
            return _to_sigmoids(batched[start:stop])

        value += sum(in_blocks(run_task, n_batched, _BATCHES_PER_TASK * _BATCH_SIZE))
    return value


@lru_cache(1)
def _tile_pair_tasks(n_blocks: int, tiles_per_block: int) -> list[np.ndarray]:
    """Return the pairs (a, b) of tiles of one block with a <= b, in an even number of tasks."""
    pairs_in_block = np.column_stack(np.triu_indices(tiles_per_block))
    first_tiles = tiles_per_block * np.arange(n_blocks)
    pairs = (pairs_in_block + first_tiles[:, None, None]).reshape(-1, 2)
    n_tasks = 2 * ceil(len(pairs) / (2 * _TILE_PAIRS_PER_TASK))
    return np.array_split(pairs, min(len(pairs), n_tasks))


@kernel
def _sum_tile_pairs(
    tiles: np.ndarray, transposed: np.ndarray, tile_pairs: np.ndarray, half_gradient: np.ndarray
) -> float:
    """Return the pairs' sum of softplus, in both orders, and add to `half_gradient`."""
    sigmoids = np.empty((TILE_SIZE, TILE_SIZE), np.float32)
    scratch = np.empty_like(tiles[0])
    value = 0.0
    for pair in range(len(tile_pairs)):
        a, b = tile_pairs[pair, 0], tile_pairs[pair, 1]
        np.dot(tiles[a], transposed[b], sigmoids)  # Logits, until the next line.
        value += _to_sigmoids(sigmoids.reshape(-1)) * (1 if a == b else 2)
        np.dot(sigmoids, tiles[b], scratch)
        _add_to(half_gradient[a].reshape(-1), scratch.reshape(-1))
        if a != b:
            np.dot(sigmoids.T, tiles[a], scratch)
            _add_to(half_gradient[b].reshape(-1), scratch.reshape(-1))
    return value


@step
def _add_to(sums: np.ndarray, terms: np.ndarray) -> None:
    for at in range(0, len(terms), LANES):
        store(sums, at, load(sums, at) + load(terms, at))


@kernel
def _to_sigmoids(logits: np.ndarray) -> float:
    """Replace whole batches of logits by their sigmoids, and return the sum of their softplus.

    softplus(x) = max(x, 0) + log(1 + exp(-|x|)), and a sum of logs is the log of a product.
    """
    ones = spread(np.float32(1))
    lane_products = np.empty(LANES, np.float32)
    value = 0.0
    for start in range(0, len(logits), _BATCH_SIZE):
        positive_sums = ones - ones
        products = ones
        for at in range(start, start + _BATCH_SIZE, LANES):
            x = load(logits, at)
            positive = maximum(x, 0)
            decay = _exp(multiply_add(positive, -2, x))  # exp(-|x|)
            positive_sums += positive
            products = products * (decay + 1)
            store(logits, at, select(x > 0, ones, decay) / (decay + 1))
        store(lane_products, 0, products)
        scaled_product = 1.0
        for lane in range(LANES):
            scaled_product *= lane_products[lane] * _LANE_SCALE
        value += total(positive_sums) + np.log(scaled_product) + _LANE_SHIFT * LANES * np.log(2)
    return value


@step
def _exp(x: Any) -> Any:
    """Return exp of a vector that is not positive, as 2**integer times 2**fraction."""
    exponent = maximum(x * _LOG2_E, _MIN_EXPONENT)
    rounded = exponent + _ROUNDING_OFFSET
    fraction = exponent - (rounded - _ROUNDING_OFFSET)
    series = spread(np.float32(_EXP2_TAYLOR[0]))
    for coefficient in _EXP2_TAYLOR[1:]:
        series = multiply_add(series, fraction, spread(np.float32(coefficient)))
    return series * power_of_two(rounded)
