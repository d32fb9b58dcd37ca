"""``fairweave audit lists``, for the top-k lists of any ranker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairweave import workflows
from fairweave.cli._console import progress
from fairweave.cli._groups import UncertainGroupOptions
from fairweave.cli._help import under
from fairweave.cli._limits import Out, limit, show_and_enforce_limits
from fairweave.cli._list_rules import ListRuleOptions
from fairweave.cli._network import ItemOptions, PairOptions
from fairweave.cli._options import column

_beside = under("What to hold the lists against")

Lists = Annotated[
    Path, Argument(metavar="LISTS", help="A table of pairs, with their ranks or their scores.")
]
CrossShare = Annotated[
    list[str] | None,
    _beside("The wanted cross-group share. By default parity.", metavar="SHARE|GROUP=SHARE"),
]


@dataclass(frozen=True, kw_only=True)
class ListOptions:
    """The options that say what the lists are, and name the other files."""

    rank: Annotated[str | None, column("The column of ranks: lower is better.")] = None
    score: Annotated[str | None, column("The column of scores: higher is better.")] = None
    k: Annotated[int | None, Option("--k", min=1, help="Count only the first k places.")] = None
    edges: Annotated[Path | None, _beside("The links that exist.", metavar="PAIRS")] = None
    held_out: Annotated[
        Path | None, _beside("Real links that the ranker has not seen.", metavar="PAIRS")
    ] = None
    directed: Annotated[
        bool, _beside("Those links run only from first node to second.", "--directed")
    ] = False
    before: Annotated[Path | None, _beside("Earlier lists.", metavar="LISTS")] = None
    before_rank: Annotated[str | None, _beside("As --rank, for those.", metavar="COL")] = None
    before_score: Annotated[str | None, _beside("As --score, for those.", metavar="COL")] = None


@dataclass(frozen=True, kw_only=True)
class ListLimits:
    """The limits of ``audit lists``."""

    max_cross_gap: Annotated[
        float | None, limit("The largest gap of a group's cross-group share from reachable.", 1)
    ] = None
    max_parity_gap: Annotated[
        float | None, limit("The same from parity, with no allowance for first places.", 1)
    ] = None
    max_exposure_gap: Annotated[
        float | None, limit("The largest gap of a group's exposure ratio from 1.")
    ] = None
    max_audience_gap: Annotated[
        float | None, limit("For items: the largest gap of an audience from the users.", 1)
    ] = None
    max_shown: Annotated[float | None, limit("The most lists that show one person or item.")] = None
    min_recall: Annotated[float | None, limit("The least recall on held-out links.", 1)] = None
    max_recall_loss: Annotated[
        float | None, limit("The largest share of its recall that a group loses.", 1)
    ] = None
    min_coverage: Annotated[
        float | None,
        limit("The share of the data that a measure must cover: 0.8, or for crossing 0.5.", 1),
    ] = None


def audit_lists(
    *,
    lists: Lists,
    groups: UncertainGroupOptions,
    pairs: PairOptions,
    options: ListOptions,
    cross_share: CrossShare = None,
    sides: ItemOptions,
    out: Out = None,
    limits: ListLimits,
) -> None:
    """Measure whom any ranker's top-k lists show, and whom they serve."""
    with progress():
        result = workflows.audit_lists(
            lists,
            out=out,
            cross_share=ListRuleOptions(cross_share=cross_share).keywords()["cross_share"],
            **groups.keywords(),
            **vars(pairs),
            **vars(options),
            **vars(sides),
            **vars(limits),
        )
    show_and_enforce_limits(result, out)
