"""What every workflow returns."""

from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console

from fairweave import report
from fairweave._display import Plottable
from fairweave._inputs.options import plain_option

if TYPE_CHECKING:
    import polars as pl

TEXT_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Plottable):
    """A workflow's report. It prints as the command's summary, and a notebook shows its page.

    Attributes
    ----------
    report : dataclass
        The findings, with the fields of ``report.json``. It names no individual.
    written : tuple of Path
        The files that the run wrote.
    removed : tuple of Path
        The files of an earlier run that this one made stale.
    """

    report: Any
    written: tuple[Path, ...] = ()
    removed: tuple[Path, ...] = ()

    def to_json(self) -> str:
        """Return the report as JSON."""
        return report.to_json(self.report).decode()

    def to_frame(self, table: str | None = None) -> "pl.DataFrame":
        """Return the main output, or a table of the report.

        Parameters
        ----------
        table : str, optional
            "measures", or the path of a table in the report's findings, such as "fair.counts".
            By default the rows that the command writes, or an audit's main table.

        Returns
        -------
        polars.DataFrame

        Raises
        ------
        InputError
            If the report has no such table. The message lists those that it has.
        """
        return self._output() if table is None else report.to_frame(self.report, table)

    def _output(self) -> "pl.DataFrame":
        """Return the table that the workflow is run for."""
        for name in ("labels", "recommendations"):
            if hasattr(self, name):
                return getattr(self, name)
        return report.to_frame(self.report)

    def __repr__(self) -> str:
        text = StringIO()
        console = Console(file=text, width=TEXT_WIDTH, color_system=None, force_jupyter=False)
        console.print(report.to_terminal(self.report))
        return text.getvalue()


class PagedResult(Result):
    """A result whose report also has a web page."""

    def to_html(self) -> str:
        """Return the report as a page that needs no other file."""
        return report.to_html(self.report).decode()

    def _repr_html_(self) -> str | None:
        return report.to_notebook(self.report)


class AuditResult(PagedResult):
    """The audit of another tool's results. ``report.checks`` has an entry for each limit."""

    @property
    def passed(self) -> bool:
        """Whether every measure keeps to its limit. An undefined measure never does."""
        return all(check.passed for check in self.report.checks)


def reported_settings(model: Any) -> dict[str, Any]:
    """Return an estimator's options as a report holds them.

    The threads do not change a result, exempt nodes are individuals, and a generator is no data.
    """
    settings = model.get_params()
    settings.pop("n_jobs", None)
    if "exempt_nodes" in settings:
        settings["n_exempt_nodes"] = len(settings.pop("exempt_nodes"))
    if isinstance(settings.get("random_state"), np.random.Generator | np.random.RandomState):
        settings["random_state"] = None
    return plain_option(settings)
