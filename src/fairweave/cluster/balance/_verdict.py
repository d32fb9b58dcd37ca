"""The last check of any labels, and the words for constraints that they miss."""

import warnings
from typing import Any

import numpy as np

from fairweave.cluster.balance._constraints import Constraints
from fairweave.errors import FairweaveWarning, InputError, Option


def checked_miss(
    labels: np.ndarray,
    constraints: Constraints,
    n_clusters: int,
    n_attributes: int,
    size_options: list[str],
) -> float:
    """Return by how many rows the labels miss the balance, which only several attributes may.

    Any other miss is an `InputError`. `size_options` names the limits that the user gave.
    """
    if constraints.amounts is None:  # The flow always succeeds.
        return 0.0
    labels = constraints.of_units(labels)
    keys = {"together": constraints.sizes, "apart": constraints.keys}
    rules = [*size_options, *(name for name, rule in keys.items() if rule is not None)]
    found = "were found in the time allowed" if constraints.time_limit.is_reached else "were found"
    if not constraints.keeps_sizes_and_keys(labels, n_clusters):
        if size_options:
            raise InputError(f"No clusters {found} that keep ", *_listed(rules), ". Loosen one.")
        least = [f"No clusters of at least {int(np.min(constraints.size_min)):,} rows {found}"]
        keeping = [" that keep ", *_listed(rules)] if rules else []
        raise InputError(*least, *keeping, ". Set a lower ", Option("size_min"), ".")
    if (miss := constraints.miss(labels)) < 0:
        return 0.0

    gap = miss + constraints.allowance
    if constraints.row_weights is not None:
        rules.append("sample_weight")
    groups = "the groups" if n_attributes == 1 else "all attributes at once"
    message = (
        f"No clusters {found} that balance {groups}",
        *([" and also keep ", *_listed(rules)] if rules else []),
        f". In the nearest, a count is {gap:.3g} rows off, where the aim is less than "
        f"{constraints.allowance:.3g}. ",
        "Loosen a constraint, or raise " if rules else "Ask for fewer clusters, or raise ",
        Option("tolerance"),
        ".",
    )
    if n_attributes == 1:
        raise InputError(*message)
    warnings.warn(FairweaveWarning(*message), stacklevel=4)
    return gap


def _listed(names: list[str]) -> list[Any]:
    """Return the parts of a message that names these options."""
    return [part for name in names for part in (" and ", Option(name))][1:]
