"""The errors and the warning that fairweave raises on purpose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Option(NamedTuple):
    """An option that a message names. Python shows ``n_clusters``, a command ``--clusters``.

    Attributes
    ----------
    name : str
        The parameter's name in Python.
    value : str, optional
        A value to show beside the name.
    """

    name: str
    value: str | None = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"


class Message(Exception):
    """One line for the user, made of text and of the options that it names."""

    def __init__(self, *parts: str | Option) -> None:
        self.parts = parts
        super().__init__(self.worded(str))

    def worded(self, spell_option: Callable[[Option], str]) -> str:
        """Return the line, with each option as `spell_option` writes it."""
        words = (spell_option(part) if isinstance(part, Option) else part for part in self.parts)
        return "".join(words)


class InputError(Message, ValueError):
    """The data or an option cannot be used. The message is one line that names the cause."""


class OptionError(InputError):
    """Options contradict each other, or one would have no effect."""


class MissingExtraError(InputError, ImportError):
    """A job needs a library that only one of fairweave's extras installs."""


class FairweaveWarning(Message, UserWarning):
    """The result is valid, but falls short of what was asked in the way the message says."""


@contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    """Turn a failed import into an error that says which `extra` to install for the `job`."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'In fairweave\'s folder, run: pip install ".[{extra}]"'
        raise MissingExtraError(f"{job} needs the extra {extra!r}. {advice}") from error
