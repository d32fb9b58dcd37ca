"""The audit of a link model: on held-out edges beside its unrepaired self, and of its lists."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import as_adjacency
from fairweave._inputs.groups import Groups
from fairweave._inputs.scored_pairs import ScoredParts
from fairweave.audit._findings import Findings
from fairweave.audit.links._links import LinkAudit, audit_link_parts
from fairweave.audit.links._list_comparison import ListChange, ListComparison
from fairweave.audit.links._recommendations import RecommendationAudit

CURVE_MEASURES = ("auc", "ap", "dp", "ks", "fnr", "tnr", "sufficiency")


@dataclass(frozen=True)
class CurvePoint(Findings):
    """The accuracy and the gaps of `LinkAudit` at one strength: the largest of any attribute."""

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

    `change` is None if there are no others to compare with.
    """

    k: int
    fair: RecommendationAudit
    unrepaired: RecommendationAudit | None
    change: ListChange | None

    @property
    def comparison(self) -> ListComparison:
        """The same findings, in the form that the audits of all lists share."""
        return ListComparison(self.fair, self.unrepaired if self.change else None, self.change)


def audit_held_out(
    scores_by_strength: Iterable[tuple[float | str, np.ndarray]],
    pairs: np.ndarray,
    *,
    y_true: np.ndarray,
    groups: Groups,
    train: sparse.csr_array,
    strength: float | str,
    split: str,
    directed: bool = False,
) -> HeldOutAudit:
    """Audit a model's scores on the test pairs of `split_edges`.

    Parameters
    ----------
    scores_by_strength : iterable of (float or "auto", ndarray of shape (n_pairs,))
        Each strength of the curve with its scores, among them 0 and `strength`.
    pairs, y_true, train
        As `split_edges` returned them.
    groups : Groups
    strength : float or "auto"
        The model's own.
    split : {"random", "time"}
    directed : bool, default=False

    Returns
    -------
    HeldOutAudit
    """
    n_test_edges = len(pairs) // 2
    which = "random" if split == "random" else "latest"
    audit = partial(
        audit_link_parts,
        groups=groups,
        directed=directed,
        population=f"{n_test_edges:,} {which} edges, held out, and as many random non-edges",
    )
    undirected = as_adjacency(train)
    audits = {}
    for each_strength, scores in scores_by_strength:
        scored = ScoredParts.of(scores, pairs, y_true == 1)
        if each_strength in (0, strength):
            audits[each_strength] = audit(scored, adjacency=undirected)
        else:  # Only a point of the curve.
            audits[each_strength] = audit(scored, confidence=None)
    curve = tuple(
        CurvePoint(each_strength, *(found.largest(name).value for name in CURVE_MEASURES))
        for each_strength, found in audits.items()
    )
    return HeldOutAudit(
        split=split,
        n_train_edges=train.nnz if directed else train.nnz // 2,
        n_test_edges=n_test_edges,
        strength=strength,
        fair=audits[strength],
        unrepaired=audits[0],
        curve=curve,
    )
