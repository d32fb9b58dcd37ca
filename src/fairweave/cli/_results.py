"""The folder that a command writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

REPORTS = ("report.html", "report.json")


def write_folder(out: Path | None, result: Any, files: Mapping[str, Any] | None = None) -> str:
    """Write `files` and the reports, and return a line that says so. None removes a file."""
    from fairweave import io, report

    if out is None:
        return ""
    drawn = report.to_html(result), report.to_json(result)
    files = {**(files or {}), **dict(zip(REPORTS, drawn, strict=True))}
    *names, last = (name for name, content in files.items() if content is not None)
    stale = [name for name, content in files.items() if content is None and (out / name).exists()]
    io.write_outputs(out, files)
    removed = "".join(f", and removed an earlier run's {name}" for name in stale)
    return f"Wrote {', '.join(names)} and {last} to {out}{removed}"
