"""The rules that the candidates did not allow to be met."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from fairweave.errors import FairweaveWarning

_MOST_SENTENCES = 3


class Miss(NamedTuple):
    """A rule that the lists break, and by how much. It names no individual.

    Attributes
    ----------
    rule : {"cross_share", "exposure", "audience", "max_shown"}
    attribute, group : str or None
        Whose lists, exposure or part of an audience it is about.
    wanted, reached : float
        Shares from 0 to 1. For "max_shown", the cap and the count of the worst case.
    n_cases : int
        For "audience" and "max_shown", how many items or nodes miss. The worst is given.
    """

    rule: str
    attribute: str | None
    group: str | None
    wanted: float
    reached: float
    n_cases: int = 1

    @property
    def sentence(self) -> str:
        """The miss in words."""
        group = "all groups" if self.group is None else repr(self.group)
        if self.attribute is not None:
            group = f"{self.attribute} {group}"
        shares = f"{self.reached:.1%}, not {self.wanted:.1%}"
        if self.rule == "cross_share":
            return f"The cross-group share in the lists of {group} is {shares}."
        if self.rule == "exposure" and self.group is None:
            return f"{self.n_cases:,} items miss their share of the exposure."
        if self.rule == "exposure":
            return f"The share of the exposure that goes to {group} is {shares}."
        if self.rule == "audience":
            return (
                f"Audiences that do not mirror the users in {group}: {self.n_cases:,}. "
                f"In the worst, that group's share is {shares}."
            )
        return (
            f"Shown more often than their cap: {self.n_cases:,}. The worst is shown "
            f"{self.reached:,.0f} times, with a cap of {self.wanted:,.0f}."
        )


class MissedRulesWarning(FairweaveWarning):
    """Some lists break the rules in `misses`."""

    misses: tuple[Miss, ...] = ()


def warn_of(misses: Sequence[Miss], stacklevel: int) -> None:
    """Raise one warning for all `misses`, if there are any."""
    if not misses:
        return
    sentences = [miss.sentence for miss in misses[:_MOST_SENTENCES]]
    if len(misses) > _MOST_SENTENCES:
        sentences.append(f"{len(misses) - _MOST_SENTENCES:,} more rules are missed.")
    warning = MissedRulesWarning(" ".join(["The lists miss a rule.", *sentences]))
    warning.misses = tuple(misses)
    warnings.warn(warning, stacklevel=stacklevel + 1)
