"""A recommender of items whose audiences mirror the users."""

import copy
import logging
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._inputs.alignment import align_rows, by_node_number, row_index
from fairweave._inputs.groups import Groups, encode_groups, encode_new_groups, uncertain_groups
from fairweave._inputs.items import EACH_ITEM, Items, read_items
from fairweave._inputs.options import N_JOBS, RANDOM_STATE, Seed, check_options, generator
from fairweave._inputs.pairs import as_nodes, as_pairs
from fairweave.errors import InputError, Option
from fairweave.links.items._interactions import (
    Interactions,
    is_matrix,
    read_histories,
    read_interactions,
)
from fairweave.links.items._model import ItemModel
from fairweave.links.items._saved_state import SAVED_STATE
from fairweave.links.items._widening import draw_chances, with_draws
from fairweave.links.lists import (
    LIST_RULES,
    Candidates,
    FairReranker,
    Miss,
    PreparedLists,
    Recommendations,
    exempt_mask,
)

_RULES = {
    **{name: LIST_RULES[name] for name in ("k", "strength", "exposure", "max_shown")},
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}
# A user's candidates, for each place in a list: the model's best items, and drawn ones.
_BEST_PER_PLACE = 6
_DRAWS_PER_PLACE = 2
_SHORTEST_LIST = 10  # Shorter lists get the candidates of this length.
_MOST_CANDIDATES = 2 * 10**9

_log = logging.getLogger("fairweave")


class FairRecommender(BaseEstimator):
    """Recommend items to users, so that each item group's audience mirrors the users.

    The base model never sees the groups. It filters each user's items over the graph of items that
    share users, and learns the mix of its filters on interactions that it holds out. The lists
    are then chosen from each user's candidates as `FairReranker` chooses them.

    Parameters
    ----------
    k : int, default=10
        The length of the lists that `fit` prepares.
    strength : float from 0 to 1, default=1.0
        The part of each audience's gap to remove. 0 gives the base model's own lists.
    exposure : "auto", "proportional", dict or None, default="auto"
        Each item group's share of the exposure: its share of the catalogue, or a given one.
        "auto" and None set no rule.
    max_shown : int or False, optional
        The most lists that may show one item. By default there is no cap.
    exempt_groups, exempt_nodes : collections, optional
        Labels of user groups, and user numbers. These users get the base model's own lists.
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Attributes
    ----------
    groups_ : Groups
        Of the users.
    n_items_ : int
    misses_ : tuple of Miss
        The rules that lists of length `k` cannot meet, and by how much. `recommend` also warns.

    See Also
    --------
    FairReranker : The same lists from any ranker's candidates.
    fairweave.workflows.recommend : The same from files with any ids, with a report.

    Examples
    --------
    >>> liked = [(user, (user + step) % 30) for user in range(30) for step in range(4)]
    >>> model = FairRecommender(k=2, strength=0, random_state=0)
    >>> lists = model.fit(liked, sensitive_features=["f", "m"] * 15).recommend([10])
    >>> sorted(lists.pairs[:, 1].tolist())  # User 10 has had the items 10 to 13.
    [9, 14]
    """

    _saved_state = SAVED_STATE

    def __init__(
        self,
        *,
        k: int = 10,
        strength: float = 1.0,
        exposure: str | Mapping[Any, float] | None = "auto",
        max_shown: int | bool | None = None,
        exempt_groups: Collection[Any] = (),
        exempt_nodes: Collection[int] = (),
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.k = k
        self.strength = strength
        self.exposure = exposure
        self.max_shown = max_shown
        self.exempt_groups = exempt_groups
        self.exempt_nodes = exempt_nodes
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def groups_(self) -> Groups:
        """The groups of the users."""
        return self.lists_.reranker.groups_

    @property
    def n_items_(self) -> int:
        """The number of items."""
        return self.interactions_.matrix.shape[1]

    @property
    def misses_(self) -> tuple[Miss, ...]:
        """The rules that lists of length `k` cannot meet."""
        return self.lists_.reranker.misses_

    def fit(
        self,
        interactions: Any,
        *,
        sensitive_features: Any = None,
        item_groups: Any = None,
        weights: Any = None,
        times: Any = None,
        exclude: Any = None,
    ) -> Self:
        """Learn from what users have had, and prepare everybody's list.

        Parameters
        ----------
        interactions : matrix of shape (n_users, n_items), or integers of shape (m, 2)
            A sparse or dense matrix of ratings or counts, or (user, item) pairs of numbers from 0.
            A repeated pair adds up its weights, and keeps its latest time.
        sensitive_features : array-like of shape (n_users,) or (n_users, n_attributes)
            Each user's group, or `Probabilities`; required.
        item_groups : array-like of shape (n_items,) or "each", optional
            Each item's group. By default each item is its own.
        weights : array-like of shape (m,), optional
            The pairs' ratings or counts. A weight of 0 or less, like a negative cell of a matrix,
            says that the user has had the item without liking it.
        times : array-like of shape (m,), optional
            The pairs' dates or numbers. The model then learns to foresee each user's latest items.
        exclude : array-like of shape (n_pairs, 2), optional
            Further (user, item) pairs that no list may show.

        Returns
        -------
        self
        """
        check_options(_RULES, **{name: getattr(self, name) for name in _RULES})
        groups, items, history = _read(
            interactions, sensitive_features, item_groups, weights, times
        )
        exempt_mask(groups, self.exempt_groups, self.exempt_nodes)  # Refuse them before the work.
        if exclude is not None:
            history = history.with_seen(as_pairs(exclude, len(groups), items.n_items))
        depth = _depth(self.k, history)
        with use_threads(self.n_jobs):
            _log.info("Learning the filters")
            model = ItemModel.fit(history, generator(self.random_state))
            _log.info("Finding each user's best items")
            best = model.best_items(history, depth)
            chances = draw_chances(best[0][:, : self.k], items)
            candidates = with_draws(best, history, model, chances, _n_draws(depth))
        del best

        _log.info("Choosing %d items for each user", self.k)
        options = self.get_params()
        del options["random_state"]
        reranker = FairReranker(**options)
        reranker.fit_candidates(candidates, groups, items)
        self.interactions_ = history
        self.model_ = model
        self.draw_chances_ = chances
        self.lists_ = PreparedLists(candidates, reranker)
        self._deeper_lists: PreparedLists | None = None
        return self

    def recommend(
        self, users: Any = None, *, k: int | None = None, exclude: Any = None
    ) -> Recommendations:
        """Return each user's list of items that they have not had.

        Parameters
        ----------
        users : array-like of int, optional
            Row numbers from 0, not ids: `fairweave.io.Bundle.recommend` takes those. By default
            all. A user's list does not depend on the others asked for.
        k : int, optional
            By default the estimator's own. The first call with another prepares everybody's lists.
        exclude : array-like of shape (n_pairs, 2), optional
            (user, item) pairs that are not shown. The rules are met without them.

        Returns
        -------
        Recommendations
            A score estimates the item's chance to be among a further fifth of the user's items.
        """
        lists = self._lists_of_length(k)
        n_users = len(self.groups_)
        users = np.arange(n_users) if users is None else as_nodes(users, n_users)
        if exclude is not None:
            exclude = as_pairs(exclude, n_users, self.n_items_)
        search = partial(self._candidates_without, k=lists.reranker.k)
        return lists.recommend(users, lists.reranker.k, exclude, search)

    def recommend_new(
        self,
        histories: Any,
        *,
        sensitive_features: Any,
        k: int | None = None,
        weights: Any = None,
        times: Any = None,
        exclude: Any = None,
    ) -> Recommendations:
        """Return lists for users who were not in the fit, or whose items have changed since.

        Parameters
        ----------
        histories : sequence of sequences of int
            The numbers of each user's items. A user without any gets popular items.
        sensitive_features : array-like of shape (n_new,) or (n_new, n_attributes)
            Each user's group, or `Probabilities`. None in a row means unknown.
        k : int, optional
            As for `recommend`.
        weights, times : sequences shaped like `histories`, optional
            As for `fit`. They count only if the fit had them too.
        exclude : array-like of shape (n_pairs, 2), optional
            Pairs of a position in `histories` and an item, which are not shown.

        Returns
        -------
        Recommendations
            Its sources are positions in `histories`. The model stays as it is.
        """
        lists = self._lists_of_length(k)
        history = read_histories(histories, weights, times, self.n_items_)
        n_new = history.matrix.shape[0]
        groups = uncertain_groups(sensitive_features, n_rows=n_new) or encode_new_groups(
            sensitive_features, self.groups_.group_labels, n_rows=n_new
        )
        if exclude is not None:
            history = history.with_seen(as_pairs(exclude, n_new, self.n_items_))
        return lists.reranker.lists_of(self._candidates(history, lists.reranker.k), groups)

    def with_strength(self, strength: float) -> Self:
        """Return this fitted model at another strength, without training again.

        Parameters
        ----------
        strength : float from 0 to 1

        Returns
        -------
        FairRecommender
            A copy that shares this model's filters and candidates.
        """
        check_is_fitted(self)
        check_options(_RULES, strength=strength)
        other = copy.copy(self).set_params(strength=strength)
        other.lists_ = self.lists_.with_strength(strength)
        other._deeper_lists = None
        return other

    def _lists_of_length(self, k: int | None) -> PreparedLists:
        """Return the prepared lists. Over twice the fitted length, they need more candidates."""
        check_is_fitted(self)
        k = self.lists_.reranker.k if k is None else k
        check_options(_RULES, k=k)
        if self._depth_for(k) == self._depth_for(1):
            return self.lists_.for_length(k)
        deeper = self._deeper_lists
        if deeper is None or deeper.reranker.k != k:
            candidates = self._candidates(self.interactions_, k)
            deeper = PreparedLists(candidates, self.lists_.reranker.refitted(candidates, k=k))
            self._deeper_lists = deeper
        return deeper

    def _depth_for(self, k: int) -> int:
        """Return how many of each user's best items are candidates for lists of length `k`."""
        fitted_k = max(self.lists_.reranker.k, _SHORTEST_LIST)
        return _depth(fitted_k if k <= 2 * fitted_k else k, self.interactions_)

    def _candidates(self, histories: Interactions, k: int) -> Candidates:
        depth = self._depth_for(k)
        with use_threads(self.n_jobs):
            best = self.model_.best_items(histories, depth)
            return with_draws(best, histories, self.model_, self.draw_chances_, _n_draws(depth))

    def _candidates_without(self, users: np.ndarray, exclude: np.ndarray, k: int) -> Candidates:
        """Return new candidates for some sorted `users`, who must not get the pairs `exclude`."""
        own = exclude[np.isin(exclude[:, 0], users)]
        by_position = np.column_stack([np.searchsorted(users, own[:, 0]), own[:, 1]])
        histories = self.interactions_.of_users(users).with_seen(by_position)
        return self._candidates(histories, k)._replace(sources=users)


def _read(
    interactions: Any, sensitive_features: Any, item_groups: Any, weights: Any, times: Any
) -> tuple[Groups, Items, Interactions]:
    """Check the arguments of `fit`. The rows and columns of a labelled frame match by label."""
    is_frame = row_index(interactions) is not None and is_matrix(interactions)
    like = interactions if is_frame else None
    if not is_frame:
        sensitive_features = by_node_number(sensitive_features, "sensitive_features")
    groups = uncertain_groups(sensitive_features, like=like) or encode_groups(
        sensitive_features, like=like
    )
    items = None
    if not (item_groups is None or (isinstance(item_groups, str) and item_groups == EACH_ITEM)):
        if is_frame:
            _, item_groups = align_rows(items=interactions.iloc[:1].T, item_groups=item_groups)
        items = read_items(item_groups, ())
    history = read_interactions(interactions, weights, times, len(groups), items and items.n_items)
    if not history.matrix.data.any():
        raise InputError("No user likes any item, so there is nothing to learn from.")
    return groups, items or Items(history.matrix.shape[1]), history


def _depth(k: int, interactions: Interactions) -> int:
    n_users, n_items = interactions.matrix.shape
    depth = min(_BEST_PER_PLACE * max(k, _SHORTEST_LIST), n_items)
    if depth * n_users > _MOST_CANDIDATES:
        raise InputError(f"That needs {depth * n_users:,} candidates. Lower ", Option("k"), ".")
    return depth


def _n_draws(depth: int) -> int:
    return 1 + depth * _DRAWS_PER_PLACE // _BEST_PER_PLACE
