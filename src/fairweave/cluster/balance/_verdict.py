"""The last check of any labels, and the words for constraints that they miss."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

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
    check_sizes_and_keys(labels, constraints, n_clusters, size_options)
    if constraints.amounts is None or (miss := constraints.miss(constraints.of_units(labels))) < 0:
        return 0.0

    gap = miss + constraints.allowance
    rules = [*size_options, *_key_options(constraints)]
    if constraints.row_weights is not None:
        rules.append("sample_weight")
    groups = "the groups" if n_attributes == 1 else "all attributes at once"
    message = (
        f"No clusters {_were_found(constraints)} that balance {groups}",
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


def checked_counts(counts: np.ndarray, constraints: Constraints, n_attributes: int) -> float:
    """As `checked_miss`, for the rows of each (group, cluster) that a flow has balanced.

    The `constraints` may be those of a sample that holds every group.
    """
    if constraints.amounts is None:
        return 0.0
    codes, labels = np.nonzero(counts)
    masses = counts[codes, labels].astype(np.float64)
    _, first_rows = np.unique(constraints.codes, return_index=True)
    amounts = sparse.diags_array(masses) @ constraints.amounts[first_rows[codes]]
    cells = replace(constraints, codes=codes, amounts=amounts, masses=masses, size_min=0)
    return checked_miss(labels, cells, counts.shape[1], n_attributes, size_options=[])


def check_sizes_and_keys(
    labels: np.ndarray, constraints: Constraints, n_clusters: int, size_options: list[str]
) -> None:
    """Refuse labels that miss the sizes, `together` or `apart`. Those of the flow never do."""
    if constraints.amounts is None:
        return
    if constraints.keeps_sizes_and_keys(constraints.of_units(labels), n_clusters):
        return
    rules = _listed([*size_options, *_key_options(constraints)])
    found = _were_found(constraints)
    if size_options:
        raise InputError(f"No clusters {found} that keep ", *rules, ". Loosen one.")
    raise InputError(
        f"No clusters of {int(np.min(constraints.size_min)):,} or more rows {found}",
        *([" that keep ", *rules] if rules else []),
        ". Try another number of clusters, other keys, or a lower ",
        Option("size_min"),
        ".",
    )


def _key_options(constraints: Constraints) -> list[str]:
    keys = {"together": constraints.sizes, "apart": constraints.keys}
    return [name for name, rule in keys.items() if rule is not None]


def _were_found(constraints: Constraints) -> str:
    return "were found in the time allowed" if constraints.time_limit.is_reached else "were found"


def _listed(names: list[str]) -> list[Any]:
    """Return the parts of a message that names these options."""
    return [part for name in names for part in (" and ", Option(name))][1:]
