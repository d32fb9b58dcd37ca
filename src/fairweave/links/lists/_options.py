"""The options of the list policy, which every estimator that makes lists shares."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from fairweave._inputs.options import (
    BOOLEAN,
    Rule,
    check_options,
    integer,
    number,
    one_of,
    plain_option,
)
from fairweave.errors import InputError, Option

_SHARE = number(0, 1)
_SHARES_BY_GROUP = Rule(
    lambda value: isinstance(value, Mapping) and all(map(_SHARE.accepts, value.values())),
    "a dict of such shares by group",
)
_EXPOSURE_BY_GROUP = Rule(_SHARES_BY_GROUP.accepts, "a dict of shares from 0 to 1 by group")

LIST_RULES = {
    "k": integer(1),
    "criterion": one_of("independence", "separation", "sufficiency"),
    "strength": _SHARE,
    "cross_share": _SHARE | _SHARES_BY_GROUP | one_of(None),
    "exposure": one_of("auto", "proportional", None) | _EXPOSURE_BY_GROUP,
    "max_shown": integer(1) | one_of(False, None),
    "per_list": BOOLEAN,
}


class ListOptions(NamedTuple):
    """Checked options. `FairReranker` describes them."""

    k: int
    criterion: str
    strength: float
    cross_share: float | Mapping[Any, float] | None
    exposure: str | Mapping[Any, float] | None
    max_shown: int | bool | None
    per_list: bool

    @classmethod
    def of(cls, estimator: Any, *, has_items: bool = False) -> Self:
        """Check and return the options that an estimator has under these names."""
        options = cls(*(plain_option(getattr(estimator, name)) for name in cls._fields))
        check_options(LIST_RULES, **options._asdict())
        quota = Option("per_list"), " or ", Option("cross_share")
        if options.has_quota and has_items:
            raise InputError("Items are in no user's group, so they take no ", *quota, ".")
        if options.criterion == "sufficiency" and has_items:
            raise InputError(
                "For items, sufficiency is a matter of the scores. Repair those, and take the best."
            )
        if options.has_quota and options.exposure not in ("auto", None):
            raise InputError("With ", *quota, ", the quota decides the ", Option("exposure"), ".")
        return options

    @property
    def has_quota(self) -> bool:
        """Whether every prefix of every list has its own share of cross-group entries."""
        return bool(self.per_list) or self.cross_share is not None

    @property
    def is_pooled(self) -> bool:
        """Whether the rules count the lists of each group together."""
        return self.strength > 0 and not self.has_quota

    @property
    def needs_prices(self) -> bool:
        """Whether a list depends on what is learned from all the others."""
        has_default_cap = self.max_shown is None and self.strength > 0
        return self.is_pooled or has_default_cap or bool(self.max_shown)
