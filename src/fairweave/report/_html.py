"""A report as one web page."""

from jinja2 import Template

from fairweave.report._contents import PagedReport
from fairweave.report._json import to_json


def to_html(report: PagedReport) -> bytes:
    """Return the report as a page that needs no other file."""
    page = Template("<!doctype html><pre>{{ findings }}</pre>", autoescape=True)
    return page.render(findings=to_json(report).decode()).encode()
