"""A report as one web page, with no script and no need of a network."""

from functools import cache
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairweave import __version__, audit
from fairweave.audit import MIN_ROWS, ClusterAudit, Findings
from fairweave.report import (
    _chart_data,
    _cluster_plots,
    _cluster_wording,
    _colors,
    _column_wording,
    _constraint_wording,
    _coverage,
    _item_wording,
    _link_plots,
    _list_tables,
    _list_wording,
)
from fairweave.report._contents import CRITERION_GAPS, LinkFindings, PagedReport, has_probabilities
from fairweave.report._formatting import amount, figure, printable
from fairweave.report._svg import svg
from fairweave.report._template_cache import TemplateCache

MAX_NAME = 60


def to_html(report: PagedReport) -> bytes:
    """Return the report as a page that needs no other file. A rerun gives the same bytes."""
    return _page(**vars(report)).encode()


def to_notebook(result: Findings) -> str | None:
    """Return the page of a report or an audit for a notebook, or None if it has no page.

    The frame keeps the page's styles from the notebook, and its MathJax from users' text.
    """
    if isinstance(result, PagedReport):
        page = to_html(result).decode()
    elif isinstance(result, ClusterAudit | audit.LinkAudit | audit.ItemAudit | audit.FitAudit):
        page = _page(result)
    elif isinstance(result, audit.RecommendationAudit):
        page = _page(audit.ListComparison(result))
    elif isinstance(result, audit.ListComparison):
        page = _page(result)
    else:
        return None
    style = "width:100%;height:44rem;border:0"
    return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(page)}"></iframe>'


def _page(findings: Any, **context: Any) -> str:
    """Fill in a template. `context` holds the report's other fields.

    A template shows the `audit`. If the findings are about a model that fairweave fitted, it
    gets them all as `fit`, to set the audit beside that of the ordinary or unrepaired model.
    """
    defaults = dict.fromkeys(["table", "pairs", "settings", "checks", "warnings", "test", "misses"])
    # Clusters come first: to name another kind of audit is to import all that it needs.
    if isinstance(getattr(findings, "fair", findings), ClusterAudit):
        name = "clusters.html"
    elif isinstance(findings, audit.ListComparison):
        template = _environment().get_template("lists.html")
        return template.render(defaults | context, audit=findings.after, lists=findings)
    elif isinstance(findings, audit.LinkAudit):
        name = "scores.html"
    elif isinstance(findings, audit.ItemAudit):
        name = "item_scores.html"
    else:
        name = "links.html"
    compared = findings.held_out if isinstance(findings, LinkFindings) else findings
    main_audit = getattr(compared, "fair", findings)
    fit = None if main_audit is findings else findings
    return _environment().get_template(name).render(defaults | context, audit=main_audit, fit=fit)


@cache
def _environment() -> Environment:
    """Return the templates' environment, with the names and filters that they use."""
    environment = Environment(
        loader=PackageLoader("fairweave.report"),
        bytecode_cache=TemplateCache(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        version=__version__,
        MIN_ROWS=MIN_ROWS,
        CRITERION_GAPS=CRITERION_GAPS,
        has_probabilities=has_probabilities,
        charts=_chart_data,
        colors=_colors,
        column_lines=_column_wording.column_lines,
        constraints=_constraint_wording,
        coverage=_coverage,
        cluster_plots=_cluster_plots,
        item_wording=_item_wording,
        link_plots=_link_plots,
        list_tables=_list_tables,
        list_wording=_list_wording,
        svg=svg,
        wording=_cluster_wording,
    )
    environment.filters.update(
        text=_text,
        name=_name,
        figure=figure,
        count=lambda value: figure(value, ",.0f"),
        percent=lambda value: figure(value, ".1%"),
        points=lambda value: figure(value and 100 * value, ".1f"),
        amount=amount,
    )
    return environment


def _text(text: object) -> Markup:
    """Show users' text as typed. The element keeps right-to-left text from reordering ours."""
    return Markup("<bdi>{}</bdi>").format(printable(str(text)))


def _name(name: str) -> Markup:
    """Shorten a long name in the middle, as such names often differ only at the end."""
    half = MAX_NAME // 2
    return _text(name if len(name) <= MAX_NAME else f"{name[:half]}…{name[-half:]}")
