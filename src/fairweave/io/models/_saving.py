"""Save fitted models, and load them without running anything that a file says."""

from pathlib import Path
from typing import Any

from fairweave._inputs.state import InvalidState
from fairweave.errors import InputError
from fairweave.io._output import Place, write_output
from fairweave.io.models._document import UnknownKind, from_document, to_document
from fairweave.io.models._envelope import damaged, pack, unpack

_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def model_bytes(model: Any) -> bytes:
    """Return the file that `save` would write. The same model gives the same bytes."""
    try:
        document, arrays = to_document(model)
        from_document(document, arrays)  # Never write what would not load.
    except InvalidState as error:
        raise InputError(f"Cannot save this model: {error}.") from error
    return pack(document, arrays)


def save(model: Any, path: Place) -> None:
    """Write a fitted model to a file, whole or not at all. See docs/models.md.

    A clustering is saved without its rows, their labels and their groups. A model of links holds
    its graph and each node's group, so guard its file as you guard the data.

    Parameters
    ----------
    model : fitted estimator, Pipeline or fairweave.io.Bundle
        One of fairweave's models or encoders. A Pipeline may hold a StandardScaler too.
    path : path-like
    """
    write_output(path, model_bytes(model))


def load(path: Place) -> Any:
    """Return the model, Pipeline or `fairweave.io.Bundle` that was saved at `path`.

    Raises
    ------
    InputError
        If the file is no model, is damaged, or comes from a newer release.
    """
    path = Path(path)
    document, arrays = unpack(path)
    try:
        return from_document(document, arrays)
    except UnknownKind as error:
        raise InputError(f"Cannot load {str(path)!r}: {error}. Upgrade fairweave.") from error
    except InvalidState as error:
        raise damaged(path, str(error)) from error
    except _MISSHAPEN as error:
        raise damaged(path, "a part is missing or has the wrong form") from error
