"""Assigning new rows: by each cluster's cost, less a price for the row's group."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import Groups, group_name
from fairweave._inputs.points import Points
from fairweave._inputs.row_rules import RowRules
from fairweave._inputs.saved_groups import split_group_names
from fairweave._inputs.state import TEXT, Array, Field, ListOf, Nullable, Record
from fairweave.cluster.balance._constraints import (
    Constraints,
    balance_constraints,
    one_hot,
    present_codes,
)
from fairweave.cluster.balance._fixed_costs import assign_exactly, nearly_balanced
from fairweave.cluster.balance._flow import balanced_assignment, cheapest
from fairweave.cluster.balance._prices import balancing_prices
from fairweave.cluster.balance._sizes import within_limits


@dataclass(frozen=True, eq=False, kw_only=True)
class Assigner(ABC):
    """All that is needed to place a new row. Each clusterer adds its own `costs_of`.

    Attributes
    ----------
    prices : ndarray of shape (n_groups + 1, n_clusters)
        The last row is for rows of no known group.
    group_labels : tuple of tuple of str
        For each group, its label in each attribute.
    is_private : bool
        False if the fit had too few people to describe each cluster and give nobody away. The
        assigner then holds exact values, and is never saved.
    """

    prices: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    group_labels: tuple[tuple[str, ...], ...] = ()
    is_private: bool = True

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

    @abstractmethod
    def costs_of(self, points: Points) -> np.ndarray:
        """Return the cost of each cluster for each row, whatever the other rows are."""

    def costs_for_all_rows(self, points: Points) -> np.ndarray:
        """Return the costs for labelling the whole table that the fitted rows are a sample of."""
        return self.costs_of(points)

    def place(self, points: Points, groups: Groups | None, n_jobs: int | None) -> np.ndarray:
        """Return what `assign` gives for the `costs_of` these rows."""
        with use_threads(n_jobs):
            costs = self.costs_of(points)
        return self.assign(costs, groups).astype(np.intp)

    def assign(self, costs: np.ndarray, groups: Groups | None) -> np.ndarray:
        """Return each row's cluster. A group that the fit did not see counts as none."""
        if groups is None:
            return cheapest(costs, np.full(len(costs), -1, np.int32), self.prices)
        if groups.probabilities is not None:
            return (costs - groups.probabilities @ self._prices_of(groups)).argmin(axis=1)
        return cheapest(costs, groups.codes_in(self.groups), self.prices)

    def assign_balanced(
        self,
        costs: np.ndarray,
        groups: Groups,
        constraints: Constraints,
        sizes: np.ndarray | None,
        *,
        from_all_sources: bool,
    ) -> np.ndarray:
        """Return cheap clusters that keep the `constraints`, which are those of these `groups`.

        Their `sizes` are by default about those that `assign` gives. `from_all_sources` is as for
        `balanced_assignment`.
        """
        if constraints.amounts is not None:
            # The prices without groups are those that keep the clusters' sizes.
            costs = (costs - self.prices[-1]) * np.maximum(constraints.row_masses(), 1e-4)[:, None]
            if constraints.unit_of_row is not None:
                costs = one_hot(constraints.unit_of_row, len(constraints)).T @ costs
            return constraints.of_rows(assign_exactly(costs, constraints))
        if sizes is None:
            sizes = np.bincount(self.assign(costs, groups), minlength=costs.shape[1])
        sizes = within_limits(sizes, constraints)
        start = np.vstack([self._prices_of(groups)[groups.sizes > 0], self.prices[-1]])
        return balanced_assignment(
            costs,
            constraints.codes,
            sizes,
            constraints.tolerance,
            start,
            from_all_sources=from_all_sources,
        ).labels

    def with_prices(
        self,
        costs: np.ndarray,
        groups: Groups,
        weights: np.ndarray | None,
        sizes: np.ndarray,
        tolerance: float | None,
        intersections: bool,
    ) -> Self:
        """Return a copy whose prices would balance these rows, in clusters of these `sizes`."""
        one_group = np.zeros(len(costs), np.int32)
        size_prices = balancing_prices(costs, one_group, sizes, 0.0, np.zeros((2, len(sizes))))[0]
        prices = np.tile(size_prices, (len(groups.names) + 1, 1))
        if tolerance is None:
            return replace(self, prices=prices, group_labels=groups.group_labels)
        is_certain = groups.probabilities is None
        present = np.flatnonzero(groups.sizes if is_certain else groups.membership().sum(axis=0))
        if is_certain and weights is None and (intersections or len(groups.labels) == 1):
            start = prices[: len(present) + 1]
            codes = present_codes(groups)
            prices[present] = balancing_prices(costs, codes, sizes, tolerance, start)[:-1]
        else:
            options = tolerance, intersections
            prices[present] -= _surcharges(costs - size_prices, groups, weights, *options)
        return replace(self, prices=prices, group_labels=groups.group_labels)

    def _prices_of(self, groups: Groups) -> np.ndarray:
        position = {name: code for code, name in enumerate(self.groups)}
        return self.prices[[position.get(name, -1) for name in groups.names]]


def _surcharges(
    costs: np.ndarray,
    groups: Groups,
    weights: np.ndarray | None,
    tolerance: float,
    intersections: bool,
) -> np.ndarray:
    """Return the surcharges that would balance these rows, for each group that has any."""
    options = tolerance, intersections
    constraints = balance_constraints(groups, len(costs), RowRules(weights), *options)
    _, penalty = nearly_balanced(costs * constraints.row_masses()[:, None], constraints)
    if groups.probabilities is not None or intersections:
        return penalty.surcharges[:-1]
    # An intersection pays the sum of what its labels pay.
    _, first_rows = np.unique(groups.codes, return_index=True)
    labels = balance_constraints(groups.take(first_rows), len(first_rows), RowRules(), *options)
    return labels.steered_amounts @ penalty.surcharges[:-1]
