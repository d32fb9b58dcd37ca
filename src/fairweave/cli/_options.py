"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fairweave.cli._help import under


def number_or(word: str, meaning: Any, kind: type, low: int) -> Any:
    """Return a parser for an option that takes a number from `low` up, or one word."""

    def parse(typed: Any) -> Any:
        if str(typed).strip().lower() == word:
            return meaning
        try:
            if low <= (value := kind(typed)) < math.inf:
                return value
        except ValueError:
            pass
        number = "a whole number" if kind is int else "a number"
        raise typer.BadParameter(f"{typed!r} is neither {word!r} nor {number} of at least {low}.")

    return parse


def share(help: str, **more: Any) -> Any:
    """Return an option that takes a number from 0 to 1."""
    return typer.Option(min=0, max=1, help=help, **more)


def column(help: str) -> Any:
    """Return an option that names a column."""
    return typer.Option(metavar="COL", help=help)


def _not_zero(jobs: int) -> int:
    if jobs == 0:
        raise typer.BadParameter("0 threads cannot work. Give 1 or more, or -1 for one per core.")
    return jobs


reading = under("Reading the files")

Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same files.")]
Jobs = Annotated[int, typer.Option(callback=_not_zero, help="Threads to use; -1 is one per core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the work out on this Dask cluster.")
]
Decimal = Annotated[str | None, reading("The decimal mark: '.' or ','.")]
Encoding = Annotated[str | None, reading("The text's encoding, such as cp1252.")]
SaveModel = Annotated[Path | None, typer.Option(metavar="FILE", help="Also save the model here.")]
Criterion = Annotated[
    Literal["independence", "separation", "sufficiency"],
    typer.Option(help="What is to be alike for same-group and cross-group pairs."),
]


def weight_column(typed: str | None) -> str | Literal[False] | None:
    """Return --weight, or another option that takes COL|none, as the workflows take it."""
    return False if typed is not None and typed.lower() == "none" else typed
