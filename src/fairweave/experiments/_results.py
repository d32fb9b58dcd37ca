"""Records gathered over seeds, and written as tables."""

import re
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import polars as pl

from fairweave.experiments._plan import Plan
from fairweave.experiments._runner import Record
from fairweave.report import printable

_FIGURE_FORMAT = ".3f"
_COST_FORMATS = {"seconds": ".2f", "peak MB": ".0f"}
_LATEX_ESCAPES = {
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
# An underscore is special unless it has a letter or digit on both sides.
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])")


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
        One for each data set, method and choice of settings. ``row.figures[name]`` has the
        `mean`, the standard deviation (`spread`), `n_seeds` and the `published` value.

    See Also
    --------
    run : Returns one, and has an example.
    """

    def __init__(self, plan: Plan, records: Sequence[Record]) -> None:
        self.title = plan.title
        self.notes = list(plan.notes)
        self.records = list(records)
        records_by_row: dict[tuple, list[Record]] = {}
        published_by_row: dict[tuple, dict[str, float]] = {}
        for case, record in zip(plan.cases, records, strict=True):
            key = (case.dataset, case.method, repr(case.settings))
            records_by_row.setdefault(key, []).append(record)
            published_by_row.setdefault(key, dict(case.published))
        self.rows = [
            _summarize(records_by_row[key], published_by_row[key]) for key in records_by_row
        ]

    def to_frame(self) -> pl.DataFrame:
        """Return a line for each figure of each row, and one for a row without figures."""
        setting_names = _all_keys(row.settings for row in self.rows)
        no_figures = [(None, Summary(mean=None, spread=None, n_seeds=0, published=None))]
        lines = []
        for row in self.rows:
            labels = {"dataset": row.dataset, "method": row.method}
            settings = {name: row.settings.get(name) for name in setting_names}
            for name, summary in row.figures.items() or no_figures:
                figure = {"figure": name, **summary._asdict(), "note": row.note or None}
                lines.append(labels | settings | figure)
        return pl.DataFrame(lines, infer_schema_length=None)

    def to_markdown(self) -> str:
        """Return a table for each data set."""
        lines = [f"# {_escape_markdown(self.title)}", "", _escape_markdown(self._legend())]
        for dataset, (header, *body) in self._tables(_escape_markdown):
            rule = ["---"] * len(header)
            lines += ["", f"## {dataset}", ""]
            lines += [f"| {' | '.join(cells)} |" for cells in (header, rule, *body)]
        return "\n".join(lines) + "\n"

    def to_latex(self) -> str:
        """Return a table for each data set. They need the booktabs package."""
        lines = [f"% {printable(self._legend())}"]
        for dataset, table in self._tables(_escape_latex):
            header, *body = (" & ".join(cells) + r" \\" for cells in table)
            alignments = "l" + "r" * (len(table[0]) - 1)
            lines += [
                r"\begin{table}",
                rf"\caption{{{_escape_latex(self.title)}: {dataset}}}",
                rf"\begin{{tabular}}{{{alignments}}}",
                r"\toprule",
                header,
                r"\midrule",
                *body,
                r"\bottomrule",
                r"\end{tabular}",
                r"\end{table}",
                "",
            ]
        return "\n".join(lines)

    def _legend(self) -> str:
        seeds = ", ".join(map(str, sorted({record["seed"] for record in self.records})))
        return " ".join([f"Mean ± standard deviation. Seeds: {seeds}.", *self.notes])

    def _tables(self, escape: Callable[[str], str]) -> list[tuple[str, list[list[str]]]]:
        """Return each data set's name and its lines of cells, header first, all escaped."""
        tables = []
        for dataset in dict.fromkeys(row.dataset for row in self.rows):
            columns = _columns([row for row in self.rows if row.dataset == dataset])
            cells = [list(map(escape, line)) for line in zip(*columns, strict=True)]
            tables.append((escape(dataset), cells))
        return tables


def _summarize(records: Sequence[Record], published: dict[str, float]) -> Row:
    """Return the row for records that differ only in their seed."""
    measured = [record["figures"] for record in records]
    figures = {}
    for name in _all_keys([*measured, published]):
        values = [of_seed[name] for of_seed in measured if of_seed.get(name) is not None]
        figures[name] = Summary(
            mean=fmean(values) if values else None,
            spread=stdev(values) if len(values) > 1 else None,
            n_seeds=len(values),
            published=published.get(name),
        )
    notes = list(dict.fromkeys(record["note"] for record in records if record["note"]))
    if any(0 < summary.n_seeds < len(records) for summary in figures.values()):
        notes.append("Some seeds lack a figure.")
    first = records[0]
    return Row(first["dataset"], first["method"], first["settings"], figures, " ".join(notes))


def _all_keys(mappings: Iterable[dict[str, Any]]) -> list[str]:
    """Return each key once, in the order of first appearance."""
    return list(dict.fromkeys(key for mapping in mappings for key in mapping))


def _columns(rows: Sequence[Row]) -> list[list[str]]:
    """Return the columns of one table, each with its header first. Time and memory come last."""
    columns = [["method", *(row.method for row in rows)]]
    for name in _all_keys(row.settings for row in rows):
        columns.append([name, *(str(row.settings.get(name, "")) for row in rows)])
    figure_names = _all_keys(row.figures for row in rows)
    for name in sorted(figure_names, key=lambda name: name in _COST_FORMATS):
        summaries = [row.figures.get(name) for row in rows]
        number_format = _COST_FORMATS.get(name, _FIGURE_FORMAT)
        columns.append([name, *(_measured_cell(summary, number_format) for summary in summaries)])
        published = [_published_cell(summary) for summary in summaries]
        if any(published):
            columns.append(["published", *published])
    if any(row.note for row in rows):
        columns.append(["note", *(row.note for row in rows)])
    return columns


def _measured_cell(summary: Summary | None, number_format: str) -> str:
    if summary is None:
        return ""
    if summary.mean is None:
        return "undefined"
    if summary.spread is None:
        return f"{summary.mean:{number_format}}"
    return f"{summary.mean:{number_format}} ± {summary.spread:{number_format}}"


def _published_cell(summary: Summary | None) -> str:
    if summary is None or summary.published is None:
        return ""
    return f"{summary.published:g}"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", printable(text))


def _escape_latex(text: str) -> str:
    return printable(text).translate(str.maketrans(_LATEX_ESCAPES))
