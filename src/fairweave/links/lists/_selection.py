"""Choosing each list's entries under given prices, and counting what the lists then show."""

from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import kernel, unsigned
from fairweave._compute.threads import in_shares
from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._population import Population, Side


class Prices(NamedTuple):
    """What the rules add to the value of a pair. Each list takes its k highest sums.

    Attributes
    ----------
    by_labels : ndarray of shape (n_source_labels + 1, n_target_labels + 1)
    by_target : ndarray of float32, shape (n_targets, 2)
        At most 0: for a pair that the unrepaired list shows, and for any other.
    by_rank : ndarray of shape (n_target_labels + 1,)
        These only order the chosen entries of each list.
    """

    by_labels: np.ndarray
    by_target: np.ndarray
    by_rank: np.ndarray

    @classmethod
    def zeros(cls, population: Population) -> Self:
        """Return the prices that change nothing."""
        by_target = np.zeros((population.n_targets, 2), np.float32)
        return cls(np.zeros(population.shape), by_target, np.zeros(population.shape[1]))


class Tally(NamedTuple):
    """What some lists show.

    Attributes
    ----------
    by_labels : ndarray
        The entries by the labels of their ends, as in `Prices`.
    by_target : ndarray of shape (n_targets,)
    exposure : ndarray of shape (n_target_labels + 1,)
        The entries by their target's label, weighted by rank. Zero until the lists are ordered.
    """

    by_labels: np.ndarray
    by_target: np.ndarray
    exposure: np.ndarray

    @classmethod
    def zeros(cls, population: Population) -> Self:
        """Return the tally of no lists."""
        by_labels = np.zeros(population.shape)
        return cls(by_labels, np.zeros(population.n_targets), np.zeros(population.shape[1]))


class Rows(NamedTuple):
    """Candidates, with the labels of each row's source and of all targets."""

    candidates: Candidates
    sources: Side
    targets: Side

    def tally(self, population: Population, positions: np.ndarray) -> Tally:
        """Count the entries at `positions`, of shape (row, k)."""
        tally = Tally.zeros(population)
        self.recount(np.full_like(positions, NO_TARGET), positions, tally)
        return tally

    def recount(self, before: np.ndarray, after: np.ndarray, tally: Tally) -> None:
        """Take the positions `before` out of a tally, and put those `after` in."""
        _, indptr, targets, *_ = self.candidates
        _recount(indptr, targets, *self.sources, *self.targets, before, after, *tally[:2])

    def choose(self, values: np.ndarray, prices: Prices, guess: np.ndarray) -> np.ndarray:
        """Return the positions of each row's k highest priced values, in no order.

        The result does not depend on the `guess`, but comes sooner if that is nearly right.
        """
        _, indptr, targets, *_ = self.candidates
        chosen = guess.copy()
        longest = int(self.candidates.lengths.max(initial=0))

        def choose_rows(start: int, stop: int) -> None:
            arrays = (indptr, targets, values, *self.sources, *self.targets, *prices[:2])
            _choose(*arrays, chosen, np.empty(longest), np.empty(chosen.shape[1]), start, stop)

        in_shares(choose_rows, len(chosen))
        return chosen


@kernel
def _choose(
    indptr: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    source_codes: np.ndarray,
    source_weights: np.ndarray,
    target_codes: np.ndarray,
    target_weights: np.ndarray,
    label_prices: np.ndarray,
    target_prices: np.ndarray,
    chosen: np.ndarray,
    priced: np.ndarray,
    kept: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Improve some rows of `chosen`. Ties go to the lower position."""
    k = chosen.shape[1]
    has_one_label = source_codes.shape[1] == 1 and target_codes.shape[1] == 1
    for row in range(start, stop):
        first = unsigned(indptr[row])
        length = unsigned(indptr[row + 1]) - first
        if length <= k:
            continue
        for at in range(length):
            is_new = unsigned(at >= k)
            target_price = target_prices[unsigned(targets[first + at]), is_new]
            priced[at] = np.float64(values[first + at]) + target_price
        if has_one_label:
            label = unsigned(source_codes[row, 0])
            for at in range(length):
                target_label = unsigned(target_codes[unsigned(targets[first + at]), 0])
                priced[at] += label_prices[label, target_label]
        else:
            for column in range(source_codes.shape[1]):
                label = unsigned(source_codes[row, column])
                for other in range(target_codes.shape[1]):
                    for at in range(length):
                        target = unsigned(targets[first + at])
                        weight = source_weights[row, column] * target_weights[target, other]
                        target_label = unsigned(target_codes[target, other])
                        priced[at] += weight * label_prices[label, target_label]

        for slot in range(k):
            position = unsigned(chosen[row, slot])
            kept[slot] = priced[position]
            priced[position] = np.nan
        challenger = unsigned(0)
        while True:
            worst = 0
            lowest = kept[0]
            for slot in range(1, k):
                is_later = chosen[row, slot] > chosen[row, worst]
                if kept[slot] < lowest or (kept[slot] == lowest and is_later):
                    worst = slot
                    lowest = kept[slot]
            while challenger < length and not (
                priced[challenger] >= lowest
                and (priced[challenger] > lowest or challenger < chosen[row, worst])
            ):
                challenger += unsigned(1)
            if challenger == length:
                break
            chosen[row, worst] = challenger
            kept[worst] = priced[challenger]
            challenger += unsigned(1)


@kernel
def _recount(
    indptr: np.ndarray,
    targets: np.ndarray,
    source_codes: np.ndarray,
    source_weights: np.ndarray,
    target_codes: np.ndarray,
    target_weights: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    by_labels: np.ndarray,
    by_target: np.ndarray,
) -> None:
    for row in range(len(after)):
        for slot in range(after.shape[1]):
            if before[row, slot] == after[row, slot]:
                continue
            for change in range(-1, 2, 2):
                position = before[row, slot] if change < 0 else after[row, slot]
                if position == NO_TARGET:
                    continue
                target = targets[indptr[row] + position]
                by_target[target] += change
                for column in range(source_codes.shape[1]):
                    for other in range(target_codes.shape[1]):
                        weight = source_weights[row, column] * target_weights[target, other]
                        labels = (source_codes[row, column], target_codes[target, other])
                        by_labels[labels] += change * weight
