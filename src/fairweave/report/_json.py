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
    head = {"format_version": FORMAT_VERSION, "fairweave_version": __version__, "kind": report.kind}
    return (
        json.dumps(head | asdict(report, dict_factory=_without_few), indent=2, allow_nan=False)
        + "\n"
    ).encode()


def _without_few(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Leave out mean scores of so few pairs that they would show one pair's own."""
    found = dict(fields)
    if "mean_score" in found:
        n_pairs, n_links = found["n_pairs"], found["n_links"] or 0
        sizes = {"mean_score": n_pairs, "mean_on_links": min(n_links, n_pairs - n_links)}
        sizes["mean_on_non_links"] = sizes["mean_on_links"]  # Either would give the other away.
        found |= {name: None for name, size in sizes.items() if size < MIN_ROWS}
    return found
