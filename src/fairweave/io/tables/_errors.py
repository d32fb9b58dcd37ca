"""Errors about tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from fairweave.errors import InputError, Option

NO_ROWS = "There are no rows of data. Check that this is the right file."


class NoRowsError(InputError):
    """A file is empty, or holds only a header."""


class CellError(InputError):
    """A cell cannot be used. The message reads "Data row 7", and then the problem.

    Attributes
    ----------
    row : int
        The cell's row, counted from 0. The message counts from 1.
    problem : tuple of str or Option
        The rest of the message, such as "has no id. Add it."
    file : str or None
        The name of the file in which `row` is counted, if the message is to give it.
    """

    def __init__(self, row: int, *problem: str | Option, file: str | None = None) -> None:
        self.row = row
        self.problem = problem
        self.file = file
        of_file = "" if file is None else f" of {file!r}"
        super().__init__(f"Data row {row + 1:,}{of_file} ", *problem)

    def shifted(self, offset: int, file: str | None = None) -> Self:
        """Return the same error for a chunk that starts `offset` rows into the table or `file`."""
        return type(self)(self.row + offset, *self.problem, file=file)

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker's error comes back pickled, and Exception would rebuild it from the text alone.
        return partial(type(self), file=self.file), (self.row, *self.problem)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Open the message of any `InputError` with the name of the file that could not be read."""
    try:
        yield
    except InputError as error:
        kind = NoRowsError if isinstance(error, NoRowsError) else InputError
        raise kind(f"Cannot read {name!r}. ", *error.parts) from error
