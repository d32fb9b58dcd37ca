"""A report for programs."""

import json
from dataclasses import asdict

from fairweave import __version__
from fairweave.report._contents import Report

# Raised when a field is removed or changes its meaning, but not when one is added.
FORMAT_VERSION = 1


def to_json(report: Report) -> bytes:
    """Return the report as JSON. It holds no time and no path, so a rerun gives the same bytes."""
    head = {"format_version": FORMAT_VERSION, "fairweave_version": __version__, "kind": report.kind}
    return (json.dumps(head | asdict(report), indent=2, allow_nan=False) + "\n").encode()
