"""The rule that nobody is shown too often.

A crowded target gets a *floor*: it is withheld from the sources to whom it is worth less. Those
take their next choice, which may crowd another target. Floors only rise, so this ends, as the
deferred acceptance of Gale and Shapley does.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel, unsigned
from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._prices import Reading
from fairweave.links.lists._selection import Tally
from fairweave.links.lists._values import PINNED


class Crowded(NamedTuple):
    """The targets over their limits, and for each whether the unrepaired entries may go too."""

    targets: np.ndarray
    drops_old: np.ndarray


@dataclass(frozen=True)
class CapRule:
    """No target is shown more often than its cap, unless its pinned entries alone are more.

    A cap of at least the `unrepaired` count withholds only new entries. Every list can fall back
    on its old ones, so such a cap is always met.
    """

    caps: np.ndarray
    unrepaired: Tally
    pinned: Tally

    @cached_property
    def _limits(self) -> np.ndarray:
        return np.maximum(self.caps, self.pinned.by_target)

    def read(self, tally: Tally) -> Reading:
        """Return how often each target is shown, beside its limit."""
        zeros = np.zeros(len(self.caps))
        return Reading(tally.by_target, zeros, self._limits, zeros)

    def crowded(self, tally: Tally) -> Crowded:
        """Return the targets that are over their limits."""
        targets = np.flatnonzero(tally.by_target > self._limits)
        return Crowded(targets, self._drops_old(targets))

    def excess(self, tally: Tally) -> np.ndarray:
        """Return by how much each target is over its limit, or under it."""
        return tally.by_target - self._limits

    def _drops_old(self, targets: np.ndarray) -> np.ndarray:
        return self.caps[targets] < self.unrepaired.by_target[targets]

    def raise_floors(self, keys: np.ndarray, tally: Tally, floors: np.ndarray) -> bool:
        """Withhold each crowded target from enough entries. Return whether a floor rose.

        The `keys` are those of `withholdable`, and `floors` is as in `Prices`.
        """
        keys = np.sort(keys)
        starts = np.flatnonzero(np.diff(keys >> 32, prepend=-1))
        counts = np.diff(starts, append=len(keys))
        crowded = keys[starts] >> 32
        limits = self._limits[crowded]
        # A little room lets a few exclusions pass without learning again.
        excess = tally.by_target[crowded] - limits + np.minimum(limits // 50, 2)
        last_to_go = keys[starts + np.minimum(excess.astype(int), counts) - 1]
        worth = last_to_go.astype(np.int32).view(np.float32)
        floors[crowded, 1] = np.nextafter(worth, np.float32(np.inf))
        floors[crowded, 0] = floors[crowded, 1] * self._drops_old(crowded)
        return len(crowded) > 0

    def misses(self, tally: Tally) -> list[Miss]:
        """Return one miss for all targets that are over their caps, if there are any."""
        excess = tally.by_target - self.caps
        if excess.max(initial=0) <= 0:
            return []
        worst = excess.argmax()
        counts = float(self.caps[worst]), float(tally.by_target[worst]), int(np.sum(excess > 0))
        return [Miss("max_shown", None, None, *counts)]


def withholdable(
    candidates: Candidates,
    values: np.ndarray,
    chosen: np.ndarray,
    floors: np.ndarray,
    crowded: Crowded,
    n_most: int,
) -> np.ndarray:
    """Return a key for each `chosen` entry that a higher floor would take from a crowded target.

    A key holds the target, and then the bits of the value, which is not negative. So keys sort by
    both. There are at most `n_most`.
    """
    n_kinds = np.zeros(len(floors), np.int8)  # Of the entries that may go: new ones, then old.
    n_kinds[crowded.targets] = 1 + crowded.drops_old
    keys = np.empty(n_most, np.int64)
    rows = (candidates.indptr, candidates.targets, values, values.view(np.int32))
    return keys[: _find_keys(*rows, chosen, floors, n_kinds, keys)]


@hot_kernel
def _find_keys(
    indptr: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    value_bits: np.ndarray,
    chosen: np.ndarray,
    floors: np.ndarray,
    n_kinds: np.ndarray,
    keys: np.ndarray,
) -> int:
    k = chosen.shape[1]
    n_keys = 0
    for row in range(len(chosen)):
        for slot in range(k):
            position = chosen[row, slot]
            if position == NO_TARGET:
                continue
            entry = unsigned(indptr[row] + position)
            target = unsigned(targets[entry])
            if n_kinds[target] <= (position < k):
                continue
            # An entry below its floor is shown only because its list has nothing else.
            if floors[target, unsigned(position >= k)] <= values[entry] < PINNED:
                keys[n_keys] = np.int64(target) << 32 | value_bits[entry]
                n_keys += 1
    return n_keys
