"""A batch's drift from the fitted rows, in sentences for the terminal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from rich.console import RenderableType

from fairweave._inputs.wording import counted
from fairweave.report._formatting import shortened
from fairweave.report._terminal_parts import plain

if TYPE_CHECKING:
    from fairweave.audit import Drift, Shift

MAX_SHIFTS = 12
_MOST_DAYS = 2_000_000  # from 1970, which keeps a date within the calendar
_NOT_COMPARED = {
    "no_reference": "the model holds no reference counts. Fit it with 'fairweave cluster'.",
    "small_batch": "the batch is too small to judge. It needs 30 people or more.",
    "small_fit": "the model was fitted on too few people. It needs 30 or more.",
}


def drift_findings(drift: Drift) -> Iterator[RenderableType]:
    """Draw the verdict, and a sentence for each of the largest shifts."""
    if drift.verdict in _NOT_COMPARED:
        yield plain(f"Drift was not checked: {_NOT_COMPARED[drift.verdict]}")
        return
    if not drift.shifts:
        *others, last = drift.compared
        topics = f"{', '.join(others)} or {last}" if others else last
        yield plain(f"No drift from the fitted rows was found in {topics}.", "bold")
        assert drift.sensitivity is not None
        points = 100 * drift.sensitivity
        yield plain(f"A share that moved by under about {points:.0f} points may go unreported.")
        return
    order = ", the largest first" if len(drift.shifts) > 1 else ""
    shifts = counted(len(drift.shifts), "shift")
    yield plain(f"The batch has drifted from the fitted rows: {shifts}{order}.", "bold")
    for shift in drift.shifts[:MAX_SHIFTS]:
        yield plain(f"- {_sentences(shift)}")
    if len(drift.shifts) > MAX_SHIFTS:
        yield plain(f"The other {len(drift.shifts) - MAX_SHIFTS:,} are in the result's JSON.")


def _sentences(shift: Shift) -> str:
    name = shortened(shift.name)
    now = f"{shift.batch:.0%}"
    before = f"{'up' if shift.batch > shift.fitted else 'down'} from {shift.fitted:.0%}"
    if shift.measure == "size":
        return f"Cluster {name} has {now} of the rows, {before}."
    if shift.measure == "missing":
        return f"{name}: {now} of the cells are missing, {before}."
    if shift.measure == "new":
        kinds = "groups" if shift.subject == "group" else "categories"
        return f"{name}: {now} are in new or rare {kinds}, {before}."
    if shift.measure == "share":
        return f"{name}: {now} are {shortened(str(shift.value))!r}, {before}."

    is_date = shift.subject == "date"
    write = _day if is_date else _number
    side = {"above": "after", "below": "before"}[shift.measure] if is_date else shift.measure
    assert isinstance(shift.value, int | float)
    text = f"{name}: {now} are {side} {write(shift.value)}, {before}."
    if shift.fitted_median is not None and shift.batch_median not in (None, shift.fitted_median):
        assert shift.batch_median is not None
        text += (
            f" The median went from {write(shift.fitted_median)} to {write(shift.batch_median)}."
        )
    if shift.factor is not None:
        times = float(f"{max(shift.factor, 1 / shift.factor):.2g}")
        direction = "larger" if shift.factor > 1 else "smaller"
        text += f" Values are about {_number(times)} times {direction}, so check the unit."
    return text


def _number(value: float) -> str:
    return f"{value:,.15g}"


def _day(days: float) -> str:
    return str(np.datetime64(int(np.clip(days, -_MOST_DAYS, _MOST_DAYS)), "D"))
