"""The base model: each user's best unseen items, with their chances. It sees no groups."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from fairweave._compute.threads import in_blocks
from fairweave.links.items._filters import ItemFilters
from fairweave.links.items._interactions import HELD_OUT_SHARE, Interactions
from fairweave.links.items._mix import Mix
from fairweave.links.lists import NO_TARGET

SHORTLIST_LENGTH = 256

_N_TRAINING_USERS = 10_000
# The mix learns from every hit in those users' shortlists, and from a sample of the misses.
_MISSES_PER_HELD_OUT = 8
_FEWEST_MISSES = 20_000
_MOST_MISSES = 250_000
_USERS_PER_BLOCK = 256


class ItemModel(NamedTuple):
    """Graph filters, and their mix.

    A pair's score is its chance to be among the fifth of the user's items that the fit held out.

    Attributes
    ----------
    filters : ItemFilters
    mix : Mix
        Gives the logit of an item that is a neighbor of one of the user's items.
    chance_per_degree : float
        The chance of any other item is this times its degree.
    """

    filters: ItemFilters
    mix: Mix
    chance_per_degree: float

    @classmethod
    def fit(cls, interactions: Interactions, rng: np.random.Generator) -> Self:
        """Learn the mix on held-out interactions, then build the filters from all of them."""
        n_users = interactions.matrix.shape[0]
        n_liked = np.bincount(interactions.liked().users)
        users = np.sort(rng.permutation(np.flatnonzero(n_liked >= 2))[:_N_TRAINING_USERS])
        rest, held_out = interactions.hold_out(users, rng)
        filters = ItemFilters.of(rest, rng)
        examples = _Examples.of(filters, rest, users, held_out, rng)
        start = filters.basis
        del rest, filters  # They are as large as the final ones.

        is_reached = examples.is_reached
        mix = Mix.fit(
            examples.signals[:, is_reached],
            examples.baseline[is_reached] - np.float32(np.log(examples.share_of_misses)),
            examples.is_hit[is_reached],
        )
        # One more hit, at the rate of users without taste, stands in where examples are few.
        is_hit = examples.is_hit[~is_reached]
        degrees = examples.degrees[~is_reached] / np.where(is_hit, 1, examples.share_of_misses)
        chance_per_degree = (is_hit.sum() + 1) / (degrees.sum() + n_users / HELD_OUT_SHARE)
        return cls(ItemFilters.of(interactions, rng, start), mix, float(chance_per_degree))

    def best_items(self, histories: Interactions, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each user's `depth` best unseen items, best first, and their chances.

        Both have shape (n_users, depth). `NO_TARGET` fills a row where the catalogue has no more.
        """
        n_users, n_items = histories.matrix.shape
        length = max(depth, min(SHORTLIST_LENGTH, n_items))
        items = np.empty((n_users, depth), np.int32)
        chances = np.empty((n_users, depth), np.float32)

        def rank(start: int, stop: int) -> None:
            shortlists = self.filters.shortlists(histories.of_users(np.arange(start, stop)), length)
            of_mix = expit(self.mix.logits(shortlists.signals, shortlists.baseline))
            of_popularity = self.chances_by_popularity(shortlists.items)
            scores = np.where(shortlists.is_reached, of_mix, of_popularity)
            scores[shortlists.items == NO_TARGET] = -1
            best = _descending_order(scores, shortlists.items)[:, :depth]
            items[start:stop] = np.take_along_axis(shortlists.items, best, axis=1)
            chances[start:stop] = np.take_along_axis(scores, best, axis=1).clip(min=0)

        in_blocks(rank, n_users, max(1, _USERS_PER_BLOCK * SHORTLIST_LENGTH // max(length, 64)))
        return items, chances

    def chances_by_popularity(self, items: np.ndarray) -> np.ndarray:
        """Return the chances of these items, for a user whose own items do not lead to them."""
        expected = self.chance_per_degree * self.filters.degrees[items]
        return (expected / (1 + expected)).astype(np.float32)


def _descending_order(scores: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the order of each row by float32 score, with ties going to the lower item."""
    # The bits of floats that are not negative sort as the floats do, and -1 comes below them.
    keys = (scores.view(np.int32).astype(np.int64) << 32) - items
    return np.argsort(-keys, axis=1)


class _Examples(NamedTuple):
    """Shortlisted pairs of the users who had items held out: all hits, and some misses."""

    signals: np.ndarray
    baseline: np.ndarray
    is_reached: np.ndarray
    degrees: np.ndarray
    is_hit: np.ndarray
    share_of_misses: float

    @classmethod
    def of(
        cls,
        filters: ItemFilters,
        rest: Interactions,
        users: np.ndarray,
        held_out: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        n_items = rest.matrix.shape[1]
        length = min(SHORTLIST_LENGTH, n_items)
        n_misses = min(max(_MISSES_PER_HELD_OUT * len(held_out), _FEWEST_MISSES), _MOST_MISSES)
        share_of_misses = min(1.0, n_misses / max(1, len(users) * length))
        is_drawn = rng.random((len(users), length)) < share_of_misses
        held_out_keys = held_out.astype(np.int64) @ [n_items, 1]

        def collect(start: int, stop: int) -> tuple[np.ndarray, ...]:
            block = users[start:stop]
            shortlists = filters.shortlists(rest.of_users(block), length)
            is_hit = np.isin(block[:, None] * n_items + shortlists.items, held_out_keys)
            is_kept = (is_hit | is_drawn[start:stop]) & (shortlists.items != NO_TARGET)
            return (
                shortlists.signals[:, is_kept],
                shortlists.baseline[is_kept],
                shortlists.is_reached[is_kept],
                filters.degrees[shortlists.items[is_kept]],
                is_hit[is_kept],
            )

        blocks = in_blocks(collect, len(users), _USERS_PER_BLOCK) or [collect(0, 0)]
        signals, baseline, is_reached, degrees, is_hit = map(np.hstack, zip(*blocks, strict=True))
        return cls(signals, baseline, is_reached, degrees, is_hit, share_of_misses)
