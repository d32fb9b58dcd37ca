"""The options and the exit status that all audits with limits share."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Exit, Option

from fairweave import audit, workflows
from fairweave.cli._console import folder_line, say, show
from fairweave.cli._help import under

CHECK_FAILED = 3

Out = Annotated[Path | None, Option(metavar="DIR", help="The folder for the report.")]


def _finite(value: float | None) -> float | None:
    if value == math.inf:
        raise BadParameter("A limit must be finite.")
    return value


def limit(help: str, high: float | None = None) -> Any:
    """Return the option for a limit from 0 to `high`."""
    heading = f"Limits (a miss gives exit status {CHECK_FAILED})"
    return under(heading)(help, min=0, max=high, metavar="X", callback=_finite)


MinCoverage = Annotated[
    float, limit("A limit passes only if its measure covers this share of the data.", 1)
]


def show_and_enforce_limits(result: "workflows.AuditResult", out: Path | None) -> None:
    """Print the report and a line for each limit that is missed. Exit with 3 if there is one."""
    show(result, folder_line(result, out))
    checks = result.report.checks
    failed = [check for check in checks if not check.passed]
    for check in failed:
        say(_failure(check), "red", stderr=True)
    by_attribute = {check.measure for check in checks if check.attribute}
    if any(check.attribute is None and check.measure in by_attribute for check in failed):
        say(
            "A failure that names no attribute is of the intersections. --separately drops them.",
            stderr=True,
        )
    if failed:
        raise Exit(CHECK_FAILED)


def _failure(check: "audit.Check") -> str:
    value = "undefined" if check.value is None else f"{check.value:.6g}"
    of = "" if check.attribute is None else f" of {check.attribute!r}"
    where = "" if check.group is None else f" for the group {check.group!r}"
    found = f"Failed: {check.measure}{of} is {value}{where}"
    if check.objection is None:
        return f"{found}, and must be {check.kind} {check.limit:g}."
    return (
        f"{found}, but cannot show that it is {check.kind} {check.limit:g}. {check.objection} "
        "--min-coverage 0 accepts any data."
    )
