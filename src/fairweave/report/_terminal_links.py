"""The findings on links, for the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from fairweave.report._contents import LinksReport
from fairweave.report._terminal_lists import lists_findings
from fairweave.report._terminal_scores import scores_findings


def links_findings(report: LinksReport) -> Iterator[RenderableType]:
    """Draw the lists, and then the test of the scores on held-out edges."""
    lists = report.findings.lists.comparison
    yield from lists_findings(lists, report.test, report.misses, report.settings)
    yield Text()
    held_out = report.findings.held_out
    yield from scores_findings({"Unrepaired": held_out.unrepaired, "Fair": held_out.fair})
