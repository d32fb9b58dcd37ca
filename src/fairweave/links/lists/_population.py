"""Who gets lists and who is shown in them, by the labels that the rules count."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave._inputs.groups import UNKNOWN, Groups, encode_new_groups
from fairweave._inputs.items import Items
from fairweave._inputs.options import as_list
from fairweave._inputs.pairs import NO_GROUP, PairTyping, as_nodes
from fairweave.errors import InputError

_ONE_LABEL = (("all",),)


class Side(NamedTuple):
    """The labels of the sources or of the targets, in arrays of shape (node, width).

    A node has one label of weight 1 in each attribute, or each label with its probability.
    """

    codes: np.ndarray
    weights: np.ndarray

    def take(self, nodes: np.ndarray) -> "Side":
        """Return the labels of these nodes."""
        return Side(self.codes[nodes], self.weights[nodes])

    def membership(self, n_labels: int) -> sparse.csr_array:
        """Return each node's weight for each of `n_labels` labels, as a matrix."""
        n_nodes, width = self.codes.shape
        arrays = (self.weights.ravel(), self.codes.ravel(), np.arange(n_nodes + 1) * width)
        return sparse.csr_array(arrays, (n_nodes, n_labels + 1))[:, :n_labels]


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels of all attributes, one after another. One more code stands for "exempt".

    Attributes
    ----------
    names : tuple of str
        Empty if each item is its own group.
    attributes : ndarray of shape (n_labels,)
        The number of each label's attribute.
    columns : tuple of str
        The names of the attributes, if they have any.
    """

    names: tuple[str, ...]
    attributes: np.ndarray
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, groups: Groups) -> Self:
        """Return the labels of these groups."""
        names = tuple(label for labels in groups.labels for label in labels)
        attributes = np.repeat(np.arange(len(groups.labels)), list(map(len, groups.labels)))
        return cls(names, attributes, groups.columns)

    def __len__(self) -> int:
        return len(self.attributes)

    @cached_property
    def is_known(self) -> np.ndarray:
        """For each label, whether it is other than "unknown"."""
        return np.array([name != UNKNOWN for name in self.names], bool)

    @cached_property
    def known_peers(self) -> np.ndarray:
        """For two labels, whether both are known and of one attribute."""
        return (self.attributes[:, None] == self.attributes) & np.outer(
            self.is_known, self.is_known
        )

    def column_of(self, label: int) -> str | None:
        """Return the name of a label's attribute."""
        return self.columns[self.attributes[label]] if self.columns else None

    def attribute_totals(self, values: np.ndarray) -> np.ndarray:
        """Return for each label the sum of `values` over all labels of its attribute."""
        return np.bincount(self.attributes, values)[self.attributes]

    def find(self, label: Any) -> np.ndarray:
        """Return which label a user's `label` names, in any spelling, or as "column:label"."""
        names = self.names
        column, _, rest = str(label).partition(":")
        is_in_column = np.ones(len(self), bool)
        if column in self.columns and label not in names:
            is_in_column = self.attributes == self.columns.index(column)
            label = rest
        name = encode_new_groups([label], [[name] for name in names]).names[0]
        is_named = is_in_column & (np.array(names) == name)
        if not is_named.any():
            raise InputError(f"There is no group {name!r}, only {', '.join(names[:20])}.")
        if is_named.sum() > 1 and name != UNKNOWN:
            raise InputError(
                f"Several attributes have a group {name!r}. Write it as 'COLUMN:{name}'."
            )
        return is_named

    def side_of(self, groups: Groups) -> Side:
        """Return the labels of nodes with these groups. One that is new counts as exempt."""
        own = Labels.of(groups)
        if own.attributes[-1] != self.attributes[-1]:
            raise InputError(f"The groups need {self.attributes[-1] + 1} columns, as at fit.")
        keys = zip(self.attributes.tolist(), self.names, strict=True)
        code_of = {key: code for code, key in enumerate(keys)}
        own_keys = zip(own.attributes.tolist(), own.names, strict=True)
        codes = np.array([code_of.get(key, len(self)) for key in own_keys], np.int32)
        if groups.probabilities is None:
            node_codes = codes[groups.membership().indices].reshape(len(groups), -1)
            return Side(node_codes, np.ones(node_codes.shape))
        return Side(np.tile(codes, (len(groups), 1)), np.array(groups.probabilities, order="C"))


@dataclass(frozen=True, eq=False)
class Population:
    """The sources and the targets of all lists. Without `items`, they are the same nodes.

    Attributes
    ----------
    groups : Groups
    is_exempt : ndarray of bool, shape (n_sources,)
    items : Items, optional
    """

    groups: Groups
    is_exempt: np.ndarray
    items: Items | None = None

    @property
    def n_targets(self) -> int:
        """The number of nodes or items that can be shown."""
        return len(self.groups) if self.items is None else self.items.n_items

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of codes that sources and targets can have."""
        return len(self.source_labels) + 1, len(self.target_labels) + 1

    def without_labels(self) -> "Population":
        """Return the same nodes as one group, for lists whose rules count no labels."""
        items = None if self.items is None else Items(self.n_targets)
        return Population(_one_group(len(self.groups)), self.is_exempt, items)

    def side_of_new(self, groups: Groups) -> Side:
        """Return the labels of people who were not in the fit."""
        if self.groups.labels == _ONE_LABEL:
            groups = _one_group(len(groups))
        side = self.source_labels.side_of(groups)
        side.codes[self.are_exempt(groups)] = len(self.source_labels)
        return side

    def targets_with(self, new: Groups | int) -> Side:
        """Return the labels of the targets, and then of `new` ones: their groups or their count."""
        if isinstance(new, Groups) and self.items is None:
            side = self.side_of_new(new)
        elif isinstance(new, Groups) and self.target_labels.names:
            side = self.target_labels.side_of(new)
        else:
            shape = (new if isinstance(new, int) else len(new), self.targets.codes.shape[1])
            side = Side(np.full(shape, len(self.target_labels), np.int32), np.ones(shape))
        return Side(*map(np.vstack, zip(self.targets, side, strict=True)))

    def types_of_new(self, groups: Groups) -> np.ndarray:
        """Return the codes of `typing` for new people. A group that is new has `NO_GROUP`."""
        codes = groups.codes_in(self.groups.names)
        codes[self.are_exempt(groups) | groups.unknown[groups.codes]] = NO_GROUP
        return codes

    def are_exempt(self, groups: Groups) -> np.ndarray:
        """Return for new people whether all fitted members of their group are exempt."""
        return np.isin(groups.codes_in(self.groups.names), self._exempt_groups)

    @cached_property
    def _exempt_groups(self) -> np.ndarray:
        return np.setdiff1d(self.groups.codes[self.is_exempt], self.groups.codes[~self.is_exempt])

    @cached_property
    def is_exempt_target(self) -> np.ndarray:
        """For each target, whether it is exempt. No item is."""
        return self.is_exempt if self.items is None else np.zeros(self.n_targets, bool)

    @cached_property
    def source_labels(self) -> Labels:
        """The labels of the people."""
        return Labels.of(self.groups)

    @cached_property
    def target_labels(self) -> Labels:
        """The labels of those who are shown."""
        if self.items is None:
            return self.source_labels
        if self.items.groups is None:
            return Labels((), np.zeros(self.n_targets, np.int64))
        return Labels.of(self.items.groups)

    @cached_property
    def sources(self) -> Side:
        """Each source's labels."""
        side = self.source_labels.side_of(self.groups)
        side.codes[self.is_exempt] = len(self.source_labels)
        return side

    @cached_property
    def targets(self) -> Side:
        """Each target's labels."""
        if self.items is None:
            return self.sources
        if self.items.groups is None:
            codes = np.arange(self.n_targets, dtype=np.int32).reshape(-1, 1)
            return Side(codes, np.ones(codes.shape))
        return self.target_labels.side_of(self.items.groups)

    @cached_property
    def target_sizes(self) -> np.ndarray:
        """The number of targets with each label, without the exempt."""
        codes, weights = self.targets
        return np.bincount(codes.ravel(), weights.ravel(), len(self.target_labels) + 1)[:-1]

    @cached_property
    def typing(self) -> PairTyping:
        """The types of pairs of people, by the intersections. Exempt nodes have no group."""
        codes = PairTyping.of(self.groups).source_groups
        codes[self.is_exempt] = NO_GROUP
        return PairTyping(codes, codes)


def _one_group(n_nodes: int) -> Groups:
    return Groups(np.zeros(n_nodes, np.int32), _ONE_LABEL, np.zeros((1, 1), np.int64))


def members_of(groups: Groups, label: Any) -> np.ndarray:
    """Return who is in the group that a user's `label` names: in one attribute, or in all."""
    names = Labels(groups.names, np.zeros(len(groups.names), np.int64))
    try:
        return names.find(label)[groups.codes]
    except InputError:
        if len(groups.labels) == 1:
            raise
        return groups.membership() @ Labels.of(groups).find(label) > 0


def exempt_mask(
    groups: Groups, exempt_groups: Collection[Any], exempt_nodes: Collection[int]
) -> np.ndarray:
    """Return for each node whether the options exempt it."""
    is_exempt = np.zeros(len(groups), bool)
    is_exempt[as_nodes(as_list(() if exempt_nodes is None else exempt_nodes), len(groups))] = True
    for label in as_list(() if exempt_groups is None else exempt_groups):
        is_exempt |= members_of(groups, label)
    return is_exempt
