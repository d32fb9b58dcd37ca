"""Estimators as methods of an experiment: finding, seeding and recording them."""

import hashlib
import inspect
import pkgutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
from sklearn.base import clone

from fairweave.errors import InputError


def as_estimator(name: str, given: Any) -> Any:
    """Return an estimator from itself, its class, a function that makes it, or "module:attr"."""
    try:
        found = pkgutil.resolve_name(given) if isinstance(given, str) else given
        if inspect.isclass(found) or not hasattr(found, "fit"):
            found = found()
        if not hasattr(found, "fit"):
            raise TypeError("it has no fit method")
        return clone(found)
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot use the method {name!r}: {str(error).rstrip('.')}. "
            "Give a scikit-learn estimator, or its import path as module:attr."
        ) from error


def seeded(estimator: Any, seed: int, **options: Any) -> Any:
    """Return an unfitted copy with the seed, and with those of `options` that it has."""
    options = options | {"random_state": seed}
    copy = clone(estimator)
    changes = {}
    for name in copy.get_params():
        option = name.rpartition("__")[2]  # In a pipeline, the step's name comes first.
        if option in options:
            changes[name] = options[option]
    return copy.set_params(**changes)


def describe(estimator: Any) -> dict[str, Any]:
    """Return an estimator's class and options, and a hash of the file that defines it."""
    kind = type(estimator)
    found = {"class": f"{kind.__module__}.{kind.__qualname__}"}
    with suppress(OSError, TypeError):  # A class from a notebook has no file.
        found["source"] = hashlib.sha256(Path(inspect.getfile(kind)).read_bytes()).hexdigest()
    options = estimator.get_params(deep=False)
    return found | {name: _recordable(value) for name, value in options.items()}


def _recordable(value: Any) -> Any:
    """Return an option as JSON data: itself if it is plain, and else a hash."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return [_recordable(each) for each in value]
    if hasattr(value, "get_params"):
        return describe(value)
    if inspect.isfunction(value):
        code = value.__code__
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        return joblib.hash((code.co_code, code.co_names, repr((code.co_consts, captured))))
    return joblib.hash(value)
