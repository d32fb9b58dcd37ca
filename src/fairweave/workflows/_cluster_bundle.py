"""What a clustering's model file holds beside the model, and what it must not hold."""

from copy import copy

import numpy as np

from fairweave._inputs.wording import listed
from fairweave.cluster import FairClusterer
from fairweave.io.models import Bundle
from fairweave.io.points import TableSchema
from fairweave.io.tables import kind_of
from fairweave.workflows._drift import reference_extras
from fairweave.workflows._encoding import EncodedTable

TOO_FEW_PEOPLE = (
    "No model is saved: it may hold only means of several people, and there are too few people "
    "to tell the clusters apart that way."
)


def bundle_clustering(
    model: FairClusterer, encoded: EncodedTable
) -> tuple[Bundle | None, tuple[str, ...]]:
    """Return what `assign` needs of a model that was fitted on `encoded`, and notes on it.

    Ids and groups that served as features stay out: the bundled model places new rows by the
    other features. If there are no others, there is no bundle. A person with several rows
    counts once in the means that the model stores.
    """
    table = encoded.table
    encoder = encoded.encoder
    X = encoded.X
    sources = encoded.source_columns()
    private = [name for name in dict.fromkeys(sources) if _is_private(name, encoded)]
    kept = [name for name in dict.fromkeys(sources) if name not in private]
    notes: tuple[str, ...] = ()
    if private and not kept:
        return None, (f"No model is saved: it would hold people's {listed(private)}.",)
    if private:
        encoder = encoder.restricted_to(kept)
        X = X[:, np.isin(sources, kept)]
        model = model.assigning_by(X, encoded.groups, encoded.people)
        notes = (f"The model holds no id or group, so it assigns without {listed(private)}.",)
    elif encoded.people is not None:
        model = model.assigning_by(X, encoded.groups, encoded.people)
    if model.assigner_ is None or not model.assigner_.is_private:
        return None, (TOO_FEW_PEOPLE,)
    schema = TableSchema(
        source=encoded.source,
        grouping=encoded.grouping,
        file=encoded.all_rows.file_column,
        kinds={name: kind_of(table.frame[name], table.cells[name]) for name in kept},
        unnamed_columns=None if table.has_header else table.frame.width,
        rule_columns=encoded.rule_columns,
    )
    id_column = encoded.all_rows.id_column
    extras = schema.to_extras() | reference_extras(model, encoder, X, encoded)
    model = copy(model).set_params(n_jobs=-1)  # The file is the same whatever the threads were.
    sensitive = encoded.all_rows.group_columns
    return Bundle(model, encoder, sensitive, id_column, extras=extras), notes


def _is_private(name: str, encoded: EncodedTable) -> bool:
    """Tell whether a feature is a group or an id. Text that never repeats is an id too."""
    if name in (*encoded.groups.columns, encoded.all_rows.id_column):
        return True
    recipe = next(each for each in encoded.encoder.recipes_ if each["column"] == name)
    if recipe.get("personal"):
        return True
    return "categories" in recipe and encoded.table.frame[name].drop_nulls().is_unique().all()
