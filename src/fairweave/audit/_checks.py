"""A measure held against a limit that the user gave."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["at most", "at least"]


@dataclass(frozen=True)
class Check:
    """Whether a measure keeps to a limit.

    Attributes
    ----------
    measure : str
        Its name in the audit, such as "balance".
    value : float or None
        None if the measure is undefined.
    limit : float
    kind : {"at most", "at least"}
    passed : bool
    """

    measure: str
    value: float | None
    limit: float
    kind: Kind
    passed: bool

    @classmethod
    def of(cls, measure: str, value: float | None, limit: float, kind: Kind) -> "Check":
        """Hold `value` against `limit`. An undefined measure never passes.

        Examples
        --------
        >>> [Check.of("balance", value, 0.5, "at least").passed for value in (0.4, 0.5, None)]
        [False, True, False]
        """
        passed = value is not None and (value <= limit if kind == "at most" else value >= limit)
        return cls(measure, value, limit, kind, bool(passed))
