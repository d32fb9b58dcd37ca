"""Running a link model beside its unrepaired self, so that the audits can compare them."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone

from fairweave import audit
from fairweave._inputs.adjacency import graph_with_groups, node_labels
from fairweave._inputs.alignment import align_nodes
from fairweave._inputs.options import Seed, generator
from fairweave.links import LinkModel, Recommendations, split_edges

CURVE_STRENGTHS = tuple(step / 10 for step in range(11))
MAX_UNREPAIRED_LISTS = 5000

_log = logging.getLogger("fairweave")


def evaluate_held_out(
    model: LinkModel,
    adjacency: Any,
    X: Any = None,
    *,
    sensitive_features: Any,
    time: Any = None,
    random_state: Seed = None,
) -> "audit.HeldOutAudit":
    """Train a copy of `model` without a tenth of the edges, and audit its scores on them.

    `time` and `random_state` are as for `split_edges`.
    """
    X, _ = align_nodes(node_labels(adjacency), X=X, sensitive_features=sensitive_features)
    _, groups = graph_with_groups(adjacency, sensitive_features)
    train, pairs, y_true = split_edges(
        adjacency, test_size=0.1, time=time, n_nodes=len(groups), random_state=random_state
    )
    _log.info("Holding out %s edges for a test", f"{len(pairs) // 2:,}")
    chosen = model.get_params()["strength"]

    def trained(strength: float | str) -> Any:
        return clone(model).set_params(strength=strength).fit(train, X, sensitive_features=groups)

    def scores_by_strength() -> Iterator[tuple[float | str, np.ndarray]]:
        unrepaired = trained(0)
        logits = unrepaired.decision_function(pairs)
        if model.can_change_strength:
            for strength in sorted({chosen, *CURVE_STRENGTHS}):
                yield strength, expit(unrepaired.with_strength(strength).repair(logits, pairs))
            return
        yield 0.0, expit(logits)
        if chosen != 0:
            yield chosen, expit(trained(chosen).decision_function(pairs))

    return audit.audit_held_out(
        scores_by_strength(),
        pairs,
        y_true=y_true,
        sensitive_features=groups,
        train=train,
        strength=chosen,
        split="random" if time is None else "time",
    )


def evaluate_lists(model: LinkModel, lists: Recommendations, *, k: int) -> "audit.ListsAudit":
    """Audit a fitted model's `lists` for all nodes, beside those that it gives at strength 0."""
    settings = model.get_params()
    unrepaired = None
    if model.can_change_strength and settings["strength"] == 0:
        unrepaired = lists
    elif model.can_change_strength:
        nodes = generator(0).permutation(len(model.groups_))[:MAX_UNREPAIRED_LISTS]
        unrepaired = model.with_strength(0).recommend(nodes, k=k)
    return audit.audit_lists(
        lists,
        unrepaired,
        k=k,
        sensitive_features=model.groups_,
        adjacency=model.graph_,
        target=settings.get("cross_share"),
    )
