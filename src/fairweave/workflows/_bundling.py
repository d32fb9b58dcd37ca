"""What a command's model file holds beside the model."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path

import numpy as np

from fairweave._inputs.wording import fold, listed
from fairweave.cluster import FairSpectralClustering, assigning_by
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io._rows import Rows
from fairweave.io.models._layout import Bundle
from fairweave.io.models._saving import load
from fairweave.io.tables._types import kind_of
from fairweave.preprocessing import TableEncoder

_MODELS = {"cluster": "FairSpectralClustering", "repair": "ScoreRepair"}


def bundle_clustering(
    model: FairSpectralClustering, rows: Rows
) -> tuple[Bundle | None, tuple[str, ...]]:
    """Return what `read_new_rows` needs of a model fitted on `rows`, and notes on it.

    Ids and groups that served as features stay out: the bundled model places new rows by the
    other features. If there are no others, there is no bundle.
    """
    assert rows.groups is not None
    table, encoder, sources = rows.table, rows.encoder, rows.source_columns()
    private = [name for name in dict.fromkeys(sources) if _is_private(name, rows)]
    kept = [name for name in dict.fromkeys(sources) if name not in private]
    notes: tuple[str, ...] = ()
    if private and not kept:
        return None, (f"No model is saved: it would hold people's {listed(private)}.",)
    if private:
        encoder = TableEncoder(features=kept).fit(table.frame[kept])
        model = assigning_by(model, rows.X[:, np.isin(sources, kept)], rows.groups)
        notes = (f"The model holds no id or group, so it assigns without {listed(private)}.",)
    model = copy(model).set_params(n_jobs=-1)  # The file is the same whatever the threads were.
    extras = {
        "source": rows.source,
        "grouping": vars(rows.grouping),
        "file": rows.file_column,
        "kinds": {name: kind_of(table.frame[name], table.cells[name]) for name in kept},
        "unnamed_columns": None if table.has_header else table.frame.width,
    }
    return Bundle(model, encoder, rows.groups.columns, rows.id_column, extras=extras), notes


def _is_private(name: str, rows: Rows) -> bool:
    """Text that never repeats is an id, whether or not it was named as one."""
    column, sensitive = rows.table.frame[name], rows.groups.columns if rows.groups else ()
    recipe = next(each for each in rows.encoder.recipes_ if each["column"] == name)
    is_id = "categories" in recipe and column.drop_nulls().is_unique().all()
    return is_id or name in (*sensitive, rows.id_column)


def read_bundle(path: Place, command: str) -> Bundle:
    """Load a model file that `command`, "cluster" or "repair", could have written."""
    loaded = load(path)
    bundle = loaded if isinstance(loaded, Bundle) else Bundle(loaded)
    name, kind = Path(path).name, type(bundle.model).__name__
    if kind != _MODELS[command]:
        raise InputError(f"{name!r} holds a {kind}. Give a model from 'fairweave {command}'.")
    return bundle


def check_sensitive(bundle: Bundle, columns: Sequence[str]) -> None:
    """Refuse to apply a model to other groups than those it was learned for."""
    if bundle.sensitive and set(map(fold, bundle.sensitive)) != set(map(fold, columns)):
        raise InputError(
            f"The model was learned for the groups in {listed(bundle.sensitive)}, not "
            f"{listed(columns)}. Use those columns, under those names."
        )
