"""``fairweave recommend``"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairweave import workflows
from fairweave.cli._console import folder_line, progress, show
from fairweave.cli._groups import KeepSensitive, UncertainGroupOptions
from fairweave.cli._help import under
from fairweave.cli._list_rules import Block, K, ListRuleOptions, Out, list_rule
from fairweave.cli._network import ItemOptions
from fairweave.cli._options import (
    Decimal,
    Encoding,
    Jobs,
    SaveModel,
    Seed,
    reading,
    share,
    weight_column,
)

_columns = under("The columns of INTERACTIONS, found by their names if not given")

Interactions = Annotated[
    Path, Argument(metavar="INTERACTIONS", help="A row for each time that a user had an item.")
]
Strength = Annotated[float, share("How much of each audience's gap to remove.")]
Exposure = Annotated[
    list[str] | None,
    list_rule(
        "Each item group's share of the exposure. proportional is its share of the catalogue.",
        metavar="proportional|GROUP=SHARE",
    ),
]
MaxShown = Annotated[str | None, list_rule("The most lists that may show one item.", metavar="N")]
ExemptGroup = Annotated[
    list[str] | None,
    list_rule("Leave the lists of this group of users as they are.", metavar="GROUP"),
]
ExemptNode = Annotated[
    list[str] | None, list_rule("Leave this user's list as it is.", metavar="ID")
]
Weight = Annotated[str | None, _columns("The ratings or counts.", metavar="COL|none")]
MinWeight = Annotated[
    float | None, _columns("A lower rating means seen, but not liked.", min=0, metavar="NUMBER")
]
Time = Annotated[str | None, _columns("The times. The test is on the latest.", metavar="COL|none")]


@dataclass(frozen=True, kw_only=True)
class TableOptions(ItemOptions):
    """Where the users and items are, and how to read the files."""

    users: Annotated[
        Path | None,
        Option(metavar="TABLE", help="A row for each user, unless INTERACTIONS holds the groups."),
    ] = None
    id: Annotated[str | None, Option("--id", metavar="COL", help="The users' id column.")] = None
    source: Annotated[str | None, _columns("The users.", metavar="COL")] = None
    target: Annotated[str | None, _columns("The items.", metavar="COL")] = None
    sheet: Annotated[str | None, reading("The workbook's sheet of interactions.")] = None
    separator: Annotated[str | None, reading("The character between their cells.")] = None
    header: Annotated[bool | None, reading("Whether their columns have names.")] = None
    nodes_sheet: Annotated[str | None, reading("As --sheet, for the users.")] = None
    nodes_separator: Annotated[str | None, reading("As --separator, for the users.")] = None
    nodes_header: Annotated[bool | None, reading("As --header, for the users.")] = None
    decimal: Decimal = None
    encoding: Encoding = None


def recommend(
    groups: UncertainGroupOptions,
    tables: TableOptions,
    interactions: Interactions,
    out: Out,
    k: K = 10,
    strength: Strength = 1.0,
    exposure: Exposure = None,
    max_shown: MaxShown = None,
    exempt_group: ExemptGroup = None,
    exempt_node: ExemptNode = None,
    block: Block = None,
    weight: Weight = None,
    min_weight: MinWeight = None,
    time: Time = None,
    save_model: SaveModel = None,
    keep_sensitive: KeepSensitive = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Recommend items to users, so that each item's audience mirrors the users."""
    rules = ListRuleOptions(
        exposure=exposure, max_shown=max_shown, exempt_group=exempt_group, exempt_node=exempt_node
    )
    with progress(None):
        result = workflows.recommend(
            interactions,
            out=out,
            k=k,
            strength=strength,
            block=block,
            weight=weight_column(weight),
            min_weight=min_weight,
            time=weight_column(time),
            save_model=save_model,
            keep_sensitive=keep_sensitive,
            random_state=seed,
            n_jobs=jobs,
            **groups.keywords(),
            **rules.keywords(),
            **vars(tables),
        )
    saved = f"Wrote {save_model}. It holds each user's id, group and items: guard it like the data."
    show(result, folder_line(result, out, apart_from=save_model), saved if save_model else "")
