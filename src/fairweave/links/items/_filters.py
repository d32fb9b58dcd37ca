"""Graph filters: what a user's items say about each item that the user has not had."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave._compute.simd import LANES, aligned_zeros
from fairweave.links.items._interactions import Interactions
from fairweave.links.items._low_pass import RANKS, smooth_basis
from fairweave.links.items._neighbors import inverse_root, item_neighbors
from fairweave.links.items._shortlists import POWERS, leading_products, one_step, sum_over_neighbors
from fairweave.links.lists import NO_TARGET


class _NeighborhoodFilter(NamedTuple):
    """The sum of ``cooccurrence(i, j) ** power / degree(i) ** exponent`` over a user's items i."""

    power: float
    exponent: float


# The first chooses the shortlists. Low powers favour items that many of the user's items lead to,
# and high powers those that one item leads to strongly.
_PLAIN_FILTERS = (
    _NeighborhoodFilter(1, 0.5),
    _NeighborhoodFilter(1, 0),
    _NeighborhoodFilter(1, 1),
    _NeighborhoodFilter(2, 1),
    _NeighborhoodFilter(2, 2),
    _NeighborhoodFilter(0.5, 0.25),
    _NeighborhoodFilter(0.5, 0.75),
    _NeighborhoodFilter(0, 0),
)
# Four more are the first again, with emphasis on some of the user's items: on those that are unlike
# the others, on those of high weight, and twice on the recent ones.
_FILTERS = _PLAIN_FILTERS + _PLAIN_FILTERS[:1] * 4
_RECENT_ITEMS = (1, 8)  # How many later items halve an item's emphasis.
_LEAST_REDUNDANCY = 0.1  # Added to an item's summed cosines with the user's other items.
_N_SECOND_STEPS = 20  # The second step starts from so many of the best shortlisted items.
_KEY_EXPONENT = 0.25  # Of the shortlisted item's degree. Halfway between a count and a cosine.
_LOW_PASS_SCALE = 30  # Responses above 1 / this are on a logarithmic scale, like the other sums.
_TINY = np.float32(1e-20)

# Beside the filters: the second step, two cosines, two norms, and four about degrees and the user.
N_SIGNALS = len(_FILTERS) + len(RANKS) + 9


class Shortlists(NamedTuple):
    """Some users' most promising unseen items, in no order, and what the filters say about them.

    Attributes
    ----------
    items : ndarray of int32, shape (n_users, length)
        `NO_TARGET` where the catalogue has no more.
    is_reached : ndarray of bool, same shape
        Whether the item is a neighbor of one of the user's. The others are only popular.
    baseline : ndarray of float32, same shape
        The logarithm of the filter that chose the shortlist.
    signals : ndarray of float32, shape (N_SIGNALS, n_users, length)
    """

    items: np.ndarray
    is_reached: np.ndarray
    baseline: np.ndarray
    signals: np.ndarray


@dataclass(frozen=True, eq=False)
class ItemFilters:
    """All that the filters need of the training data. It has no row for any user.

    Attributes
    ----------
    degrees : ndarray of int64, shape (n_items,)
        The number of users who like each item.
    neighbors : csr_array of float32, shape (n_items, n_items)
        From `item_neighbors`.
    basis : ndarray of float32, shape (n_items, RANKS[-1])
        From `smooth_basis`.
    """

    degrees: np.ndarray
    neighbors: sparse.csr_array
    basis: np.ndarray

    @classmethod
    def of(
        cls, interactions: Interactions, rng: np.random.Generator, start: np.ndarray | None = None
    ) -> Self:
        """Build the filters. `start` is the basis of nearly the same interactions, if known."""
        liked = interactions.liked().matrix
        degrees = np.bincount(liked.indices, minlength=liked.shape[1]).astype(np.int64)
        return cls(degrees, item_neighbors(liked), smooth_basis(liked, rng, start))

    def shortlists(self, histories: Interactions, length: int) -> Shortlists:
        """Apply the filters to a few users, who need not have been in the training data."""
        likes = histories.liked()
        liked = likes.matrix.sign()
        items, sums = self._neighborhood_sums(histories.matrix, likes, length)
        is_reached = sums[0] > 0
        sums = np.log(sums + _TINY)
        sums[len(_PLAIN_FILTERS) :] -= sums[0]
        baseline = sums[0] - _KEY_EXPONENT * self._log_degrees[items]
        n_liked = np.diff(liked.indptr).astype(np.float32)[:, None]
        signals = [
            *sums,
            self._second_step(items, baseline),
            *self._low_pass_signals(liked, items),
            self._log_degrees[items],
            np.log1p(n_liked),
            (liked @ self._log_degrees)[:, None] / np.maximum(n_liked, 1),  # How mainstream.
            baseline.max(axis=1, keepdims=True),
        ]
        return Shortlists(items, is_reached, baseline, np.stack(np.broadcast_arrays(*signals)))

    def _neighborhood_sums(
        self, seen: sparse.csr_array, likes: Interactions, length: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the shortlisted items, and their sums in shape (filter, user, place)."""
        liked = likes.matrix
        n_users, n_items = liked.shape
        factors = self._item_factors[liked.indices]
        redundancy = self._cosine_sums(liked.sign(), liked.indptr, liked.indices)
        emphasis = [1 / (_LEAST_REDUNDANCY + redundancy), _by_weight(likes), *_by_recency(likes)]
        factors[:, len(_PLAIN_FILTERS) : len(_FILTERS)] *= np.column_stack(emphasis)
        lanes_of_power = np.zeros((len(POWERS), LANES), np.float32)
        for lane, (power, _) in enumerate(_FILTERS):
            lanes_of_power[POWERS.index(power), lane] = 1
        items = np.full((n_users, length), NO_TARGET, np.int32)
        sums = np.zeros((n_users, length, LANES), np.float32)
        sum_over_neighbors(
            seen.indptr,
            seen.indices,
            liked.indptr,
            liked.indices,
            factors,
            lanes_of_power,
            self.neighbors.indptr,
            self.neighbors.indices,
            self.neighbors.data,
            self._key_factors,
            self._by_popularity,
            sums=aligned_zeros((n_items, LANES), np.float32),
            last_user=np.full(n_items, -1, np.int32),
            reached=np.empty(n_items + 1, np.int32),
            keys=np.empty(n_items, np.float32),
            out_items=items,
            out_sums=sums,
        )
        return items, np.ascontiguousarray(np.moveaxis(sums[..., : len(_FILTERS)], 2, 0))

    def _second_step(self, items: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """Return the logarithm of the first filter, applied again to its own best items."""
        n_users, length = items.shape
        n_best = min(_N_SECOND_STEPS, length)
        items = np.maximum(items, 0)  # Where there is no item, there is no weight either.
        best = np.argpartition(-baseline, n_best - 1, axis=1)[:, :n_best]
        weights = np.exp(np.take_along_axis(baseline, best, axis=1))
        rows = np.arange(n_users + 1, dtype=np.int32)
        arrays = (weights.ravel(), np.take_along_axis(items, best, axis=1).ravel(), rows * n_best)
        starts = sparse.csr_array(arrays, shape=(n_users, len(self.degrees)))
        sums = self._cosine_sums(starts, rows * length, items.ravel()).reshape(items.shape)
        return np.log(sums + 1e-3 * sums.max(axis=1, keepdims=True) + _TINY)

    def _cosine_sums(
        self, weights: sparse.csr_array, indptr: np.ndarray, items: np.ndarray
    ) -> np.ndarray:
        """Return ``weights @ cosines`` at the entries of another CSR matrix of the same users.

        The cosine of two neighbors is their co-occurrence over the roots of both degrees.
        """
        sums = np.empty(len(items), np.float32)
        one_step(
            weights.indptr,
            weights.indices,
            weights.data * self._inverse_roots[weights.indices],
            indptr,
            items,
            self.neighbors.indptr,
            self.neighbors.indices,
            self.neighbors.data,
            sums=np.zeros(len(self.degrees), np.float32),
            out=sums,
        )
        return sums * self._inverse_roots[items]

    def _low_pass_signals(self, liked: sparse.csr_array, items: np.ndarray) -> list[np.ndarray]:
        """Return the response of each low-pass filter, two as cosines too, and the two norms."""
        liked = liked.copy()
        liked.data = self._inverse_roots[liked.indices]
        profiles = liked @ self.basis
        products = np.empty((len(RANKS), *items.shape), np.float32)
        leading_products(profiles, self.basis, items, np.array(RANKS), products)

        root_degrees = 1 / self._inverse_roots[items]
        responses = np.arcsinh(_LOW_PASS_SCALE * products * root_degrees)
        user_norms = _leading_norms(profiles)[:, :, None]
        item_norms = self._item_norms.take(items, axis=1)
        cosines = products[1:] / (user_norms * item_norms)
        return [*responses, *cosines, np.log(user_norms[-1]), np.log(item_norms[-1] / root_degrees)]

    @cached_property
    def _positive_degrees(self) -> np.ndarray:
        return np.maximum(self.degrees, 1).astype(np.float32)

    @cached_property
    def _log_degrees(self) -> np.ndarray:
        return np.log(self._positive_degrees)

    @cached_property
    def _inverse_roots(self) -> np.ndarray:
        return inverse_root(self.degrees)

    @cached_property
    def _key_factors(self) -> np.ndarray:
        return self._positive_degrees**-_KEY_EXPONENT

    @cached_property
    def _item_factors(self) -> np.ndarray:
        factors = np.zeros((len(self.degrees), LANES), np.float32)
        for lane, (_, exponent) in enumerate(_FILTERS):
            factors[:, lane] = self._positive_degrees**-exponent
        return factors

    @cached_property
    def _item_norms(self) -> np.ndarray:
        return _leading_norms(self.basis)

    @cached_property
    def _by_popularity(self) -> np.ndarray:
        return np.argsort(-self.degrees, kind="stable").astype(np.int32)


def _leading_norms(vectors: np.ndarray) -> np.ndarray:
    """Return each row's norm up to each rank but the first, in shape (rank, row), above 0."""
    return np.stack([np.linalg.norm(vectors[:, :rank], axis=1) for rank in RANKS[1:]]) + 1e-9


def _by_weight(histories: Interactions) -> np.ndarray:
    """Return each entry's emphasis for its weight, which is 1 where a user's weights are equal.

    Weights are standardised for each user, so that ratings on any scale serve as well as counts.
    """
    users = histories.users
    sizes = np.bincount(users)[users]
    weights = np.log1p(histories.matrix.data, dtype=np.float64)
    deviations = weights - np.bincount(users, weights)[users] / sizes
    spreads = np.sqrt(np.bincount(users, deviations**2)[users] / sizes)
    spreads[spreads <= 1e-6 * weights] = np.inf  # They differ only by rounding.
    return np.exp((deviations / spreads).clip(-3, 3))


def _by_recency(histories: Interactions) -> list[np.ndarray]:
    """Return each entry's emphasis for being recent, once for each of `_RECENT_ITEMS`."""
    users = histories.users
    n_later = np.zeros(len(users))
    if histories.times is not None:
        distinct, ages = np.unique(-histories.times, return_inverse=True)
        keys = users.astype(np.int64) * len(distinct) + ages
        n_later = np.searchsorted(np.sort(keys), keys) - histories.matrix.indptr[users]
    return [1 / (1 + (n_later / n_recent) ** 2) for n_recent in _RECENT_ITEMS]
