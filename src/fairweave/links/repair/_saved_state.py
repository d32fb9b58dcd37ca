"""What a model file holds of a `ScoreRepair`."""

from typing import Any

from fairweave._inputs.state import (
    BOOLEAN,
    INTEGER,
    TEXT,
    Array,
    ListOf,
    Nullable,
    Record,
    SavedState,
)
from fairweave.links.repair._distribution import Distribution
from fairweave.links.repair._stages import Stage

_PATH = Array("float64", 3, "steps")


def _distribution(n_knots: str | None = None) -> Record:
    column = Array("float64", n_knots)
    return Record(Distribution, scores=column, first=column, last=column)


def _is_valid(model: Any) -> bool:
    """Tell whether the model holds one whole kind of repair."""
    if model.attributes_ is None:
        parts = model.pooled_, model.same_, model.cross_, model.path_
        return model.stages_ is None and all(part is not None for part in parts)
    n_attributes = len(model.attributes_)
    return model.stages_ is not None and all(each.is_valid(n_attributes) for each in model.stages_)


_STAGE = Record(
    Stage,
    attribute=INTEGER,
    same=_distribution(),
    cross=_distribution(),
    pooled=_distribution(),
    path=_PATH,
)

SAVED_STATE = SavedState(
    {
        "pooled": Nullable(_distribution("pooled")),
        "same": Nullable(_distribution("same")),
        "cross": Nullable(_distribution("cross")),
        "path": Nullable(_PATH),
        "merges_spellings": Nullable(BOOLEAN),
        "attributes": Nullable(ListOf(Nullable(TEXT), "attributes")),
        "stages": Nullable(ListOf(_STAGE)),
    },
    is_valid=_is_valid,
    allows_node_ids=True,
)
