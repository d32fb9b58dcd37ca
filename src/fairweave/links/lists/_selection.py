"""Choosing each list's entries under given prices, and counting what the lists then show."""

from typing import Any, NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, signed, unsigned
from fairweave._compute.threads import in_shares
from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._population import Population, Side

_WITHHELD = 1e4  # More than all prices together.
_UNIT = 2.0**-20  # Sums of its multiples are exact in float64, up to 8 billion.


def summable(weight: Any) -> Any:
    """Round weights so that their sum does not depend on the order of the terms."""
    return np.rint(weight / _UNIT) * _UNIT


compiled_summable = hot_step(summable)


class Prices(NamedTuple):
    """What the rules add to the value of a pair. Each list takes its k highest sums.

    Attributes
    ----------
    by_labels : ndarray of shape (n_source_labels + 1, n_target_labels + 1)
    floors : ndarray of float32, shape (n_targets, 2)
        A pair of lower value is shown only if its list has nothing else. The first column is for
        the pairs that the unrepaired lists show, and the second for all others.
    by_rank : ndarray of shape (n_target_labels + 1,)
        These only order the chosen entries of each list.
    swaps : ndarray of int64, shape (n_swaps, 3), optional
        Exceptions that a tight cap needs, by rising source: (source, target out, target in).
    """

    by_labels: np.ndarray
    floors: np.ndarray
    by_rank: np.ndarray
    swaps: np.ndarray | None = None

    @classmethod
    def zeros(cls, population: Population) -> Self:
        """Return the prices that change nothing."""
        floors = np.zeros((population.n_targets, 2), np.float32)
        return cls(np.zeros(population.shape), floors, np.zeros(population.shape[1]))

    def choose_like(self, other: "Prices") -> bool:
        """Tell whether both choose the same entries, if in another order."""
        return all(
            np.array_equal(getattr(self, name), getattr(other, name))
            for name in ("by_labels", "floors", "swaps")
        )

    def copy(self) -> "Prices":
        """Return prices that later changes to these leave alone."""
        return Prices(self.by_labels.copy(), self.floors.copy(), self.by_rank.copy(), self.swaps)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send a worker only the floors that are not 0."""
        cells = np.flatnonzero(self.floors != 0)
        floors = (self.floors.shape, cells, self.floors.ravel()[cells])
        return _unpack_prices, (self.by_labels, self.by_rank, self.swaps, *floors)


def _unpack_prices(
    by_labels: np.ndarray,
    by_rank: np.ndarray,
    swaps: np.ndarray | None,
    shape: Any,
    cells: np.ndarray,
    values: np.ndarray,
) -> Prices:
    floors = np.zeros(shape, np.float32)
    floors.ravel()[cells] = values
    return Prices(by_labels, floors, by_rank, swaps)


class Tally(NamedTuple):
    """What some lists show.

    Attributes
    ----------
    by_labels : ndarray
        The entries by the labels of their ends, as in `Prices`.
    by_target : ndarray of int32, shape (n_targets,)
    exposure : ndarray of shape (n_target_labels + 1,)
        The entries by their target's label, weighted by rank. Zero until the lists are ordered.
    """

    by_labels: np.ndarray
    by_target: np.ndarray
    exposure: np.ndarray

    @classmethod
    def zeros(cls, population: Population) -> Self:
        """Return the tally of no lists."""
        by_target = np.zeros(population.n_targets, np.int32)
        return cls(np.zeros(population.shape), by_target, np.zeros(population.shape[1]))


class Rows(NamedTuple):
    """Candidates, with the labels of each row's source and of all targets."""

    candidates: Candidates
    sources: Side
    targets: Side
    longest: int  # The length of the longest row.

    def tally(self, population: Population, positions: np.ndarray) -> Tally:
        """Count the entries at `positions`, of shape (row, k)."""
        tally = Tally.zeros(population)
        self.recount(np.full_like(positions, NO_TARGET), positions, tally)
        return tally

    def recount(self, before: np.ndarray, after: np.ndarray, tally: Tally) -> None:
        """Take the positions `before` out of a tally, and put those `after` in."""
        _, indptr, targets, *_ = self.candidates
        _recount(indptr, targets, *self.sources, *self.targets, before, after, *tally[:2])

    def choose(
        self, values: np.ndarray, disorder: float, prices: Prices, guess: np.ndarray
    ) -> np.ndarray:
        """Return the positions of each row's k highest priced values, in no order.

        No value exceeds an earlier one of its row by more than `disorder`. The result does not
        depend on the `guess`, but comes sooner if that is nearly right.
        """
        _, indptr, targets, *_ = self.candidates
        chosen = guess.copy()
        # The most that a source's label can add to any value. A target's weights sum to 1 for
        # each attribute.
        n_attributes = round(self.targets.weights[0].sum())
        ceilings = n_attributes * prices.by_labels.max(axis=1)
        rows = (indptr, targets, values, *self.sources, *self.targets)
        pricing = (prices.by_labels, prices.floors, bool(prices.floors.any()), ceilings, disorder)

        def choose_rows(start: int, stop: int) -> None:
            scratch = (np.empty(chosen.shape[1]), np.full(self.longest, -1))
            _choose(*rows, *pricing, chosen, *scratch, start, stop)

        in_shares(choose_rows, len(chosen))
        return chosen


@hot_kernel
def _choose(
    indptr: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    source_codes: np.ndarray,
    source_weights: np.ndarray,
    target_codes: np.ndarray,
    target_weights: np.ndarray,
    label_prices: np.ndarray,
    floors: np.ndarray,
    has_floors: bool,
    ceilings: np.ndarray,
    disorder: float,
    chosen: np.ndarray,
    kept: np.ndarray,
    guessed_in_row: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Improve some rows of `chosen`. Ties go to the lower position."""
    k = chosen.shape[1]
    has_one_label = source_codes.shape[1] == 1 and target_codes.shape[1] == 1

    def priced(row: int, position: int, with_floor: bool) -> float:
        entry = unsigned(indptr[row] + position)
        target = unsigned(targets[entry])
        total = np.float64(values[entry])
        if with_floor:
            is_new = position >= k
            is_withheld = values[entry] < floors[target, unsigned(is_new)]
            # Of two withheld entries, the one that the list had before is the lesser harm.
            total -= _WITHHELD * is_withheld * (1 + is_new)
        if has_one_label:
            labels = (unsigned(source_codes[row, 0]), unsigned(target_codes[target, 0]))
            return total + label_prices[labels]
        for column in range(source_codes.shape[1]):
            for other in range(target_codes.shape[1]):
                labels = (
                    unsigned(source_codes[row, column]),
                    unsigned(target_codes[target, other]),
                )
                weight = source_weights[row, column] * target_weights[target, other]
                total += weight * label_prices[labels]
        return total

    for row in range(start, stop):
        first = indptr[row]
        length = indptr[row + 1] - first
        if length <= k:
            continue
        ceiling = disorder
        for column in range(source_codes.shape[1]):
            ceiling += source_weights[row, column] * ceilings[source_codes[row, column]]
        lowest = np.inf
        for slot in range(k):
            position = signed(chosen[row, slot])
            kept[slot] = priced(row, position, has_floors)
            guessed_in_row[unsigned(position)] = row
            lowest = min(lowest, kept[slot])

        for position in range(length):
            value = values[unsigned(first + position)]
            if value + ceiling < lowest and value > -np.inf:
                break  # No later entry can get in.
            total = priced(row, position, False)  # A floor can only lower it.
            # Two tests in one, since either alone is hard for the processor to predict.
            if not ((total >= lowest) & (guessed_in_row[position] != row)):
                continue
            total = priced(row, position, has_floors)
            if total < lowest:
                continue
            worst = -1
            for slot in range(k):
                if kept[slot] == lowest and (worst < 0 or chosen[row, slot] > chosen[row, worst]):
                    worst = slot
            if total > lowest or position < chosen[row, worst]:
                chosen[row, worst] = position
                kept[worst] = lowest = total
                for slot in range(k):
                    lowest = min(lowest, kept[slot])


@hot_kernel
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
    has_one_label = source_codes.shape[1] == 1 and target_codes.shape[1] == 1
    for row in range(len(after)):
        for slot in range(after.shape[1]):
            if before[row, slot] == after[row, slot]:
                continue
            for change in range(-1, 2, 2):
                position = before[row, slot] if change < 0 else after[row, slot]
                if position == NO_TARGET:
                    continue
                target = unsigned(targets[unsigned(indptr[row] + position)])
                by_target[target] += change
                if has_one_label:
                    labels = (source_codes[row, 0], target_codes[target, 0])
                    by_labels[unsigned(labels[0]), unsigned(labels[1])] += change
                    continue
                for column in range(source_codes.shape[1]):
                    for other in range(target_codes.shape[1]):
                        weight = source_weights[row, column] * target_weights[target, other]
                        labels = (source_codes[row, column], target_codes[target, other])
                        by_labels[labels] += change * compiled_summable(weight)
