"""The options that say which group a row is in."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import BadParameter, Option

from fairweave.cli._columns import split_items
from fairweave.cli._help import under

_groups = under("Groups (COL= is needed only with several --sensitive)")

KeepSensitive = Annotated[
    bool, Option("--keep-sensitive", help="Keep the sensitive columns in the CSV file.")
]
RowWeight = Annotated[
    str | None, Option(metavar="COL", help="How much each row counts, as in a survey.")
]


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    """Each field is an option of every command that learns or measures groups."""

    sensitive: Annotated[
        list[str], Option(metavar="COL", help="The group column. Repeat it for several.")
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

    def keywords(self) -> dict[str, Any]:
        """Return these options as the workflows take them."""
        bands = self._split("bands")
        quantiles = self._split("quantiles")
        if len(dict(bands + quantiles)) < len(bands + quantiles):
            raise BadParameter("Give each column one --bands or one --quantiles.")
        unknown: dict[str, list[str]] = {}
        for column, code in self._split("unknown"):
            unknown.setdefault(column, []).append(code)
        return {
            "sensitive": self.sensitive,
            "bands": {column: _numbers(text) for column, text in bands},
            "quantiles": {column: int(n) if n.isdecimal() else n for column, n in quantiles},
            "unknown": unknown,
        }

    def _split(self, option: str) -> list[tuple[str, str]]:
        """Return the column and the value of each COL=VALUE that was typed for an option."""
        parts = [typed.rpartition("=") for typed in getattr(self, option) or ()]
        if len(self.sensitive) > 1 and not all(column for column, _, _ in parts):
            raise BadParameter(f"With several --sensitive, begin --{option} with COL=.")
        return [(column or self.sensitive[0], text) for column, _, text in parts]


@dataclass(frozen=True, kw_only=True)
class UncertainGroupOptions(GroupOptions):
    """The options of the commands that also take each row's probabilities of the groups."""

    sensitive: Annotated[
        list[str] | None, Option(metavar="COL", help="The group column. Repeat it for several.")
    ] = None  # type: ignore[assignment]
    probabilities: Annotated[
        list[str] | None,
        Option(metavar="COL,...", help="In place of --sensitive, each group's probability."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        """Return these options as the workflows take them."""
        if self.sensitive:
            keywords = super().keywords()
        elif given := [name for name in ("bands", "quantiles", "unknown") if getattr(self, name)]:
            raise BadParameter(f"--{given[0]} needs --sensitive.")
        else:
            keywords = {"sensitive": None}
        columns = [name for typed in self.probabilities or () for name in split_items(typed)]
        return keywords | {"probabilities": columns or None}


def _numbers(text: str) -> list[float] | str:
    """Return the numbers between commas. Other text stays, for the workflow to refuse."""
    try:
        return list(map(float, text.split(",")))
    except ValueError:
        return text
