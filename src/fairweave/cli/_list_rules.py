"""The options of the list policy, which ``links``, ``recommend`` and ``rerank`` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from fairweave.cli._help import under
from fairweave.cli._options import number_or

list_rule = under("Rules for the lists")

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the lists and the report.")]
K = Annotated[int, Option("--k", min=1, help="The length of each list.")]
Block = Annotated[
    Path | None, Option(metavar="PAIRS", help="A table of pairs that no list may show.")
]


@dataclass(frozen=True, kw_only=True)
class ListRuleOptions:
    """Each field is an option of every command that makes lists."""

    cross_share: Annotated[
        list[str] | None,
        list_rule("The share of a list that is to cross groups.", metavar="SHARE|GROUP=SHARE"),
    ] = None
    exposure: Annotated[
        list[str] | None,
        list_rule(
            "How much each group is shown. By default proportional for people, and free for items.",
            metavar="proportional|none|GROUP=SHARE",
        ),
    ] = None
    max_shown: Annotated[
        str | None, list_rule("The most lists that may show one person or item.", metavar="N|none")
    ] = None
    per_list: Annotated[
        bool, list_rule("Meet the share in every list, not only in each group's.", "--per-list")
    ] = False
    exempt_group: Annotated[
        list[str] | None, list_rule("This group's members keep their own lists.", metavar="GROUP")
    ] = None
    exempt_node: Annotated[
        list[str] | None, list_rule("This node keeps its own list.", metavar="ID")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """Return these options as the workflows take them."""
        return {
            "cross_share": _cross_share(self.cross_share or []),
            "exposure": _exposure(self.exposure or []),
            "max_shown": _max_shown(self.max_shown),
            "per_list": self.per_list,
            "exempt_groups": self.exempt_group,
            "exempt_nodes": self.exempt_node,
        }


def _cross_share(typed: list[str]) -> float | dict[str, float] | None:
    if len(typed) == 1 and "=" not in typed[0]:
        return _share("--cross-share", typed[0])
    return _by_group("--cross-share", typed, "one share") or None


def _exposure(typed: list[str]) -> str | dict[str, float] | None:
    words = {"proportional": "proportional", "none": None}
    if len(typed) == 1 and typed[0].lower() in words:
        return words[typed[0].lower()]
    return _by_group("--exposure", typed, "proportional or none") or "auto"


def _max_shown(typed: str | None) -> Any:
    try:
        return None if typed is None else number_or("none", False, int, 1)(typed)
    except BadParameter as error:
        raise BadParameter(error.message, param_hint="'--max-shown'") from None


def _by_group(flag: str, typed: list[str], alternative: str) -> dict[str, float]:
    """Return the share of each GROUP=SHARE. A group's name may hold "=", as "<=50K" does."""
    shares = {}
    for each in typed:
        group, _, share = each.rpartition("=")
        if not group or group in shares:
            raise BadParameter(
                f"{flag} takes {alternative}, or GROUP=SHARE once for each group, not {each!r}."
            )
        shares[group] = _share(flag, share)
    return shares


def _share(flag: str, typed: str) -> float:
    try:
        if 0 <= (share := float(typed)) <= 1:
            return share
    except ValueError:
        pass
    raise BadParameter(f"{flag} takes a share from 0 to 1, not {typed!r}.")
