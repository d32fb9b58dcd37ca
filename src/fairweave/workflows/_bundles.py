"""Opening the model that an earlier run returned or saved."""

from typing import Any

from fairweave.errors import InputError
from fairweave.io.models import Bundle, load
from fairweave.io.points import Steps
from fairweave.io.tables import table_name
from fairweave.workflows._files import is_path


def open_bundle(model: Any, expected: type, command: str) -> Bundle:
    """Return a path, a `Bundle` or a fitted model as a bundle of the kind that `command` saves."""
    loaded = load(model) if is_path(model) else model
    bundle = loaded if isinstance(loaded, Bundle) else Bundle(loaded)
    last_step = Steps.of(bundle).model
    if not isinstance(last_step, expected):
        holder = f"{table_name(model)!r} holds" if is_path(model) else "The model is"
        kind = type(last_step).__name__
        raise InputError(f"{holder} a {kind}. Give a model from 'fairweave {command}'.")
    return bundle
