"""A report for programs."""

import json
from dataclasses import asdict
from typing import Any

from fairweave import __version__
from fairweave.audit import MIN_ROWS
from fairweave.report._contents import Report

# Raised when a field is removed or changes its meaning, but not when one is added.
FORMAT_VERSION = 1


def to_json(report: Report) -> bytes:
    """Return the report as JSON. It holds no time and no path, so a rerun gives the same bytes."""
    header = {
        "format_version": FORMAT_VERSION,
        "fairweave_version": __version__,
        "kind": report.kind,
    }
    document = header | asdict(report, dict_factory=_hide_revealing_means)
    return (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()


def _hide_revealing_means(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a result's fields, without the mean scores that would reveal one pair's own."""
    result = dict(fields)
    if "mean_score" not in result:
        return result
    n_pairs = result["n_pairs"]
    n_links = result["n_links"] or 0
    if n_pairs < MIN_ROWS:
        result["mean_score"] = None
    # With the overall mean, either of these two would give the other away.
    if min(n_links, n_pairs - n_links) < MIN_ROWS:
        result["mean_on_links"] = result["mean_on_non_links"] = None
    return result
