"""The estimator that repairs scores, by mapping each type's quantiles onto the pooled ones."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.alignment import align_rows, by_node_number
from fairweave._inputs.groups import Groups, encode_groups, encode_new_groups, encode_values
from fairweave._inputs.item_sample import sample_by_item_group
from fairweave._inputs.items import Items, read_items
from fairweave._inputs.options import check_options, number, one_of
from fairweave._inputs.pairs import (
    COMPARED_TYPES,
    PairTyping,
    as_outcomes,
    as_pairs,
    as_scores,
    attribute_types,
)
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave._inputs.wording import counted, fold, listed
from fairweave.errors import FairweaveWarning, InputError
from fairweave.links.repair._items import ItemRepair, Lookup
from fairweave.links.repair._sample import Population, Sample, stratified_sample, uniform_sample
from fairweave.links.repair._saved_state import SAVED_STATE
from fairweave.links.repair._stages import Stage, fit_stages

_RULES = {
    "criterion": one_of("independence", "separation", "sufficiency"),
    "strength": number(0, 1),
}

MOST_OF_A_TYPE = 2**22  # Pairs that `fit_parts` learns from.


class ScoreRepair(BaseEstimator):
    """Change any model's link scores so that they meet a fairness criterion.

    Within same-group pairs, and within cross-group pairs, the order stays. Only the way that the
    two interleave changes, and by as little as the criterion needs. The new scores have the
    scale and about the distribution of the old. Pairs with an unknown end keep their scores.

    With several sensitive columns, each attribute meets the criterion on its own. The order then
    stays among pairs that have the same type in every attribute.

    With ``item_groups``, pairs run from users to items, and the criterion compares the users'
    groups within each item group. The order stays within one item group and one group of users.

    Parameters
    ----------
    criterion : {"independence", "separation", "sufficiency"}, default="independence"
        Independence gives both types one distribution of scores. Separation asks that among
        links and among non-links; it is met as far as the types' ROC curves agree.
        Sufficiency makes one score mean one chance of a link. The last two need labels.
    strength : float from 0 to 1, default=1.0
        The share of the largest gap to remove. 0 changes nothing.

    Attributes
    ----------
    same_, cross_, pooled_ : Distribution or None
        With one attribute: the scores of each type of pair, and of both together.
    path_ : ndarray of shape (3, n_points) or None
        Quantile levels in those three distributions. The levels in one column get one new score.
    stages_ : tuple of Stage or None
        With several attributes: repairs of one attribute each, which are applied in turn.
    item_repair_ : ItemRepair or None
        With users and items: the maps for each item group and each group of users.
    attributes_ : tuple or None
        With several attributes, or with items: the name of each, or None where it has none.
    merges_spellings_ : bool or None
        Whether "Male" and "male" are one group. None in a repair that the first release saved.

    References
    ----------
    Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections", ICLR 2021.

    Examples
    --------
    >>> pairs, groups = [(0, 1), (2, 3), (0, 2), (1, 3)], ["a", "a", "b", "b"]
    >>> repair = ScoreRepair()
    >>> repair.fit_transform([0.9, 0.7, 0.3, 0.1], pairs, sensitive_features=groups).round(2)
    array([0.8, 0.2, 0.8, 0.2])
    """

    _saved_state = SAVED_STATE

    same_: Any
    cross_: Any
    pooled_: Any
    path_: Any
    stages_: tuple[Stage, ...] | None
    item_repair_: ItemRepair | None
    attributes_: tuple[str | None, ...] | None

    def __init__(self, *, criterion: str = "independence", strength: float = 1.0) -> None:
        self.criterion = criterion
        self.strength = strength

    def fit(
        self,
        scores: Any,
        pairs: Any,
        *,
        sensitive_features: Any,
        y_true: Any = None,
        item_groups: Any = None,
    ) -> Self:
        """Learn the repair from scored pairs that are like those it will be used on.

        Parameters
        ----------
        scores : array-like of shape (m,)
            Higher means a likelier link.
        pairs : array-like of shape (m, 2)
            Node numbers, or with `item_groups` a user's number and an item's.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_attributes)
            Each node's groups, or each user's.
        y_true : array-like of shape (m,), optional
            1 for a link and 0 for none. With labels, independence loses less AUC too.
        item_groups : array-like of shape (n_items,) or "each", optional
            Each item's group, or "each" if every item is its own.

        Returns
        -------
        self
        """
        scores, pairs, y_true = align_rows(scores=scores, pairs=pairs, y_true=y_true)
        groups = encode_groups(by_node_number(sensitive_features, "sensitive_features"))
        items = read_items(item_groups, pairs)
        pairs = as_pairs(pairs, len(groups), None if items is None else items.n_items)
        scores = as_scores(scores, len(pairs))
        is_link = None if y_true is None else as_outcomes(y_true, len(pairs))
        if items is not None:
            labels = np.zeros(len(pairs), bool) if is_link is None else is_link
            return self._fit_items(ScoredBlock(scores, pairs, labels, 0), groups, items)
        types = attribute_types(pairs, PairTyping.by_attribute(groups))
        return self.fit_typed(scores, pairs, types, is_link, groups.columns)

    def transform(
        self, scores: Any, pairs: Any, *, sensitive_features: Any, item_groups: Any = None
    ) -> np.ndarray:
        """Repair scores. A pair's result does not depend on the other pairs.

        Parameters
        ----------
        scores, pairs, sensitive_features, item_groups
            As for `fit`. The nodes may be others, and so may users and the items of a group.
            Single items keep their numbers. An item group that `fit` has not seen keeps its
            scores, with a warning.

        Returns
        -------
        ndarray of shape (m,)
            In the order of `scores`.
        """
        check_is_fitted(self)
        scores, pairs = align_rows(scores=scores, pairs=pairs)
        labels = by_node_number(sensitive_features, "sensitive_features")
        groups = encode_new_groups(labels)
        if not self.merges_spellings_:  # The first release learned "Male" and "male" as two groups.
            groups = encode_values(labels)
        items = read_items(item_groups, pairs)
        pairs = as_pairs(pairs, len(groups), None if items is None else items.n_items)
        scores = as_scores(scores, len(pairs))
        repaired = self.transform_parts(ScoredParts.of(scores, pairs, None), groups, items)
        return np.concatenate(
            [scores[:0], *(repaired.read(part).scores for part in repaired.parts)]
        )

    def fit_transform(
        self,
        scores: Any,
        pairs: Any,
        *,
        sensitive_features: Any,
        y_true: Any = None,
        item_groups: Any = None,
    ) -> np.ndarray:
        """Learn the repair, and apply it to the same pairs.

        Parameters
        ----------
        scores, pairs, sensitive_features, y_true, item_groups
            As for `fit`.

        Returns
        -------
        ndarray of shape (m,)
            In the order of `scores`.
        """
        groups = {"sensitive_features": sensitive_features, "item_groups": item_groups}
        return self.fit(scores, pairs, y_true=y_true, **groups).transform(scores, pairs, **groups)

    def fit_typed(
        self,
        scores: np.ndarray,
        pairs: np.ndarray,
        types: np.ndarray,
        is_link: np.ndarray | None,
        columns: Sequence[str] = (),
    ) -> Self:
        """Do `fit` on checked arrays, with each pair's type from the caller's own `PairTyping`.

        `types` may have a row for each attribute, as from `attribute_types`. `columns` name them.
        """
        sample = Sample(scores, pairs, np.atleast_2d(types), is_link)
        self._check(sample)
        if len(sample.types) == 1:
            sample = sample.of_attribute(0)
            return self._fit_one_attribute(sample, Population.of(sample))
        names = tuple(columns) or (None,) * len(sample.types)
        stages = fit_stages(sample, self._repairable(sample, names), self.criterion, self.strength)
        self._start_fit()
        self.attributes_ = names
        self.stages_ = stages
        return self

    def transform_typed(
        self, scores: np.ndarray, pairs: np.ndarray, types: np.ndarray
    ) -> np.ndarray:
        """Do `transform` on checked arrays, with each pair's types as for `fit_typed`."""
        stages = self.stages_
        if stages is None:
            stages = (Stage(0, self.same_, self.cross_, self.pooled_, self.path_),)
        if self.strength == 0 or not stages:
            return scores.copy()
        for stage in stages:
            scores = stage.apply(scores, pairs, np.atleast_2d(types)[stage.attribute])
        return scores

    def fit_parts(self, scored: ScoredParts, groups: Groups, items: Items | None = None) -> Self:
        """Learn the repair in at most two passes, from a fixed sample.

        That has 4 million pairs of each type or, with several attributes or with items, in all.
        Fewer are used whole, so small input gives the result of `fit`.
        """
        if items is not None:
            drawn, _ = sample_by_item_group(scored, items.codes, MOST_OF_A_TYPE)
            return self._fit_items(drawn, groups, items)
        typings = PairTyping.by_attribute(groups)
        if len(typings) == 1:
            sample, population = stratified_sample(scored, typings[0], MOST_OF_A_TYPE)
            self._check(sample)
            return self._fit_one_attribute(sample, population)
        drawn = uniform_sample(scored, MOST_OF_A_TYPE)
        types = attribute_types(drawn.pairs, typings)
        is_link = drawn.is_link if scored.has_labels else None
        return self.fit_typed(drawn.scores, drawn.pairs, types, is_link, groups.columns)

    def transform_parts(
        self, scored: ScoredParts, groups: Groups, items: Items | None = None
    ) -> ScoredParts:
        """Return parts whose scores are repaired as they are read."""
        check_is_fitted(self)
        repair = self.item_repair_
        if repair is None and items is None:
            return scored.rescored(partial(self._transform_block, self._typings(groups)))
        if repair is None:
            raise InputError("The repair was learned for one kind of node, not users and items.")
        if items is None:
            raise InputError("The repair was learned for users and items, not one kind of node.")
        positions = _positions(self.attributes_ or (), groups)
        lookup = repair.look_up([groups.attributes[position] for position in positions], items)
        if lookup.has_unseen and (n_unseen := sum(scored.map(Lookup.count_unseen, lookup))):
            unit = "item groups" if repair.has_item_groups else "items"
            message = (
                f"Left {counted(n_unseen, 'pair')} unrepaired, as the repair has not seen their "
                f"{unit}. Learn it again with them."
            )
            warnings.warn(message, FairweaveWarning, stacklevel=3)
        return scored.rescored(partial(repair.apply, lookup, self.strength))

    def _transform_block(self, typings: Sequence[PairTyping], block: ScoredBlock) -> np.ndarray:
        types = attribute_types(block.pairs, typings)
        return self.transform_typed(block.scores, block.pairs, types)

    def _typings(self, groups: Groups) -> list[PairTyping]:
        """Return the typing of each fitted attribute. A single one is that of the intersections."""
        if self.attributes_ is None:
            return [PairTyping.of(groups)]
        typings = PairTyping.by_attribute(groups)
        return [typings[position] for position in _positions(self.attributes_, groups)]

    def _check(self, sample: Sample) -> None:
        check_options(_RULES, **self.get_params())
        if missing := missing_for_repair(sample.types, sample.is_link, self.criterion):
            raise InputError(f"A repair for {self.criterion} needs {missing}.")

    def _repairable(self, sample: Sample, names: Sequence[str | None]) -> list[int]:
        """Return the attributes that have the pairs which a repair needs, and warn of the rest."""
        attributes = []
        for attribute, types in enumerate(sample.types):
            if missing := missing_for_repair(types, sample.is_link, self.criterion):
                name = repr(names[attribute]) if names[attribute] else attribute + 1
                reason = f"a repair for {self.criterion} needs {missing}"
                message = f"The attribute {name} is not repaired: {reason}."
                warnings.warn(message, FairweaveWarning, stacklevel=4)
            else:
                attributes.append(attribute)
        return attributes

    def _start_fit(self) -> None:
        """Forget any earlier fit, which may have been of another kind."""
        self.same_ = self.cross_ = self.pooled_ = self.path_ = None
        self.attributes_ = self.stages_ = self.item_repair_ = None
        self.merges_spellings_ = True

    def _fit_items(self, sample: ScoredBlock, groups: Groups, items: Items) -> Self:
        check_options(_RULES, **self.get_params())
        repair = ItemRepair.fit(sample, groups, items, self.criterion)
        self._start_fit()
        self.attributes_ = tuple(attribute.name for attribute in groups.attributes)
        self.item_repair_ = repair
        return self

    def _fit_one_attribute(self, sample: Sample, population: Population) -> Self:
        stage = Stage.fit(sample, population, self.criterion, self.strength)
        self._start_fit()
        self.same_ = stage.same
        self.cross_ = stage.cross
        self.pooled_ = stage.pooled
        self.path_ = stage.path
        return self


def missing_for_repair(types: np.ndarray, is_link: np.ndarray | None, criterion: str) -> str | None:
    """Name what pairs of these types and labels lack for a repair, or return None.

    Where `types` has a row for each attribute, one that can be repaired is enough.
    """
    if is_link is None and criterion != "independence":
        return "labels that say which pairs are links"
    if types.ndim == 2:
        missing = [missing_for_repair(row, is_link, criterion) for row in types]
        return missing[0] if all(missing) else None
    for pair_type, name in COMPARED_TYPES.items():
        has_type = types == pair_type
        if not has_type.any():
            return f"{name} pairs, and there are none"
        if is_link is not None and criterion == "separation":
            labels = is_link[has_type]
            if labels.all() or not labels.any():
                return f"both links and non-links among the {name} pairs"
    return None


def _positions(fitted: Sequence[str | None], groups: Groups) -> list[int]:
    """Return where `groups` has each fitted attribute: by name if both sides have names."""
    if len(groups.labels) != len(fitted):
        raise InputError(
            f"The repair was learned for {counted(len(fitted), 'sensitive column')}, "
            f"not {len(groups.labels)}."
        )
    names = [name for name in fitted if name is not None]
    if len(fitted) == 1 or not names or not groups.columns or tuple(names) == groups.columns:
        return list(range(len(fitted)))
    given = [fold(name) for name in groups.columns]
    if sorted(map(fold, names)) != sorted(given):
        raise InputError(
            f"The repair was learned for the groups in {listed(names)}, "
            f"not {listed(groups.columns)}."
        )
    return [given.index(fold(name)) for name in names]
