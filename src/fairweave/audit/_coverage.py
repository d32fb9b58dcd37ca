"""How much of the data a figure rests on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairweave._inputs.groups import Groups


@dataclass(frozen=True)
class Coverage:
    """The rows, pairs or edges that count in a figure, out of all that were given.

    Attributes
    ----------
    n_covered, n_total : int
    share : float or None
        Their ratio. None if there are none at all.
    """

    n_covered: int
    n_total: int
    share: float | None

    @classmethod
    def of(cls, n_covered: float | np.number, n_total: float | np.number) -> Self:
        """Return the coverage of `n_covered` out of `n_total`.

        Examples
        --------
        >>> Coverage.of(1, 25)
        Coverage(n_covered=1, n_total=25, share=0.04)
        """
        n_covered = int(n_covered)
        n_total = int(n_total)
        return cls(n_covered, n_total, n_covered / n_total if n_total else None)

    @classmethod
    def of_known_rows(cls, groups: Groups) -> Self:
        """Return the rows whose group is known, out of all."""
        return cls.of(groups.sizes[~groups.unknown].sum(), len(groups))

    @property
    def is_partial(self) -> bool:
        """Whether anything is left out."""
        return self.n_covered < self.n_total
