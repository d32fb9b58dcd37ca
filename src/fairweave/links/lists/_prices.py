"""Learning the prices: the dual variables of the rules, by steps that follow only a sign.

Each price has a step of its own, which grows while its direction holds and shrinks when it
turns (Rprop: Riedmiller and Braun, 1993). So neither the scale of the values nor that of a
count matters.
"""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel

_FIRST_GROWTH = 1.8  # until the price first turns
_GROWTH = 1.3
_SHRINKAGE = 0.5
_SMALLEST_STEP = 1e-6  # of the first
_RESTART_STEP = 0.02  # of the price


class Reading(NamedTuple):
    """Some measures of the lists, beside their limits. All four are vectors of one length.

    A price steers its measure to the nearer of `low` and `high`. The rule holds up to `slack`
    beyond them, and until then a measure needs no price.
    """

    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    slack: np.ndarray

    @classmethod
    def around(
        cls, values: np.ndarray, wanted: np.ndarray, band: np.ndarray, slack: np.ndarray
    ) -> "Reading":
        """Return the reading of `values` that should lie within `band` of `wanted`."""
        return cls(*(np.ravel(each) for each in (values, wanted - band, wanted + band, slack)))

    def excess(self) -> np.ndarray:
        """Return how far each measure breaks its rule, or a number that is at most 0."""
        return np.maximum(self.low - self.values, self.values - self.high) - self.slack


class _State(NamedTuple):
    """For each price: itself, its step, the direction of its last move, and if it ever turned."""

    prices: np.ndarray
    steps: np.ndarray
    directions: np.ndarray
    has_turned: np.ndarray


class PriceSearch:
    """The prices of one rule. A positive price raises its measure, and a negative one lowers it."""

    def __init__(self, n_prices: int, first_step: float, max_price: float) -> None:
        steps = np.full(n_prices, first_step)
        self._state = _State(
            np.zeros(n_prices), steps, np.zeros(n_prices), np.zeros(n_prices, bool)
        )
        self._min_step = first_step * _SMALLEST_STEP
        self._max_price = max_price

    @property
    def prices(self) -> np.ndarray:
        """The prices after the last accepted step."""
        return self._state.prices

    def propose(self, reading: Reading, only_broken: bool) -> int:
        """Work out each price's next step, and return how many are not settled.

        Those are the prices whose rule is broken, or holds by more than its slack, which costs
        hits. With `only_broken`, the second kind stay and do not count.
        """
        self._proposed = _State(*map(np.copy, self._state))
        return _adjust(reading, self._proposed, self._min_step, self._max_price, only_broken)

    def accept(self) -> None:
        """Take the proposed steps."""
        self._state = self._proposed

    def restart(self) -> None:
        """Keep the prices, with steps that suit a small change of the problem."""
        prices, steps, _, has_turned = self._state
        np.maximum(steps, _RESTART_STEP * abs(prices), out=steps)
        has_turned[:] = False


@hot_kernel
def _adjust(
    reading: Reading,
    state: _State,
    min_step: float,
    max_price: float,
    only_broken: bool,
) -> int:
    values, low, high, slack = reading
    prices, steps, directions, has_turned = state
    n_unsettled = 0
    for at in range(len(prices)):
        value = values[at]
        price = prices[at]
        is_broken = value < low[at] - slack[at] or value > high[at] + slack[at]
        if not is_broken and (only_broken or price == 0):
            continue
        aim = low[at] if price > 0 or (price == 0 and value < low[at]) else high[at]
        direction = np.sign(aim - value)
        if direction * price >= max_price:
            continue  # The candidates allow no more.
        n_unsettled += is_broken or abs(aim - value) > slack[at]
        if direction * directions[at] > 0:
            growth = _GROWTH if has_turned[at] else _FIRST_GROWTH
            steps[at] = min(steps[at] * growth, max_price)
        elif direction * directions[at] < 0:
            steps[at] = max(steps[at] * _SHRINKAGE, min_step)
            has_turned[at] = True
        directions[at] = direction
        moved = min(max(price + direction * steps[at], -max_price), max_price)
        prices[at] = 0.0 if moved * price < 0 else moved
    return n_unsettled
