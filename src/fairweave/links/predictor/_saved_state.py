"""What a model file holds of a `FairLinkPredictor`."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairweave._compute.simd import LANES
from fairweave._inputs.pairs import COMPARED_TYPES, NO_GROUP, PairTyping
from fairweave._inputs.saved_groups import GroupsField
from fairweave._inputs.state import (
    Array,
    CsrArrays,
    CsrMatrix,
    Json,
    NestedModel,
    Nullable,
    Record,
    SavedState,
)
from fairweave.links.lists import PREPARED_LISTS, PreparedLists
from fairweave.links.predictor._lists import ListStore
from fairweave.links.predictor._profiles import N_HOPS
from fairweave.links.predictor._training import HeldOut
from fairweave.links.predictor._undirected import UndirectedEvidence
from fairweave.links.repair import ScoreRepair
from fairweave.links.search import Steps, Walks


def _walks(outer: tuple, inner: tuple, nodes: np.ndarray) -> Walks:
    return Walks(Steps(*outer), Steps(*inner), nodes)


def _restore(
    model: Any,
    *,
    sides: np.ndarray,
    profiles: np.ndarray,
    blocks: np.ndarray,
    walks: Walks,
    ranks: np.ndarray | None,
    probabilities: np.ndarray | None,
    is_exempt: np.ndarray | None,
    n_repaired_attributes: int | None,
    lists: PreparedLists | None,
) -> None:
    model.groups_ = replace(model.groups_, probabilities=probabilities)
    model.typing_ = PairTyping(sides, sides)
    if is_exempt is None:  # The first release saved it: its lists and its repair stay as they were.
        model.set_params(k=None, per_list=True, max_shown=False)
        model.is_exempt_ = sides == NO_GROUP
    else:
        model.is_exempt_ = is_exempt
    model.repair_typings_ = (model.typing_,)
    if n_repaired_attributes not in (None, 1):
        model.repair_typings_ = PairTyping.by_attribute(model.groups_, model.is_exempt_)
    model._store = ListStore.holding(lists)
    model.evidence_ = UndirectedEvidence(profiles, blocks, walks)
    model.recall_by_rank_ = ranks


def _is_valid(model: Any) -> bool:
    bounds = model.evidence_.block_bounds
    return (
        (bounds[0], bounds[-1]) == (0, model.evidence_.profiles.shape[2])
        and (bounds[:-1] < bounds[1:]).all()
        and not (bounds % LANES).any()
        and len(model.coef_) == model.evidence_.n_inputs
        and isinstance(model.repair_, ScoreRepair | None)
        and (
            model.repair_ is None
            or len(model.repair_.attributes_ or [None]) == len(model.repair_typings_)
        )
        and all(lists.reranker.n_items_ is None for lists in model._store.prepared.values())
        and (model.recall_by_rank_ is not None or model.criterion != "separation")
    )


SAVED_STATE = SavedState(
    {
        "groups": GroupsField(),
        "graph": CsrMatrix("nodes", "nodes"),
        "sides": Array("int32", "nodes", below="groups", lowest=NO_GROUP),
        "profiles": Array("float32", "nodes", N_HOPS, "width"),
        "blocks": Array("int64", "bounds"),
        "walks": Record(
            _walks,
            outer=CsrArrays("float32", "nodes", "nodes"),
            inner=CsrArrays("float32", "nodes", "nodes"),
            nodes=Array("float64", "nodes", 2),
        ),
        "coef": Array("float64", None),
        "intercept": Json(float),
        "held_out": Record(
            HeldOut,
            scores=Array("float64", "held_out"),
            pairs=Array("int64", "held_out", 2, below="nodes"),
            is_link=Array("bool", "held_out"),
        ),
        "ranks": Nullable(Array("float64", len(COMPARED_TYPES), "ranks")),
        "repair": Nullable(NestedModel()),
        "probabilities": Nullable(Array("float64", "nodes", "groups")),
        "is_exempt": Nullable(Array("bool", "nodes")),
        "n_repaired_attributes": Nullable(Json(int)),
        "lists": Nullable(PREPARED_LISTS),
    },
    held_at={
        "sides": "typing_.source_groups",
        "profiles": "evidence_.profiles",
        "blocks": "evidence_.block_bounds",
        "walks": "evidence_.walks",
        "ranks": "recall_by_rank_",
        "probabilities": "groups_.probabilities",
        "is_exempt": "is_exempt_",
        "n_repaired_attributes": "_n_repaired_attributes",
        "lists": "lists_",
    },
    restore=_restore,
    is_valid=_is_valid,
    allows_node_ids=True,
)
