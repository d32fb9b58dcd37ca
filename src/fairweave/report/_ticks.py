"""Round numbers along an axis. Decimals keep them exact, however large or close the ends are."""

import math
from decimal import Decimal
from typing import NamedTuple

from fairweave.report._chart import Axis

_ROUND_STEPS = (1, 2, 5, 10)  # Times a power of ten.
_PLAIN_EXPONENTS = range(-4, 7)  # Other magnitudes are written with an exponent.


class Tick(NamedTuple):
    """A label, and its place along the axis from 0 to 1."""

    place: float
    label: str


def place_on(axis: Axis, value: float | Decimal) -> float:
    """Return where `value` lies between the axis's ends, from 0 to 1."""
    low = Decimal(float(axis.low))
    span = Decimal(float(axis.high)) - low
    exact = value if isinstance(value, Decimal) else Decimal(float(value))
    return float((exact - low) / span) if span else 0.5


def ticks(axis: Axis, most_steps: int) -> list[Tick]:
    """Return the multiples of the least round step that cuts the axis into `most_steps` at most.

    >>> [tick.label for tick in ticks(Axis("Share", 0, 0.42, "percent"), 5)]
    ['0%', '10%', '20%', '30%', '40%']
    """
    # By way of their text, so that an axis which ends at 0.3 has a tick there.
    low = Decimal(repr(float(axis.low)))
    high = Decimal(repr(float(axis.high)))
    if low == high:
        return [Tick(0.5, label) for label in _labels([low], axis)]
    least_step = (high - low) / most_steps
    if axis.kind == "integer":
        least_step = max(least_step, Decimal(1))
    steps = (Decimal(step).scaleb(least_step.adjusted()) for step in _ROUND_STEPS)
    step = next(step for step in steps if step >= least_step).normalize()
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    values = [multiple * step for multiple in multiples]
    labels = _labels(values, axis)
    return [Tick(place_on(axis, value), label) for value, label in zip(values, labels, strict=True)]


def _labels(values: list[Decimal], axis: Axis) -> list[str]:
    if axis.kind == "percent":
        return [f"{value:%}" for value in values]
    if max(map(abs, values), default=Decimal(0)).adjusted() in _PLAIN_EXPONENTS:
        return [f"{value:,f}" for value in values]
    return [f"{value.normalize():e}" if value else "0" for value in values]
