"""Assigning new rows: by each cluster's cost, less a price for the row's group."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fairweave._inputs.groups import Groups, group_name
from fairweave._inputs.points import Points
from fairweave._inputs.saved_groups import split_group_names
from fairweave._inputs.state import TEXT, Array, Field, ListOf, Nullable, Record
from fairweave.cluster.balance._flow import balanced_assignment, cheapest


@dataclass(frozen=True, eq=False, kw_only=True)
class Assigner(ABC):
    """All that is needed to place a new row. Each clusterer adds its own `costs_of`.

    Attributes
    ----------
    prices : ndarray of shape (n_groups + 1, n_clusters)
        The last row is for rows of no known group.
    group_labels : tuple of tuple of str
        For each group, its label in each attribute.
    """

    prices: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    group_labels: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def saved_field(cls, **own_fields: Field) -> Record:
        """Return how to save a subclass, given the fields that it adds."""

        def restore(groups: tuple[str, ...], group_labels: Any, **fields: Any) -> Any:
            # Files of the first release hold only the groups' names.
            return cls(group_labels=tuple(group_labels or split_group_names(groups)), **fields)

        return Record(
            restore,
            **own_fields,
            prices=Array("float64", None, "clusters"),
            groups=ListOf(TEXT, "groups"),
            group_labels=Nullable(ListOf(ListOf(TEXT, "attributes"), "groups")),
        )

    def is_valid(self) -> bool:
        """Say whether the parts of a loaded assigner fit together."""
        return len(self.prices) == len(self.group_labels) + 1

    @property
    def groups(self) -> tuple[str, ...]:
        """The name of each group."""
        return tuple(map(group_name, self.group_labels))

    @property
    def is_too_coarse(self) -> bool:
        """Whether the fit had too few people to describe each cluster and give nobody away."""
        return False

    @abstractmethod
    def costs_of(self, points: Points) -> np.ndarray:
        """Return the cost of each cluster for each row, whatever the other rows are."""

    def assign(self, costs: np.ndarray, groups: Groups | None) -> np.ndarray:
        """Return each row's cluster. A group that the fit did not see counts as none."""
        if groups is None:
            return cheapest(costs, np.full(len(costs), -1, np.int32), self.prices)
        return cheapest(costs, groups.codes_in(self.groups), self.prices)

    def assign_balanced(
        self, costs: np.ndarray, groups: Groups, tolerance: float, sizes: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the cheapest clusters that keep the guarantee within this batch.

        Their `sizes` are by default those that `assign` gives.
        """
        if sizes is None:
            sizes = np.bincount(self.assign(costs, groups), minlength=costs.shape[1])
        position = {name: code for code, name in enumerate(self.groups)}
        price_rows = [position.get(name, -1) for name in groups.names]
        start = self.prices[[*price_rows, -1]]
        return balanced_assignment(costs, groups.codes, sizes, tolerance, start).labels

    def with_prices(
        self, costs: np.ndarray, groups: Groups, sizes: np.ndarray, tolerance: float | None
    ) -> Self:
        """Return a copy whose prices would balance these rows, in clusters of these `sizes`."""
        one_group = np.zeros(len(costs), np.int32)
        size_prices = balanced_assignment(costs, one_group, sizes).prices[0]
        prices = np.tile(size_prices, (len(groups.names) + 1, 1))
        if tolerance is not None:
            present, codes = np.unique(groups.codes, return_inverse=True)
            start = prices[: len(present) + 1]
            balanced = balanced_assignment(costs, codes.astype(np.int32), sizes, tolerance, start)
            prices[present] = balanced.prices[:-1]
        return replace(self, prices=prices, group_labels=groups.group_labels)
