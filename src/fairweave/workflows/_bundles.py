"""Opening the model that an earlier run returned or saved."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairweave._inputs.wording import fold, listed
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


def check_same_columns(saved: Sequence[str], given: Sequence[str]) -> None:
    """Refuse to apply a model to other groups than those it was learned for."""
    if saved and set(map(fold, saved)) != set(map(fold, given)):
        raise InputError(
            f"The model was learned for the groups in {listed(saved)}, not "
            f"{listed(given)}. Use those columns, under those names."
        )


def origin_name(origin: Any) -> str | None:
    """Return what a report calls the saved model, or the other file, that a run learned from."""
    if origin is None:
        return None
    return Path(origin).name if is_path(origin) else "data in memory"
