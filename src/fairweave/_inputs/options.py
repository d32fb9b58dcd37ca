"""Rules for option values, so that every bad option gets a message of the same form."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Union

import numpy as np

from fairweave._inputs.groups import spell_label
from fairweave.errors import InputError, Option

# In quotes, as naming numpy.random would import it.
Seed = Union[int, "np.random.Generator", "np.random.RandomState", None]


@dataclass(frozen=True)
class Rule:
    """A test of a value, and the words for what passes it. Rules combine with ``|``."""

    accepts: Callable[[Any], bool]
    wording: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.wording} or {other.wording}",
        )


def one_of(*choices: str | bool | None) -> Rule:
    """Accept exactly these values."""
    return Rule(
        lambda value: isinstance(value, str | bool | np.bool_ | None) and value in choices,
        " or ".join(map(repr, choices)),
    )


def integer(low: int) -> Rule:
    """Accept whole numbers from `low` up."""
    return Rule(
        lambda value: _is_a(value, Integral) and value >= low, f"an integer of at least {low}"
    )


def number(low: float, high: float = math.inf) -> Rule:
    """Accept finite numbers from `low` to `high`, both included."""
    return Rule(
        lambda value: _is_a(value, Real) and math.isfinite(value) and low <= value <= high,
        f"a number of at least {low}" if high == math.inf else f"a number from {low} to {high}",
    )


def _is_a(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


_NONZERO = Rule(lambda value: _is_a(value, Integral) and value != 0, "a nonzero integer")

BOOLEAN = one_of(True, False)
POSITIVE = Rule(lambda value: number(0).accepts(value) and value > 0, "a positive number")
N_JOBS = _NONZERO | one_of(None)
RANDOM_STATE = integer(0) | Rule(
    lambda value: isinstance(value, np.random.Generator | np.random.RandomState | None),
    "a NumPy generator or None",
)


def check_options(rules: Mapping[str, Rule], **values: Any) -> None:
    """Raise `InputError` for the first value that breaks the rule of its name."""
    for name, value in values.items():
        if not rules[name].accepts(value):
            raise InputError(Option(name), f" must be {rules[name].wording}, not {value!r}.")


def plain_option(value: Any) -> Any:
    """Return an option as JSON holds it: with Python's own scalars, and keys spelled as labels."""
    if isinstance(value, Mapping):
        return {
            key if type(key) is str else spell_label(key): plain_option(item)
            for key, item in value.items()
        }
    if isinstance(value, np.floating):
        return float(value)  # `item` would keep a long double.
    return value.item() if isinstance(value, np.generic) else value


def generator(random_state: Seed) -> "np.random.Generator":
    """Return a generator for `random_state`. NumPy's global state is never used."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    return np.random.default_rng(random_state)


def as_list(one_or_several: Any) -> list[Any]:
    """Return one value, or several, as a list."""
    is_one = isinstance(one_or_several, str) or not hasattr(one_or_several, "__iter__")
    return [one_or_several] if is_one else list(one_or_several)
