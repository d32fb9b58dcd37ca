"""Save fitted models, and load them without running anything that a file says."""

from pathlib import Path
from typing import Any

from fairweave._inputs.state import InvalidState
from fairweave.errors import InputError
from fairweave.io._output import FilePath, write_output
from fairweave.io.models._document import UnknownKind, from_document, to_document
from fairweave.io.models._envelope import damaged_error, pack, unpack

# What reading raises for a document with a part that is missing or of another type.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def model_bytes(model: Any) -> bytes:
    """Return the file that `save` would write.

    Parameters
    ----------
    model : fitted estimator, Pipeline or fairweave.io.Bundle

    Returns
    -------
    bytes
        The same model always gives the same bytes.

    Examples
    --------
    >>> from sklearn.preprocessing import StandardScaler
    >>> scaler = StandardScaler().fit([[1], [3]])
    >>> save(scaler, "scaler.fairweave")
    >>> model_bytes(scaler) == Path("scaler.fairweave").read_bytes()
    True
    """
    try:
        document, arrays = to_document(model)
        from_document(document, arrays)  # Never write what would not load.
    except InvalidState as error:
        raise InputError(f"Cannot save this model: {error}.") from error
    return pack(document, arrays)


def save(model: Any, path: FilePath) -> None:
    """Write a fitted model to a file, whole or not at all. See docs/models.md.

    A clustering is saved without its rows, their labels and their groups. A model of links holds
    its graph and each node's group, so guard its file as you guard the data.

    Parameters
    ----------
    model : fitted estimator, Pipeline or fairweave.io.Bundle
        One of fairweave's models or encoders. A Pipeline may hold a StandardScaler too.
    path : path-like

    Raises
    ------
    InputError
        If the model is not fitted or cannot be saved, or the file cannot be written.

    Examples
    --------
    >>> import polars as pl
    >>> from fairweave.preprocessing import TableEncoder
    >>> encoder = TableEncoder().fit(pl.DataFrame({"age": [31.5, 45.0, 58.5]}))
    >>> save(encoder, "encoder.fairweave")
    """
    write_output(path, model_bytes(model))


def load(path: FilePath) -> Any:
    """Read a model that `save` or a command wrote. No code from the file is run.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    fitted estimator, Pipeline or fairweave.io.Bundle
        Whichever was saved.

    Raises
    ------
    InputError
        If the file is no model, is damaged, or comes from a newer release.

    Examples
    --------
    >>> from sklearn.preprocessing import StandardScaler
    >>> save(StandardScaler().fit([[1], [3]]), "scaler.fairweave")
    >>> load("scaler.fairweave").transform([[4]]).tolist()
    [[2.0]]
    """
    path = Path(path)
    document, arrays = unpack(path)
    try:
        return from_document(document, arrays)
    except UnknownKind as error:
        raise InputError(f"Cannot load {str(path)!r}: {error}. Upgrade fairweave.") from error
    except InvalidState as error:
        raise damaged_error(path, str(error)) from error
    except _MALFORMED as error:
        raise damaged_error(path, "a part is missing or has the wrong form") from error
