"""Applying a saved reranker to another file, whose people and items are matched by their ids."""

import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairweave._compute.workers import Held
from fairweave._inputs.groups import Groups, encode_new_groups, spell_label
from fairweave._inputs.items import Items
from fairweave._inputs.wording import counted
from fairweave.audit import AttributeLists, RecommendationAudit
from fairweave.errors import InputError, Option
from fairweave.io.models import Bundle
from fairweave.io.networks import Nodes, ScoreFile, Sides
from fairweave.links.lists import Candidates, FairReranker, Newcomers
from fairweave.workflows._chosen_lists import ChosenLists

_MAX_DRIFT = 0.05


class _Matching(NamedTuple):
    """The model's number for each node or item of a file. Those that are new come after its own."""

    numbers: np.ndarray
    is_new: np.ndarray


def check_same_kind(bundle: Bundle, has_items: bool, has_item_groups: bool) -> None:
    """Refuse a reranker that has no ids, or was learned for another kind of target."""
    items = bundle.model.items_
    if bundle.node_ids is None or (items is not None and bundle.item_ids is None):
        raise InputError("The model has no ids. Save it in a Bundle with node_ids and item_ids.")
    if has_items != (items is not None):
        kind, option = ("people", "nodes") if items is None else ("items", "users")
        raise InputError(
            f"The model makes lists of {kind}. Give its table with ", Option(option), "."
        )
    if items is not None and has_item_groups != (items.groups is not None):
        learned = "without" if items.groups is None else "with"
        raise InputError(
            f"The model was learned {learned} ", Option("item_group"), ". Do the same."
        )


def fit_extras(file: ScoreFile, lists: RecommendationAudit, has_block: bool) -> dict[str, Any]:
    """Return the entries of a bundle's extras that later runs are checked against."""
    return {
        "ordered_by": _ordered_by(file),
        "has_block": has_block,
        "gaps": list(map(_overall_gap, lists.attributes)),
    }


def check_block_is_given(bundle: Bundle, has_block: bool) -> None:
    """Refuse to run without blocked pairs if the fit had some, as the model does not hold them."""
    if bundle.extras.get("has_block") and not has_block:
        raise InputError(
            "The model was learned with blocked pairs, but does not hold them. Give today's with ",
            Option("block"),
            ". The table may be empty.",
        )


def drift_misses(bundle: Bundle, lists: RecommendationAudit) -> tuple[str, ...]:
    """Return a sentence for each attribute whose rule is missed by far more than at the fit."""
    allowed = _MAX_DRIFT + 1 / math.sqrt(lists.n_sources)  # A small batch strays by chance.
    sentences = []
    for attribute, fitted in zip(lists.attributes, bundle.extras.get("gaps", ()), strict=False):
        gap = _overall_gap(attribute)
        if gap is not None and fitted is not None and gap > fitted + allowed:
            of = "" if attribute.attribute is None else f" for {attribute.attribute!r}"
            sentences.append(
                f"The lists are {100 * gap:.1f} points from the rule{of}, against "
                f"{100 * fitted:.1f} at the fit. The prices do not suit these candidates: "
                "fit again."
            )
    return tuple(sentences)


def _overall_gap(attribute: AttributeLists) -> float | None:
    """Return how far all lists are from their cross-group share, or the mean audience gap."""
    if (audiences := attribute.audiences) is not None:
        judged = [row for row in audiences.by_item_group if row.gap is not None]
        if not judged:
            return audiences.mean_item_gap
        gaps = np.array([row.gap for row in judged])
        return float(np.average(gaps, weights=[row.n_pairs for row in judged]))
    shares = attribute.shares
    if shares is None or shares.cross_share is None or shares.reachable is None:
        return None
    return abs(shares.cross_share - shares.reachable)


def _ordered_by(file: ScoreFile) -> str:
    return "ranks" if file.columns.score is None else "scores"


def check_same_scale(bundle: Bundle, file: ScoreFile) -> None:
    """Refuse ranks for prices that were learned on scores, and the reverse."""
    found = _ordered_by(file)
    if bundle.extras.get("ordered_by", found) != found:
        other = "ranks" if found == "scores" else "scores"
        raise InputError(
            f"The model's prices were learned on {other}, but these candidates go by {found}. "
            "Name their column with ",
            Option(other.removesuffix("s")),
            ", or fit again.",
        )


def apply_reranker(
    bundle: Bundle,
    parts: Held[Candidates],
    sides: Sides,
    groups: Groups,
    items: Items | None,
    notes: list[str],
) -> Held[ChosenLists]:
    """Return the model's lists of each part, numbered as in `sides`.

    Whoever is new to the model, or is now in another group, gets the prices of their group.
    """
    model = bundle.model
    noun = "node" if items is None else "user"
    people = _match(sides.nodes.ids, groups, bundle.node_ids, model.groups_, model.exempt_nodes)
    _note_new(people, noun, notes)
    targets = people
    target_groups: Groups | None = groups
    if items is not None:
        targets = _match(sides.targets.ids, items.groups, bundle.item_ids, model.items_.groups)
        target_groups = items.groups
        _note_new(targets, "item", notes)
    new_targets: Groups | int | None = None
    if n_new := int(targets.is_new.sum()):
        new_targets = n_new if target_groups is None else target_groups.take(targets.is_new)

    return parts.then(_lists_by_model, model, people, targets.numbers, groups, new_targets)


def _lists_by_model(
    candidates: Candidates,
    model: FairReranker,
    people: _Matching,
    target_numbers: np.ndarray,
    groups: Groups,
    new_targets: Groups | int | None,
) -> ChosenLists:
    positions = candidates.top(model.k)
    is_new_row = people.is_new[candidates.sources]
    for are_new in np.unique(is_new_row):
        rows = np.flatnonzero(is_new_row == are_new)
        some = candidates.take(rows)
        new = Newcomers(groups.take(some.sources) if are_new else None, new_targets)
        renumbered = some._replace(
            sources=people.numbers[some.sources].astype(np.int64),
            targets=target_numbers[some.targets],
        )
        positions[rows] = model.list_maker(renumbered, new).lists(model.prices_).positions
    return ChosenLists.of(candidates, positions)


def _match(
    ids: pl.Series,
    groups: Groups | None,
    saved_ids: Any,
    saved_groups: Groups | None,
    never_new: Any = (),
) -> _Matching:
    """Match a file's nodes or items to the model's. One whose group has changed counts as new."""
    known = pl.Series("id", list(map(spell_label, saved_ids)), pl.String)
    numbers = Nodes(known).find(ids).astype(np.int32)
    is_new = numbers < 0
    if groups is not None and saved_groups is not None:
        is_same = _are_same_groups(groups, saved_groups.take(numbers))
        is_new = is_new | ~(is_same | np.isin(numbers, list(never_new)))
    numbers[is_new] = len(known) + np.arange(is_new.sum())
    return _Matching(numbers, is_new)


def _are_same_groups(groups: Groups, saved: Groups) -> np.ndarray:
    if groups.probabilities is None or saved.probabilities is None:
        respelled = encode_new_groups(groups, saved.group_labels)
        return respelled.codes_in(saved.names) == saved.codes
    n_shared = min(len(groups.names), len(saved.names))  # Only one may have "unknown", last.
    return (groups.probabilities[:, :n_shared] == saved.probabilities[:, :n_shared]).all(axis=1)


def _note_new(matching: _Matching, noun: str, notes: list[str]) -> None:
    if n_new := int(matching.is_new.sum()):
        notes.append(f"New to the model, or now in another group: {counted(n_new, noun)}.")
