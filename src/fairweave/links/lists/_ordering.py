"""Putting each list's chosen entries in order."""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel, unsigned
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
        scratch = (np.empty(k), np.empty(k, np.int32), np.empty(k, np.int32))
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
    ranked: np.ndarray,
    positions: np.ndarray,
    exposure: np.ndarray,
    start: int,
    stop: int,
) -> None:
    has_one_label = codes.shape[1] == 1  # Its weight is then 1.
    for row in range(start, stop):
        first = indptr[row]
        length = min(chosen.shape[1], indptr[row + 1] - first)
        n_free = unsigned(0)
        for slot in range(unsigned(length)):
            position = chosen[row, slot]
            key = np.float64(values[unsigned(first + position)])
            if key == PINNED:
                positions[row, position] = position
                continue
            if not by_position:
                target = unsigned(targets[unsigned(first + position)])
                for column in range(unsigned(codes.shape[1])):
                    weight = 1.0 if has_one_label else weights[target, column]
                    key += weight * prices[unsigned(codes[target, column])]
            keys[n_free] = 0.0 if by_position else key
            free[n_free] = ranked[n_free] = position
            n_free += unsigned(1)

        # Counting the better entries has no branch to mispredict, unlike a sort.
        for one in range(n_free):
            n_better = 0
            for other in range(n_free):
                wins_tie = (keys[other] == keys[one]) & (free[other] < free[one])
                n_better += (keys[other] > keys[one]) | wins_tie
            ranked[unsigned(n_better)] = free[one]

        n_placed = unsigned(0)
        for rank in range(unsigned(length)):
            if positions[row, rank] == NO_TARGET:
                positions[row, rank] = ranked[n_placed]
                n_placed += unsigned(1)
            if is_counted[row]:
                target = unsigned(targets[unsigned(first + positions[row, rank])])
                for column in range(unsigned(codes.shape[1])):
                    weight = 1.0 if has_one_label else weights[target, column]
                    label = unsigned(codes[target, column])
                    exposure[label] += compiled_summable(weight * rank_weights[rank])
