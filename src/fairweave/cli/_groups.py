"""The options that say which group a row is in."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from fairweave.cli._help import under

if TYPE_CHECKING:
    from fairweave.io import Grouping

MAX_QUANTILES = 100

_groups = under("Groups (COL= is needed only with several --sensitive)")

KeepSensitive = Annotated[
    bool, Option("--keep-sensitive", help="Keep the sensitive columns in the CSV file.")
]


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    """Each field is an option of every command that learns or measures groups."""

    sensitive: Annotated[
        list[str], Option(metavar="COL", help="The group column. Repeat it for intersections.")
    ]
    bands: Annotated[
        list[str] | None,
        _groups("Cut numbers into bands that begin here, as in age=30,50.", metavar="COL=EDGE,..."),
    ] = None
    quantiles: Annotated[
        list[str] | None, _groups("Cut numbers into N bands of about equal size.", metavar="COL=N")
    ] = None
    unknown: Annotated[
        list[str] | None, _groups("A code for an unknown group, such as 0.", metavar="COL=CODE")
    ] = None

    def grouping(self) -> "Grouping":
        """Return these options as the readers take them."""
        from fairweave.io import Grouping

        cuts: list[tuple[str, Any]] = [(c, _edges(text)) for c, text in self._split("bands")]
        cuts += [(column, _count(text)) for column, text in self._split("quantiles")]
        if len({column.casefold() for column, _ in cuts}) < len(cuts):
            raise BadParameter("Give each column one --bands or one --quantiles.")
        unknown: dict[str, list[str]] = {}
        for column, code in self._split("unknown"):
            unknown.setdefault(column, []).append(code)
        return Grouping(dict(cuts), unknown)

    def _split(self, option: str) -> list[tuple[str, str]]:
        parts = [typed.rpartition("=") for typed in getattr(self, option) or ()]
        if len(self.sensitive) > 1 and not all(column for column, _, _ in parts):
            raise BadParameter(f"With several --sensitive, begin --{option} with COL=.")
        return [(column or self.sensitive[0], text) for column, _, text in parts]


def _edges(text: str) -> list[float]:
    try:
        edges = list(map(float, text.split(",")))
    except ValueError:
        edges = [math.nan]
    if not all(map(math.isfinite, edges)) or edges != sorted(set(edges)):
        raise BadParameter(f"--bands takes rising numbers, such as 30,50, not {text!r}.")
    return edges


def _count(text: str) -> int:
    if not (text.isdecimal() and 2 <= int(text) <= MAX_QUANTILES):
        raise BadParameter(f"--quantiles takes a number from 2 to {MAX_QUANTILES}, not {text!r}.")
    return int(text)
