"""What a clusterer saves, and when it refuses to."""

from fairweave._inputs.state import (
    FEATURE_FIELDS,
    INTEGER,
    OBJECT,
    Field,
    Json,
    NestedModel,
    Nullable,
    SavedState,
)
from fairweave.cluster._base import FairClusterer


def clusterer_state(assigner: Field, **own_fields: Field) -> SavedState:
    """Declare what a clusterer saves: all that `predict` needs, and no row, label or id."""
    fields = {
        **FEATURE_FIELDS,
        "n_clusters": Json(int, size="clusters"),
        "assigner": assigner,
        "predict_balance": OBJECT,
        "n_rows": Nullable(INTEGER),
        "encoder": Nullable(NestedModel()),
        **own_fields,
    }
    return SavedState(fields, is_valid=lambda model: model.assigner_.is_valid(), refusal=_refusal)


def _refusal(model: FairClusterer) -> str | None:
    if model.assigner_ is None:
        return "a clustering of a network cannot place new rows. Keep its labels_ instead"
    if not model.assigner_.is_private:
        return "some clusters have so few people that the file would give their values away"
    return None
