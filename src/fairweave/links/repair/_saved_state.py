"""What a model file holds of a `ScoreRepair`."""

from typing import Any

from fairweave._inputs.state import (
    BOOLEAN,
    INTEGER,
    TEXT,
    Array,
    LabelList,
    ListOf,
    Nullable,
    Record,
    SavedState,
)
from fairweave.links.repair._distribution import Distribution
from fairweave.links.repair._item_levels import Quantiles
from fairweave.links.repair._items import ItemRepair, ItemStage
from fairweave.links.repair._stages import Stage

_PATH = Array("float64", 3, "steps")


def _distribution(n_knots: str | None = None) -> Record:
    column = Array("float64", n_knots)
    return Record(Distribution, scores=column, first=column, last=column)


def _is_valid(model: Any) -> bool:
    """Tell whether the model holds one whole kind of repair."""
    if model.attributes_ is None:
        parts = model.pooled_, model.same_, model.cross_, model.path_
        is_whole = all(part is not None for part in parts)
        return is_whole and model.stages_ is None and model.item_repair_ is None
    n_attributes = len(model.attributes_)
    if model.item_repair_ is not None:
        return model.stages_ is None and model.item_repair_.is_valid(n_attributes)
    return model.stages_ is not None and all(each.is_valid(n_attributes) for each in model.stages_)


_STAGE = Record(
    Stage,
    attribute=INTEGER,
    same=_distribution(),
    cross=_distribution(),
    pooled=_distribution(),
    path=_PATH,
)
_ITEM_REPAIR = Record(
    ItemRepair,
    has_item_groups=BOOLEAN,
    item_groups=LabelList(size="item_groups"),
    user_groups=ListOf(ListOf(TEXT, make=list)),
    quantiles=Record(Quantiles, scores=Array("float64", "item_groups", "points")),
    stages=ListOf(
        Record(ItemStage, attribute=INTEGER, maps=Array("float64", "item_groups", None, "points"))
    ),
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
        "item_repair": Nullable(_ITEM_REPAIR),
    },
    is_valid=_is_valid,
    allows_node_ids=True,
)
