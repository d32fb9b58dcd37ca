"""A report as one web page, with no script and no need of a network."""

from datetime import date, timedelta
from functools import cache
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairweave import __version__, audit
from fairweave.audit import MIN_ROWS, ClusterAudit, Findings, LinkAudit
from fairweave.report import _grids as grids
from fairweave.report._contents import (
    ClusterAuditReport,
    ClusterReport,
    LinksReport,
    PagedReport,
    ScoresReport,
)
from fairweave.report._text import figure, printable

MAX_NAME = 60


def to_html(report: PagedReport) -> bytes:
    """Return the report as a page that needs no other file. A rerun gives the same bytes."""
    return _page(**{name: getattr(report, name) for name in report.__dataclass_fields__}).encode()


def to_notebook(result: Findings) -> str | None:
    """Return the page of a report or an audit for a notebook, or None if it has no page.

    The frame keeps the page's styles from the notebook, and its MathJax from users' text.
    """
    if isinstance(result, ClusterReport | ClusterAuditReport | LinksReport | ScoresReport):
        page = to_html(result).decode()
    elif isinstance(result, ClusterAudit | LinkAudit | audit.FitAudit):
        page = _page(result)
    else:
        return None
    style = "width:100%;height:44rem;border:0"
    return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(page)}"></iframe>'


def _page(findings: Any, **context: Any) -> str:
    if isinstance(findings, ClusterAudit | LinkAudit):
        shown, run = findings, None
    elif isinstance(findings, audit.FitAudit):  # Naming it loads the estimators, so it comes late.
        shown, run = findings.fair, findings
    else:
        shown, run = findings.held_out.fair, findings
    template = "clusters.html" if isinstance(shown, ClusterAudit) else "links.html"
    absent = dict.fromkeys(["table", "pairs", "settings", "checks", "warnings"])
    return _environment().get_template(template).render(absent | context, audit=shown, run=run)


@cache
def _environment() -> Environment:
    from fairweave.report import _plots as plots  # matplotlib is slow to load

    environment = Environment(
        loader=PackageLoader("fairweave.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, MIN_ROWS=MIN_ROWS, grids=grids, plots=plots)
    environment.filters.update(
        text=_text,
        name=_name,
        figure=figure,
        count=lambda value: figure(value, ",.0f"),
        percent=lambda value: figure(value, ".1%"),
        points=lambda value: figure(value and 100 * value, ".1f"),
        amount=lambda value: f"{value:,.12g}",
        month=_month,
    )
    return environment


def _text(text: object) -> Markup:
    """Show users' text as typed. The element keeps right-to-left text from reordering ours."""
    return Markup("<bdi>{}</bdi>").format(printable(str(text)))


def _name(name: str) -> Markup:
    """Shorten a long name in the middle, as such names often differ only at the end."""
    half = MAX_NAME // 2
    return _text(name if len(name) <= MAX_NAME else f"{name[:half]}…{name[-half:]}")


def _month(days: float) -> str:
    epoch = date(1970, 1, 1)
    days = min(max(days, (date.min - epoch).days), (date.max - epoch).days)
    return (epoch + timedelta(days)).isoformat()[:7]
