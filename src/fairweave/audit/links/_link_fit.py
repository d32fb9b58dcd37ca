"""The audit of a link model: on held-out edges beside its unrepaired self, and of its lists."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fairweave.audit._findings import Findings
from fairweave.audit.links._links import LinkAudit, audit_links
from fairweave.audit.links._recommendations import RecommendationAudit, audit_recommendations
from fairweave.links import Recommendations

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

    @property
    def after(self) -> RecommendationAudit:
        """`fair`, under the name that a `ListComparison` has for it."""
        return self.fair

    @property
    def before(self) -> RecommendationAudit | None:
        """`unrepaired`, under the name that a `ListComparison` has for it."""
        return self.unrepaired


def audit_held_out(
    scores_by_strength: Iterable[tuple[float | str, np.ndarray]],
    pairs: np.ndarray,
    *,
    y_true: np.ndarray,
    sensitive_features: Any,
    train: sparse.csr_array,
    strength: float | str,
    split: str,
) -> HeldOutAudit:
    """Audit a model's scores on the test pairs of `split_edges`.

    Parameters
    ----------
    scores_by_strength : iterable of (float or "auto", ndarray of shape (n_pairs,))
        Each strength of the curve with its scores, among them 0 and `strength`.
    pairs, y_true, train
        As `split_edges` returned them.
    sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_attributes)
    strength : float or "auto"
        The model's own.
    split : {"random", "time"}

    Returns
    -------
    HeldOutAudit
    """
    n_test_edges = len(pairs) // 2
    which = "random" if split == "random" else "latest"
    audit = partial(
        audit_links,
        pairs=pairs,
        sensitive_features=sensitive_features,
        y_true=y_true,
        population=f"{n_test_edges:,} {which} edges, held out, and as many random non-edges",
    )
    audits = {}
    for each_strength, scores in scores_by_strength:
        if each_strength in (0, strength):
            audits[each_strength] = audit(scores, adjacency=train)
        else:  # Only a point of the curve.
            audits[each_strength] = audit(scores, intervals=False)
    curve = tuple(
        CurvePoint(each_strength, *(getattr(found, name).value for name in CURVE_MEASURES))
        for each_strength, found in audits.items()
    )
    return HeldOutAudit(
        split=split,
        n_train_edges=train.nnz // 2,
        n_test_edges=n_test_edges,
        strength=strength,
        fair=audits[strength],
        unrepaired=audits[0],
        curve=curve,
    )


def audit_lists(
    lists: Recommendations, unrepaired: Recommendations | None, *, k: int, **context: Any
) -> ListsAudit:
    """Audit a model's top-k lists and its unrepaired ones, by `audit_recommendations`."""

    def audit(each: Recommendations) -> RecommendationAudit:
        return audit_recommendations(each.pairs, each.ranks, **context)

    return ListsAudit(k, audit(lists), None if unrepaired is None else audit(unrepaired))
