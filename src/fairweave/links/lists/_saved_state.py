"""What a model file holds of a `FairReranker`."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.items import Items
from fairweave._inputs.pairs import COMPARED_TYPES, N_PAIR_TYPES
from fairweave._inputs.saved_groups import GroupsField
from fairweave._inputs.state import (
    INTEGER,
    NUMBER,
    TEXT,
    Array,
    Context,
    ListOf,
    Nullable,
    Record,
    SavedState,
)
from fairweave.links.lists._calibration import Calibration
from fairweave.links.lists._goals import Parity
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._options import ListOptions
from fairweave.links.lists._policy import TIE_WIDTHS, ListPolicy
from fairweave.links.lists._population import Population
from fairweave.links.lists._selection import Prices
from fairweave.links.lists._values import ChanceCurve


class _ItemGroupsField(GroupsField):
    """The groups of the items, whose sizes are not those of the people."""

    def read(self, stored: Any, context: Context, path: str) -> Groups:
        return super().read(stored, replace(context, sizes={}), path)


def _restore(
    model: Any,
    *,
    groups: Groups,
    probabilities: np.ndarray | None,
    is_exempt: np.ndarray,
    items: Items | None,
    parity: Parity,
    curve: ChanceCurve,
    usual_difference: float,
    tie_width: float | None,
) -> None:
    population = Population(replace(groups, probabilities=probabilities), is_exempt, items)
    options = ListOptions.of(model, has_items=items is not None)
    tie_width = tie_width or TIE_WIDTHS[0]
    model.policy_ = ListPolicy(options, population, parity, curve, usual_difference, tie_width)


def _is_valid(model: Any) -> bool:
    policy = model.policy_
    population = policy.population
    items = population.items
    n_source_codes, n_target_codes = policy.counted.shape
    by_source, by_labels, *_ = policy.parity
    return (
        model.prices_.floors.shape == (population.n_targets, 2)
        and (items is None or items.groups is None or len(items.groups) == items.n_items)
        and model.prices_.by_labels.shape == (n_source_codes, n_target_codes)
        and len(model.prices_.by_rank) == n_target_codes
        and len(by_source) == (len(population.groups) if items is None else 0)
        and (policy.options.has_quota or len(by_labels) == len(population.source_labels))
        and by_labels.shape[1] in (1, len(population.target_labels))
        and len(policy.curve.scores) > 1
        and (policy.curve.scores[:-1] < policy.curve.scores[1:]).all()
    )


SAVED_STATE = SavedState(
    {
        "groups": GroupsField(),
        "probabilities": Nullable(Array("float64", "nodes", "groups")),
        "is_exempt": Array("bool", "nodes"),
        "items": Nullable(Record(Items, n_items=INTEGER, groups=Nullable(_ItemGroupsField()))),
        "parity": Record(
            Parity,
            by_source=Array("float64", None),
            by_labels=Array("float64", None, None),
            recall_by_rank=Nullable(Array("float64", len(COMPARED_TYPES), "ranks")),
            factor=NUMBER,
        ),
        "curve": Record(
            ChanceCurve,
            scores=Array("float64", "knots"),
            values=Array("float64", "knots"),
            spreads=Array("float64", "knots"),
        ),
        "usual_difference": NUMBER,
        "tie_width": Nullable(NUMBER),
        "excluded": Array("int64", None, 2),
        "calibration": Nullable(
            Record(
                Calibration,
                scores=Array("float64", "calibration"),
                chances=Array("float64", N_PAIR_TYPES, "calibration"),
            )
        ),
        "prices": Record(
            Prices,
            by_labels=Array("float64", None, None),
            floors=Array("float32", None, 2),
            by_rank=Array("float64", None),
            swaps=Nullable(Array("int64", None, 3)),
        ),
        "misses": ListOf(
            Record(
                Miss,
                rule=TEXT,
                attribute=Nullable(TEXT),
                group=Nullable(TEXT),
                wanted=NUMBER,
                reached=NUMBER,
                n_cases=INTEGER,
            )
        ),
    },
    held_at={
        "groups": "policy_.population.groups",
        "probabilities": "policy_.population.groups.probabilities",
        "is_exempt": "policy_.population.is_exempt",
        "items": "policy_.population.items",
        "parity": "policy_.parity",
        "curve": "policy_.curve",
        "usual_difference": "policy_.usual_difference",
        "tie_width": "policy_.tie_width",
    },
    restore=_restore,
    is_valid=_is_valid,
    allows_node_ids=True,
)
