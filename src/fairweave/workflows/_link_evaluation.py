"""Running a link model beside its unrepaired self, so that the audits can compare them."""

import logging
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone

from fairweave import audit
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import Seed, generator
from fairweave.links import FairLinkPredictor, LinkModel, Recommendations, split_edges
from fairweave.links.lists import MissedRulesWarning

SCORE_STRENGTHS = tuple(step / 10 for step in range(11))
LIST_STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0)

# The nodes whose lists are tested.
FEWEST_TESTED = 10_000
MOST_TESTED = 100_000
TESTED_OF_EACH_GROUP = 1000

_Scores = Iterable[tuple[float | str, np.ndarray]]
_Lists = Mapping[Any, Recommendations]

_log = logging.getLogger("fairweave")


class FinalLists(NamedTuple):
    """The lists of all nodes, their audit, and a sentence for each rule that they miss."""

    lists: Recommendations
    findings: "audit.ListsAudit"
    misses: tuple[str, ...]


class _Trial(NamedTuple):
    """What a model learns from, the `pairs` that it scores, and the `nodes` that get lists."""

    train: sparse.csr_array
    X: Any
    groups: Groups
    pairs: np.ndarray
    nodes: np.ndarray
    k: int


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

    `time` and `random_state` are as for `split_edges`.
    """
    context = _context(model, groups)
    train, pairs, y_true = split_edges(
        graph, test_size=0.1, time=time, directed=context["directed"], random_state=random_state
    )
    _log.info("Holding out %s edges for a test", f"{len(pairs) // 2:,}")
    chosen = model.get_params()["strength"]
    nodes = _tested_nodes(groups, model.get_params().get("max_shown"), random_state)
    trial = _predictor_trial if isinstance(model, FairLinkPredictor) else _retraining_trial
    scores_by_strength, lists = trial(model, _Trial(train, X, groups, pairs, nodes, k))
    scores = audit.audit_held_out(
        scores_by_strength,
        pairs,
        y_true=y_true,
        groups=groups,
        train=train,
        strength=chosen,
        split="random" if time is None else "time",
        directed=context["directed"],
    )
    test = audit.audit_list_test(
        lists, strength=chosen, k=k, adjacency=train, held_out=pairs[y_true == 1], **context
    )
    return scores, replace(test, n_sampled=len(nodes) if len(nodes) < len(groups) else None)


def _tested_nodes(groups: Groups, max_shown: int | None, random_state: Seed) -> np.ndarray:
    """Return the nodes whose lists are tested: a random sample, large enough for each group.

    A cap that the user has set counts the lists of all nodes, so then all are tested.
    """
    n_nodes = len(groups)
    smallest = min(size for attribute in groups.attributes for size in attribute.sizes if size)
    size = int(np.clip(TESTED_OF_EACH_GROUP * n_nodes / smallest, FEWEST_TESTED, MOST_TESTED))
    if max_shown or size >= n_nodes:
        return np.arange(n_nodes)
    return np.sort(generator(random_state).choice(n_nodes, size, replace=False))


def _predictor_trial(model: Any, trial: _Trial) -> tuple[_Scores, _Lists]:
    """Train once and search once, for the scores and the lists at many strengths."""
    fitted = clone(model).set_params(k=None)
    fitted.fit(trial.train, trial.X, sensitive_features=trial.groups)
    logits = fitted.with_strength(0).decision_function(trial.pairs)
    scores = (
        (strength, expit(fitted.with_strength(strength).repair(logits, trial.pairs)))
        for strength in sorted({model.strength, *SCORE_STRENGTHS})
    )
    _log.info("Testing the lists")
    strengths = sorted({model.strength, *LIST_STRENGTHS})
    return scores, fitted.try_strengths(strengths, trial.nodes, k=trial.k)


def _retraining_trial(model: Any, trial: _Trial) -> tuple[_Scores, _Lists]:
    """Train at strength 0 and at the model's own, for the scores and the lists of both."""
    scores = {}
    lists = {}
    for strength in dict.fromkeys([0.0, model.strength]):
        fitted = clone(model).set_params(strength=strength)
        fitted.fit(trial.train, trial.X, sensitive_features=trial.groups)
        scores[strength] = fitted.predict_proba(trial.pairs)
        lists[strength] = fitted.recommend(trial.nodes, k=trial.k)
    return scores.items(), lists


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
