"""A measure held against a limit that the user gave."""

from dataclasses import dataclass
from typing import Literal

from fairweave.audit._coverage import Coverage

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
    coverage : Coverage or None
        The rows or pairs that the measure rests on.
    objection : str or None
        Why the data is too thin for this check to pass, whatever the value.
    attribute : str or None
        The one of several attributes that was measured. None for their intersections.
    group : str or None
        The group that has the `value`, where that is the largest among groups.
    """

    measure: str
    value: float | None
    limit: float
    kind: Kind
    passed: bool
    coverage: Coverage | None = None
    objection: str | None = None
    attribute: str | None = None
    group: str | None = None

    @classmethod
    def of(
        cls,
        measure: str,
        value: float | None,
        limit: float,
        kind: Kind,
        coverage: Coverage | None = None,
        objection: str | None = None,
    ) -> "Check":
        """Hold `value` against `limit`. It never passes if undefined, or with an `objection`.

        Examples
        --------
        >>> [Check.of("balance", value, 0.5, "at least").passed for value in (0.4, 0.5, None)]
        [False, True, False]
        """
        is_within = value is not None and (value <= limit if kind == "at most" else value >= limit)
        passed = bool(is_within) and objection is None
        return cls(measure, value, limit, kind, passed, coverage, objection)
