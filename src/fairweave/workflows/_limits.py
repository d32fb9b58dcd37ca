"""The limits that a user can set on an audit's measures."""

import math
from typing import NamedTuple

from fairweave._inputs.options import check_options, number, one_of
from fairweave.audit import Check


class Limit(NamedTuple):
    """A limit as the user set it.

    Attributes
    ----------
    option : str
        The keyword that set it. It begins with "min_" or "max_".
    measure : str
        The audit's field.
    value : float or None
        None if the user set none.
    highest : float
        The largest limit that makes sense.
    """

    option: str
    measure: str
    value: float | None
    highest: float = math.inf


def check_limits(limits: list[Limit]) -> None:
    """Refuse a limit that lies outside its measure's range."""
    for limit in limits:
        rule = number(0, limit.highest) | one_of(None)
        check_options({limit.option: rule}, **{limit.option: limit.value})


def compare_with_limits(findings: object, limits: list[Limit]) -> tuple[Check, ...]:
    """Return a `Check` for each limit that was set."""
    checks = []
    for limit in limits:
        if limit.value is None:
            continue
        measured = getattr(findings, limit.measure)
        value = getattr(measured, "value", measured)  # An Estimate, or the number itself.
        is_upper = limit.option.startswith("max_")
        kind = "at most" if is_upper else "at least"
        checks.append(Check.of(limit.measure, value, float(limit.value), kind))  # type: ignore[arg-type]
    return tuple(checks)
