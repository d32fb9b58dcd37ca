"""The audit of a link model: on held-out edges beside its unrepaired self, and of its lists."""

import logging
from dataclasses import dataclass
from functools import partial
from typing import Any

from scipy.special import expit
from sklearn.base import clone

from fairweave._inputs.adjacency import graph_with_groups
from fairweave._inputs.options import Seed, generator
from fairweave.audit._findings import Findings
from fairweave.audit.links._links import LinkAudit, audit_links
from fairweave.audit.links._recommendations import RecommendationAudit, audit_recommendations
from fairweave.links import FairLinkPredictor, LinkModel, Recommendations, split_edges

STRENGTHS = tuple(step / 10 for step in range(11))
MOST_COMPARED = 5000
CURVE_MEASURES = ("auc", "ap", "dp", "ks", "fnr", "tnr", "sufficiency")


@dataclass(frozen=True)
class CurvePoint(Findings):
    """The accuracy and the gaps of `LinkAudit` at one strength."""

    strength: float | str
    auc: float | None
    ap: float | None
    dp: float | None
    ks: float | None
    fnr: float | None
    tnr: float | None
    sufficiency: float | None


@dataclass(frozen=True)
class HeldOutAudit(Findings):
    """A model's scores on edges that it has not seen, and on as many random non-edges.

    Attributes
    ----------
    split : {"random", "time"}
    n_train_edges, n_test_edges : int
    fair, unrepaired : LinkAudit
        At the model's own `strength`, which for FairAdj may be "auto", and at 0.
    curve : tuple of CurvePoint
        Those two and, if the model can change its strength without training, each tenth.
    """

    split: str
    n_train_edges: int
    n_test_edges: int
    strength: float | str
    fair: LinkAudit
    unrepaired: LinkAudit
    curve: tuple[CurvePoint, ...]


@dataclass(frozen=True)
class ListsAudit(Findings):
    """A model's top-k lists and, unless that takes another training, those at strength 0.

    `unrepaired` covers the lists of at most 5,000 random nodes; its `n_sources` counts them.
    """

    k: int
    fair: RecommendationAudit
    unrepaired: RecommendationAudit | None


def audit_held_out(
    model: LinkModel,
    adjacency: Any,
    X: Any = None,
    *,
    sensitive_features: Any,
    time: Any = None,
    test_size: float = 0.1,
    random_state: Seed = None,
) -> HeldOutAudit:
    """Train a copy of a model without some edges, and audit its scores on them.

    Parameters
    ----------
    model : FairLinkPredictor or FairAdj
        Only its options are used.
    adjacency, X, sensitive_features
        As for the model's `fit`.
    time, test_size, random_state
        As for `split_edges`.
    """
    log = logging.getLogger("fairweave")
    groups = graph_with_groups(adjacency, sensitive_features)[1]
    train, pairs, y_true = split_edges(
        adjacency, test_size=test_size, time=time, n_nodes=len(groups), random_state=random_state
    )
    n_test, chosen = len(pairs) // 2, model.get_params()["strength"]
    log.info("Holding out %s edges for a test", f"{n_test:,}")

    def trained(strength: float | str) -> Any:
        return clone(model).set_params(strength=strength).fit(train, X, sensitive_features=groups)

    is_cheap = isinstance(model, FairLinkPredictor)
    unrepaired = trained(0)
    logits = unrepaired.decision_function(pairs)

    def logits_at(strength: float | str) -> Any:
        if is_cheap:
            return unrepaired.with_strength(strength).repair(logits, pairs)
        return logits if strength == 0 else trained(strength).decision_function(pairs)

    which = "random" if time is None else "latest"
    audit = partial(
        audit_links,
        pairs=pairs,
        sensitive_features=groups,
        y_true=y_true,
        population=f"{n_test:,} {which} edges, held out, and as many random non-edges",
    )
    audits = {}
    for strength in sorted({chosen, *STRENGTHS}) if is_cheap else dict.fromkeys([0.0, chosen]):
        detail = {"adjacency": train} if strength in (0, chosen) else {"intervals": False}
        audits[strength] = audit(expit(logits_at(strength)), **detail)
    curve = tuple(
        CurvePoint(strength, *(getattr(found, name).value for name in CURVE_MEASURES))
        for strength, found in audits.items()
    )
    split = "random" if time is None else "time"
    return HeldOutAudit(split, train.nnz // 2, n_test, chosen, audits[chosen], audits[0], curve)


def audit_lists(model: LinkModel, lists: Recommendations, *, k: int) -> ListsAudit:
    """Audit the `lists` that a fitted model gave for all nodes by ``recommend(k=k)``."""
    audit = partial(
        audit_recommendations,
        sensitive_features=model.groups_,
        adjacency=model.graph_,
        target=model.get_params().get("cross_share"),
    )
    unrepaired = None
    if isinstance(model, FairLinkPredictor):
        sample = generator(0).permutation(len(model.groups_))[:MOST_COMPARED]
        plain = model.with_strength(0).recommend(sample, k=k) if model.strength else lists
        unrepaired = audit(plain.pairs, plain.ranks)
    return ListsAudit(k, audit(lists.pairs, lists.ranks), unrepaired)
