"""The warnings of a run, as its report keeps them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from fairweave.errors import FairweaveWarning, Option

_spell_option: ContextVar[Callable[[Option], str]] = ContextVar("spell_option", default=str)


@contextmanager
def spelling_options(spell_option: Callable[[Option], str]) -> Iterator[None]:
    """Have reports write the options in their warnings this way, and not as Python names."""
    token = _spell_option.set(spell_option)
    try:
        yield
    finally:
        _spell_option.reset(token)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Yield a list that gains the text of each distinct `FairweaveWarning`.

    The caller's filters still decide whether a warning is shown, but never what a report holds.
    """
    texts: list[str] = []
    callers_filters = list(warnings.filters)
    callers_show = warnings.showwarning

    def record(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        if not isinstance(message, FairweaveWarning):
            callers_show(message, category, filename, lineno, *rest)
            return
        text = message.worded(_spell_option.get())
        if text in texts:
            return
        texts.append(text)
        with warnings.catch_warnings():
            warnings.filters = list(callers_filters)
            warnings.showwarning = callers_show
            warnings.warn_explicit(message, category, filename, lineno)

    with warnings.catch_warnings():
        warnings.simplefilter("always", FairweaveWarning)
        warnings.showwarning = record  # type: ignore[assignment]
        yield texts
