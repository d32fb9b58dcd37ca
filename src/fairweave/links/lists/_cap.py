"""The rule that nobody is shown too often.

A crowded target gets a *floor*: it is withheld from the sources to whom it is worth less. Those
take their next choice, which may crowd another target. Floors only rise, so this ends, as the
deferred acceptance of Gale and Shapley does.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._prices import Reading
from fairweave.links.lists._selection import Tally
from fairweave.links.lists._values import PINNED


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

    def raise_floors(
        self,
        candidates: Candidates,
        values: np.ndarray,
        chosen: np.ndarray,
        tally: Tally,
        floors: np.ndarray,
    ) -> bool:
        """Withhold each crowded target from enough of the `chosen`. Return whether a floor rose.

        `floors` is as in `Prices`.
        """
        is_crowded = tally.by_target > self._limits
        if not is_crowded.any():
            return False
        entries = candidates.entries_at(chosen)
        of_crowded = np.flatnonzero(is_crowded[candidates.targets[entries]])
        entries = entries[of_crowded]
        targets = candidates.targets[entries]
        is_new = chosen[chosen != NO_TARGET][of_crowded] >= chosen.shape[1]
        drops_old = self.caps < self.unrepaired.by_target
        can_go = (is_new | drops_old[targets]) & (values[entries] != PINNED)
        # An entry below its floor is shown only because its list has nothing else.
        can_go &= values[entries] >= floors[targets, is_new.astype(int)]
        targets = targets[can_go]
        worth = values[entries[can_go]]

        order = np.lexsort((worth, targets))
        crowded, starts, counts = np.unique(targets[order], return_index=True, return_counts=True)
        limits = self._limits[crowded]
        # A little room lets a few exclusions pass without learning again.
        excess = tally.by_target[crowded] - limits + np.minimum(limits // 50, 2)
        last_to_go = order[starts + np.minimum(excess.astype(int), counts) - 1]
        floors[crowded, 1] = np.nextafter(worth[last_to_go], np.float32(np.inf))
        floors[crowded, 0] = floors[crowded, 1] * drops_old[crowded]
        return len(crowded) > 0

    def misses(self, tally: Tally) -> list[Miss]:
        """Return one miss for all targets that are over their caps, if there are any."""
        excess = tally.by_target - self.caps
        if excess.max(initial=0) <= 0:
            return []
        worst = excess.argmax()
        counts = float(self.caps[worst]), float(tally.by_target[worst]), int(np.sum(excess > 0))
        return [Miss("max_shown", None, None, *counts)]
