"""Records gathered over seeds, and written as tables."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import polars as pl

from fairweave.experiments._plan import Plan
from fairweave.experiments._runner import Record
from fairweave.report import printable

_FORMATS = {"seconds": ".2f", "peak MB": ".0f"}
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[*"},  # After a line break these would be its options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


class Summary(NamedTuple):
    """A figure's mean and standard deviation over the seeds in which it is defined."""

    mean: float | None
    spread: float | None
    n_seeds: int
    published: float | None


class Row(NamedTuple):
    """One method on one data set, with one choice of settings."""

    dataset: str
    method: str
    settings: dict[str, Any]
    figures: dict[str, Summary]
    note: str


class Results:
    """An experiment's results.

    Attributes
    ----------
    title : str
    notes : list of str
    records : list of dict
        One for each seed of each row, with its settings, data hash, versions and figures.
    rows : list of Row
    """

    def __init__(self, plan: Plan, records: Sequence[Record]) -> None:
        self.title, self.notes, self.records = plan.title, list(plan.notes), list(records)
        alike: dict[tuple, list[int]] = {}
        for at, case in enumerate(plan.cases):
            alike.setdefault((case.dataset, case.method, repr(case.settings)), []).append(at)
        self.rows = [
            _row([records[at] for at in places], dict(plan.cases[places[0]].published))
            for places in alike.values()
        ]

    def to_frame(self) -> pl.DataFrame:
        """Return a line for each figure of each row, and one for a row without figures."""
        lines = [
            {"dataset": row.dataset, "method": row.method}
            | {name: row.settings.get(name) for name in _names(self.rows, "settings")}
            | {"figure": name, **summary._asdict(), "note": row.note or None}
            for row in self.rows
            for name, summary in row.figures.items() or [(None, Summary(None, None, 0, None))]
        ]
        return pl.DataFrame(lines, infer_schema_length=None)

    def to_markdown(self) -> str:
        """Return a table for each data set."""
        lines = [f"# {_markdown(self.title)}", "", _markdown(self._legend())]
        for dataset, (head, *body) in self._tables(_markdown):
            lines += ["", f"## {dataset}", ""]
            lines += [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body)]
        return "\n".join(lines) + "\n"

    def to_latex(self) -> str:
        """Return a table for each data set. They need the booktabs package."""
        lines = [f"% {printable(self._legend())}"]
        for dataset, table in self._tables(_latex):
            head, *body = (" & ".join(cells) + r" \\" for cells in table)
            lines += [r"\begin{table}", rf"\caption{{{_latex(self.title)}: {dataset}}}"]
            lines += [rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}", r"\toprule", head]
            lines += [r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
        return "\n".join(lines)

    def _legend(self) -> str:
        seeds = ", ".join(map(str, sorted({record["seed"] for record in self.records})))
        return " ".join([f"Mean ± standard deviation. Seeds: {seeds}.", *self.notes])

    def _tables(self, escape: Callable[[str], str]) -> list[tuple[str, list[list[str]]]]:
        tables = []
        for dataset in dict.fromkeys(row.dataset for row in self.rows):
            columns = _columns([row for row in self.rows if row.dataset == dataset])
            cells = [list(map(escape, line)) for line in zip(*columns, strict=True)]
            tables.append((escape(dataset), cells))
        return tables


def _row(records: Sequence[Record], published: dict[str, float]) -> Row:
    figures = {}
    for name in dict.fromkeys([*(n for each in records for n in each["figures"]), *published]):
        values = [value for each in records if (value := each["figures"].get(name)) is not None]
        mean, spread = fmean(values) if values else None, stdev(values) if values[1:] else None
        figures[name] = Summary(mean, spread, len(values), published.get(name))
    notes = list(dict.fromkeys(filter(None, (each["note"] for each in records))))
    if any(0 < each.n_seeds < len(records) for each in figures.values()):
        notes.append("Some seeds lack a figure.")
    first = records[0]
    return Row(first["dataset"], first["method"], first["settings"], figures, " ".join(notes))


def _names(rows: Sequence[Row], part: str) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in getattr(row, part)))


def _columns(rows: Sequence[Row]) -> list[list[str]]:
    columns = [["method", *(row.method for row in rows)]]
    for name in _names(rows, "settings"):
        columns.append([name, *(str(row.settings.get(name, "")) for row in rows)])
    for name in sorted(_names(rows, "figures"), key=_FORMATS.__contains__):
        found = [row.figures.get(name) for row in rows]
        columns.append([name, *(_cell(each, _FORMATS.get(name, ".3f")) for each in found)])
        published = ["" if not s or s.published is None else f"{s.published:g}" for s in found]
        if any(published):
            columns.append(["published", *published])
    if any(row.note for row in rows):
        columns.append(["note", *(row.note for row in rows)])
    return columns


def _cell(summary: Summary | None, form: str) -> str:
    if summary is None or summary.mean is None:
        return "" if summary is None else "undefined"
    values = (summary.mean, summary.spread)
    return " ± ".join(format(value, form) for value in values if value is not None)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return printable(text).translate(str.maketrans(_LATEX))
