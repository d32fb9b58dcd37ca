"""Putting each list's chosen entries in order."""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel
from fairweave._compute.threads import in_shares
from fairweave.links.lists._candidates import NO_TARGET
from fairweave.links.lists._selection import Rows, compiled_summable
from fairweave.links.lists._values import PINNED
from fairweave.metrics import rank_weights


class Ordered(NamedTuple):
    """Lists as positions of shape (row, rank), and the exposure that they give each label."""

    positions: np.ndarray
    exposure: np.ndarray


def in_order(
    rows: Rows, values: np.ndarray, chosen: np.ndarray, prices: np.ndarray, is_counted: np.ndarray
) -> Ordered:
    """Rank the `chosen` by their values plus the `prices` of their targets' labels.

    Pinned entries keep their ranks. Only the rows that `is_counted` marks add to the exposure.
    """
    _, indptr, targets, _, calibrated = rows.candidates
    k = chosen.shape[1]
    # Without prices, the model's own order is kept exactly: values break its ties at random.
    by_position = calibrated is None and not prices.any()
    weights = rank_weights(np.arange(1, k + 1))
    positions = np.full_like(chosen, NO_TARGET)

    def order(start: int, stop: int) -> np.ndarray:
        exposure = np.zeros(len(prices))
        lists = (indptr, targets, values, chosen, is_counted)
        scratch = (np.empty(k), np.empty(k, np.int32))
        _order(
            *lists,
            *rows.targets,
            prices,
            by_position,
            weights,
            *scratch,
            positions,
            exposure,
            start,
            stop,
        )
        return exposure

    by_block = in_shares(order, len(chosen))
    return Ordered(positions, sum(by_block, np.zeros(len(prices))))


@hot_kernel
def _order(
    indptr: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    chosen: np.ndarray,
    is_counted: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    prices: np.ndarray,
    by_position: bool,
    rank_weights: np.ndarray,
    keys: np.ndarray,
    free: np.ndarray,
    positions: np.ndarray,
    exposure: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        first = indptr[row]
        length = min(chosen.shape[1], indptr[row + 1] - first)
        n_free = 0
        for slot in range(length):
            position = chosen[row, slot]
            key = np.float64(values[first + position])
            if key == PINNED:
                positions[row, position] = position
                continue
            target = targets[first + position]
            for column in range(codes.shape[1]):
                key += weights[target, column] * prices[codes[target, column]]
            if by_position:
                key = np.float64(0)
            at = n_free
            while at and (keys[at - 1] < key or (keys[at - 1] == key and free[at - 1] > position)):
                keys[at] = keys[at - 1]
                free[at] = free[at - 1]
                at -= 1
            keys[at] = key
            free[at] = position
            n_free += 1

        n_placed = 0
        for rank in range(length):
            if positions[row, rank] == NO_TARGET:
                positions[row, rank] = free[n_placed]
                n_placed += 1
            if is_counted[row]:
                target = targets[first + positions[row, rank]]
                for column in range(codes.shape[1]):
                    weight = weights[target, column] * rank_weights[rank]
                    exposure[codes[target, column]] += compiled_summable(weight)
