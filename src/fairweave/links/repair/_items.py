"""The repair of scores from users to items: within each item group, across the users' groups."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from fairweave._inputs.groups import UNKNOWN, Attribute, Groups
from fairweave._inputs.items import Items
from fairweave._inputs.pairs import NO_GROUP
from fairweave._inputs.scored_pairs import ScoredBlock
from fairweave.errors import InputError
from fairweave.links.repair._item_levels import Quantiles, read_curves
from fairweave.links.repair._item_maps import CellSample, fit_maps
from fairweave.links.repair._sample import score_range

_ROUNDS = 3  # Over several attributes, each of which disturbs the others.
_FEWEST_POINTS = 17
_MOST_POINTS = 129
_MOST_CELLS = 2**21
_UNSEEN = -1


class ItemStage(NamedTuple):
    """One attribute's maps of levels, in shape (item group, user group, point of the grid)."""

    attribute: int
    maps: np.ndarray

    def apply(self, levels: np.ndarray, rows: np.ndarray, user_groups: np.ndarray) -> np.ndarray:
        """Return the pairs' new levels. Those of users without a group stay."""
        cells = rows * self.maps.shape[1] + np.maximum(user_groups, 0)
        return np.where(user_groups == NO_GROUP, levels, read_curves(self.maps, cells, levels))


class Lookup(NamedTuple):
    """Where a repair has each item's group, and in each attribute each user's. -1 is nowhere."""

    item_rows: np.ndarray
    user_groups: np.ndarray

    @property
    def has_unseen(self) -> bool:
        """Whether some item's group was in no fitted pair."""
        return bool((self.item_rows == _UNSEEN).any())

    def count_unseen(self, block: ScoredBlock) -> int:
        """Count the pairs with such an item."""
        return int(np.count_nonzero(self.item_rows[block.pairs[:, 1]] == _UNSEEN))


class ItemRepair(NamedTuple):
    """Maps between quantile levels, for each item group and each group of users.

    Attributes
    ----------
    has_item_groups : bool
        False if each item is its own group.
    item_groups : list of str
        The name of each row of `quantiles` and of the maps.
    user_groups : tuple of list of str
        For each attribute, its known labels.
    quantiles : Quantiles
    stages : tuple of ItemStage
        They are applied in turn.
    """

    has_item_groups: bool
    item_groups: list[str]
    user_groups: tuple[list[str], ...]
    quantiles: Quantiles
    stages: tuple[ItemStage, ...]

    @classmethod
    def fit(cls, sample: ScoredBlock, groups: Groups, items: Items, criterion: str) -> Self:
        """Learn the repair at full strength."""
        if not len(sample.scores):
            raise InputError("There are no pairs to learn a repair from.")
        score_range(sample.scores)
        users, targets = sample.pairs.T
        is_seen = np.bincount(items.codes[targets]) > 0
        rows = (is_seen.cumsum() - 1)[items.codes[targets]]
        names = list(compress(items.names(), is_seen))
        labels = tuple([label for label in each if label != UNKNOWN] for each in groups.labels)
        user_groups = _user_groups(groups.attributes, labels)[:, users]
        _check(user_groups, sample.is_link, criterion)

        n_cells = len(names) * sum(map(len, labels))
        if n_cells > _MOST_CELLS:
            raise InputError(
                f"The item groups and user groups make {n_cells:,} combinations, and the limit "
                f"is {_MOST_CELLS:,}. Merge some."
            )
        n_points = int(np.clip(len(users) // n_cells, _FEWEST_POINTS, _MOST_POINTS))
        quantiles = Quantiles.of(sample.scores, rows, n_points)
        levels = quantiles.level_of(
            sample.scores, rows, users, rows if items.groups is None else targets
        )

        stages = []
        for attribute in list(range(len(labels))) * (_ROUNDS if len(labels) > 1 else 1):
            codes = user_groups[attribute]
            known = np.flatnonzero(codes != NO_GROUP)
            shape = len(names), len(labels[attribute]), n_points
            cells = rows[known] * shape[1] + codes[known]
            maps = fit_maps(
                CellSample(levels[known], cells, sample.is_link[known], shape), criterion
            )
            stages.append(ItemStage(attribute, maps))
            levels = stages[-1].apply(levels, rows, codes)
        return cls(items.groups is not None, names, labels, quantiles, tuple(stages))

    def look_up(self, attributes: Sequence[Attribute], items: Items) -> Lookup:
        """Match users' attributes, in the fitted order, and items to the fitted ones by name."""
        if self.has_item_groups != (items.groups is not None):
            learned = "groups of items" if self.has_item_groups else "single items, without groups"
            raise InputError(f"The repair was learned for {learned}. Give the items in that way.")
        item_rows = _positions(items.names(), self.item_groups)[items.codes]
        return Lookup(item_rows, _user_groups(attributes, self.user_groups))

    def apply(self, lookup: Lookup, strength: float, block: ScoredBlock) -> np.ndarray:
        """Return the block's new scores. Each moves the share `strength` of the way, in levels."""
        users, targets = block.pairs.T
        rows = lookup.item_rows[targets]
        has_group = (lookup.user_groups != NO_GROUP).any(axis=0)
        is_moved = (rows != _UNSEEN) & has_group[users] & self.quantiles.spans(block.scores, rows)
        moved = np.flatnonzero(is_moved & (strength > 0))
        rows = rows[moved]
        users = users[moved]
        items = targets[moved] if self.has_item_groups else rows  # Rows are the same in any file.
        old = self.quantiles.level_of(block.scores[moved], rows, users, items)
        new = old
        for stage in self.stages:
            new = stage.apply(new, rows, lookup.user_groups[stage.attribute][users])
        repaired = block.scores.copy()
        repaired[moved] = read_curves(self.quantiles.scores, rows, old + strength * (new - old))
        return repaired

    def is_valid(self, n_attributes: int) -> bool:
        """Tell whether a repair from a file can be applied."""
        has_grid = self.quantiles.scores.shape[1] >= _FEWEST_POINTS
        return (has_grid and len(self.user_groups) == n_attributes) and all(
            0 <= stage.attribute < n_attributes
            and stage.maps.shape[1] == len(self.user_groups[stage.attribute]) > 0
            for stage in self.stages
        )


def _user_groups(attributes: Sequence[Attribute], labels: Sequence[list[str]]) -> np.ndarray:
    """Return each user's position in each attribute's fitted `labels`, or `NO_GROUP`."""
    unified = map(Attribute.unified, attributes, labels)
    return np.array(
        [
            _positions(own.labels, fitted)[own.codes]
            for own, fitted in zip(unified, labels, strict=True)
        ]
    )


def _positions(names: Sequence[str], fitted: Sequence[str]) -> np.ndarray:
    position = {name: code for code, name in enumerate(fitted)}
    return np.array([position.get(name, _UNSEEN) for name in names], np.intp)


def _check(user_groups: np.ndarray, is_link: np.ndarray, criterion: str) -> None:
    """Refuse pairs in which no attribute has two groups, or that lack an outcome."""
    known = (codes[codes != NO_GROUP] for codes in user_groups)
    if not any(len(codes) and codes.min() < codes.max() for codes in known):
        raise InputError(f"A repair for {criterion} needs pairs of at least two groups of users.")
    if criterion != "independence" and (is_link.all() or not is_link.any()):
        raise InputError(f"A repair for {criterion} needs labels, with both links and non-links.")
