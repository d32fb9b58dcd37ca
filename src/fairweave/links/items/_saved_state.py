"""What a model file holds of a `FairRecommender`."""

from typing import Any

from scipy import sparse

from fairweave._inputs.state import (
    Array,
    Context,
    CsrArrays,
    Json,
    Nullable,
    Record,
    SavedState,
    require,
)
from fairweave.links.items._filters import N_SIGNALS, ItemFilters
from fairweave.links.items._interactions import Interactions
from fairweave.links.items._low_pass import RANKS
from fairweave.links.items._mix import Mix
from fairweave.links.items._model import ItemModel
from fairweave.links.lists import PREPARED_LISTS


class _ByItem:
    """A CSR array of float32 with a column for each item, and no negative entry."""

    def __init__(self, n_rows: str) -> None:
        self.n_rows = n_rows
        self.arrays = CsrArrays("float32", n_rows, "items")

    def write(self, value: sparse.csr_array, context: Context, path: str) -> Any:
        return self.arrays.write((value.indptr, value.indices, value.data), context, path)

    def read(self, stored: Any, context: Context, path: str) -> sparse.csr_array:
        indptr, indices, data = self.arrays.read(stored, context, path)
        require((data >= 0).all(), path)
        shape = (context.sizes[self.n_rows], context.sizes["items"])
        return sparse.csr_array((data, indices, indptr), shape)


def _restore(model: Any) -> None:
    model._deeper_lists = None


def _is_valid(model: Any) -> bool:
    interactions = model.interactions_
    degrees = model.model_.filters.degrees
    return (
        model.lists_.reranker.n_items_ == model.n_items_
        and interactions.matrix.has_canonical_format
        and (interactions.times is None or len(interactions.times) == interactions.matrix.nnz)
        and model.model_.chance_per_degree > 0
        and ((degrees >= 0) & (degrees <= interactions.matrix.shape[0])).all()
    )


_FOR_EACH_SIGNAL = Array("float32", N_SIGNALS)

SAVED_STATE = SavedState(
    {
        "lists": PREPARED_LISTS,
        "draw_chances": Array("float64", "items"),
        "interactions": Record(
            Interactions, matrix=_ByItem("nodes"), times=Nullable(Array("float64", None))
        ),
        "model": Record(
            ItemModel,
            filters=Record(
                ItemFilters,
                degrees=Array("int64", "items"),
                neighbors=_ByItem("items"),
                basis=Array("float32", "items", RANKS[-1]),
            ),
            mix=Record(
                Mix,
                low=_FOR_EACH_SIGNAL,
                high=_FOR_EACH_SIGNAL,
                mean=_FOR_EACH_SIGNAL,
                scale=_FOR_EACH_SIGNAL,
                weights=Array("float32", 1 + N_SIGNALS, 1 + N_SIGNALS),
            ),
            chance_per_degree=Json(float),
        ),
    },
    restore=_restore,
    is_valid=_is_valid,
    allows_node_ids=True,
)
