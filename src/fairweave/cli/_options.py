"""Options that several commands share."""

import math
from typing import Annotated, Any, Literal

import typer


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


def _not_zero(jobs: int) -> int:
    if jobs == 0:
        raise typer.BadParameter("0 threads cannot work. Give 1 or more, or -1 for one per core.")
    return jobs


Neighbors = Annotated[
    Any,
    typer.Option(
        parser=number_or("auto", "auto", int, 1), metavar="K|auto", help="Neighbors of each row."
    ),
]
Alpha = Annotated[
    float,
    typer.Option(
        min=0, max=1, help="Least ratio of other-group to own-group neighbors. 0 is plain kNN."
    ),
]
Metric = Annotated[Literal["euclidean", "cosine"], typer.Option(help="Distance between rows.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same files.")]
Jobs = Annotated[int, typer.Option(callback=_not_zero, help="Threads to use; -1 is one per core.")]
Sensitive = Annotated[
    list[str], typer.Option(metavar="COL", help="The group column. Repeat it for intersections.")
]
Features = Annotated[
    list[str] | None, typer.Option(metavar="COL,...", help="Use only these columns.")
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="COL,...", help="Leave these columns out.")
]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark: '.' or ','.")]
Encoding = Annotated[str | None, typer.Option(help="The text's encoding, such as cp1252.")]
Criterion = Annotated[
    Literal["independence", "separation", "sufficiency"],
    typer.Option(help="What is to be alike for same-group and cross-group pairs."),
]
Strength = Annotated[
    float, typer.Option(min=0, max=1, help="How much of the gap to remove: 0 none, 1 all.")
]
