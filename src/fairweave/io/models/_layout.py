"""What a file holds for each kind of model. Nothing else is written, and nothing else is built.

The names here are the file format, which docs/models.md describes. Saved files must keep opening:
if a class changes, translate here. A new field needs a `Nullable`, or a new format number.
"""

from typing import Any

import numpy as np

from fairweave._inputs.saved_groups import GroupsField
from fairweave._inputs.state import (
    OBJECT,
    Array,
    CsrArrays,
    CsrMatrix,
    Json,
    LabelList,
    NestedModel,
    Nullable,
    Record,
    SavedState,
)
from fairweave.io.models._bundle import Bundle as Bundle
from fairweave.links import (
    Distribution,
    ScoreRepair,
    Walks,
)

_HOPS, _SIGNALS, _BLOCK = 5, 10, 16  # Of a link predictor, as format 1 stores it.


def _is_sound_predictor(model: Any) -> bool:
    blocks, needs_ranks = model.blocks_, model.criterion == "separation"
    return (
        (blocks[0], blocks[-1]) == (0, model.profiles_.shape[2])
        and (blocks[:-1] < blocks[1:]).all()
        and not (blocks % _BLOCK).any()
        and len(model.coef_) == _HOPS * (len(blocks) - 1) + _SIGNALS
        and isinstance(model.repair_, ScoreRepair | None)
        and (hasattr(model, "ranks_") or not needs_ranks)
    )


def _distribution(knots: str) -> Record:
    column = Array("float64", knots)
    return Record(Distribution, scores=column, first=column, last=column)


KINDS = {
    "FairLinkPredictor": SavedState(
        {
            "groups": GroupsField(),
            "graph": CsrMatrix("nodes", "nodes"),
            "sides": Array("int32", "nodes", below="groups", lowest=-1),
            "profiles": Array("float32", "nodes", _HOPS, "width"),
            "blocks": Array("int64", "bounds"),
            "walks": Record(
                Walks,
                outer=CsrArrays("float32", "nodes", "nodes"),
                inner=CsrArrays("float32", "nodes", "nodes"),
                nodes=Array("float64", "nodes", 2),
            ),
            "coef": Array("float64", None),
            "intercept": Json(float),
            "held_out": Record(
                None,
                scores=Array("float64", "held_out"),
                pairs=Array("int64", "held_out", 2, below="nodes"),
                is_link=Array("bool", "held_out"),
            ),
            "ranks": Nullable(Array("float64", 2, "ranks")),
            "repair": Nullable(NestedModel()),
        },
        is_valid=_is_sound_predictor,
        unset_if_null=("ranks",),
        allows_node_ids=True,
    ),
    "ScoreRepair": SavedState(
        {
            **{name: _distribution(name) for name in ("pooled", "same", "cross")},
            "path": Array("float64", 3, "steps"),
        },
        allows_node_ids=True,
    ),
    "FairLabelPropagation": SavedState(
        {
            "classes": LabelList(np.array, "classes"),
            "label_distributions": Array("float64", "nodes", "classes"),
            "transduction": LabelList(np.array, "nodes"),
            "adjacency": CsrMatrix("nodes", "nodes"),
            "history": OBJECT,
        },
        allows_node_ids=True,
    ),
}
