"""Running a link model beside its unrepaired self, so that the audits can compare them."""

import logging
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone

from fairweave import audit
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import Seed
from fairweave.links import LinkModel, Recommendations, split_edges
from fairweave.links.lists import MissedRulesWarning

SCORE_STRENGTHS = tuple(step / 10 for step in range(11))
LIST_STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0)
# Each strength has its own prices to learn, so a large graph's lists are tested at fewer.
LARGE_GRAPH = 50_000
LARGE_LIST_STRENGTHS = (0.0, 0.5, 1.0)

_log = logging.getLogger("fairweave")


class FinalLists(NamedTuple):
    """The lists of all nodes, their audit, and a sentence for each rule that they miss."""

    lists: Recommendations
    findings: "audit.ListsAudit"
    misses: tuple[str, ...]


def evaluate_held_out(
    model: LinkModel,
    graph: sparse.csr_array,
    X: Any,
    groups: Groups,
    *,
    k: int,
    time: Any = None,
    random_state: Seed = None,
) -> "tuple[audit.HeldOutAudit, audit.ListTest]":
    """Train a copy of `model` without a tenth of the edges, and test its scores and lists on them.

    A model that can change its strength is trained once, and searches for candidates once. `time`
    and `random_state` are as for `split_edges`.
    """
    context = _context(model, groups)
    train, pairs, y_true = split_edges(
        graph, test_size=0.1, time=time, directed=context["directed"], random_state=random_state
    )
    _log.info("Holding out %s edges for a test", f"{len(pairs) // 2:,}")
    chosen = model.get_params()["strength"]

    def trained(strength: float | str) -> Any:
        return clone(model).set_params(strength=strength).fit(train, X, sensitive_features=groups)

    if model.can_change_strength:
        base = trained(chosen or 1)  # Its candidates serve every strength. Those at 0 would not.
        strengths = sorted({chosen, *SCORE_STRENGTHS, *LIST_STRENGTHS})
        models = {each: base.with_strength(each) for each in strengths}
        models[base.strength] = base
        if chosen != 0:
            models[0.0] = _unrepaired(base)
    else:
        models = {strength: trained(strength) for strength in dict.fromkeys([0.0, chosen])}

    def scores_by_strength() -> Iterator[tuple[float | str, np.ndarray]]:
        logits = models[0].decision_function(pairs)
        for strength, fitted in models.items():
            if strength == 0:
                yield strength, expit(logits)
            elif not model.can_change_strength:
                yield strength, expit(fitted.decision_function(pairs))
            elif strength in (chosen, *SCORE_STRENGTHS):
                yield strength, expit(fitted.repair(logits, pairs))

    scores = audit.audit_held_out(
        scores_by_strength(),
        pairs,
        y_true=y_true,
        groups=groups,
        train=train,
        strength=chosen,
        split="random" if time is None else "time",
        directed=context["directed"],
    )
    _log.info("Testing the lists")
    tested = LIST_STRENGTHS if len(groups) < LARGE_GRAPH else LARGE_LIST_STRENGTHS
    lists = {
        strength: _lists_and_misses(fitted, k)[0]
        for strength, fitted in models.items()
        if strength in (chosen, *tested)
    }
    test = audit.audit_list_test(
        lists, strength=chosen, k=k, adjacency=train, held_out=pairs[y_true == 1], **context
    )
    return scores, test


def make_lists(model: LinkModel, *, k: int) -> FinalLists:
    """Return a fitted model's lists, audited beside its own at strength 0 if it can give those."""
    lists, misses = _lists_and_misses(model, k)
    settings = model.get_params()
    is_unrepaired = settings["strength"] == 0 and not settings.get("max_shown")
    unrepaired = None
    if model.can_change_strength and not is_unrepaired:
        unrepaired = _unrepaired(model).recommend(k=k)
    context = _context(model, model.groups_)
    found = audit.compare_recommendations(lists, unrepaired, k=k, adjacency=model.graph_, **context)
    before = found.after if is_unrepaired else found.before
    return FinalLists(lists, audit.ListsAudit(k, found.after, before, found.change), misses)


def _unrepaired(model: LinkModel) -> LinkModel:
    """Return the fitted model without any rule. A cap would hold even at strength 0."""
    return model.with_strength(0).set_params(max_shown=None)


def _context(model: LinkModel, groups: Groups) -> dict[str, Any]:
    """Return the arguments of the lists' audit that follow from the model's options."""
    settings = model.get_params()
    return {
        "sensitive_features": groups,
        "directed": bool(settings.get("directed")),
        "target": settings.get("cross_share"),
    }


def _lists_and_misses(model: LinkModel, k: int) -> tuple[Recommendations, tuple[str, ...]]:
    """Return all lists, and the rules that they miss as sentences in place of a warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MissedRulesWarning)
        lists = model.recommend(k=k)
    misses: list[str] = []
    for each in caught:
        if isinstance(each.message, MissedRulesWarning):
            misses += [miss.sentence for miss in each.message.misses]
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return lists, tuple(misses)
