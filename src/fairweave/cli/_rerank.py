"""``fairweave rerank``, for the candidates of any ranker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from fairweave import workflows
from fairweave.cli._console import progress, show
from fairweave.cli._flags import only_typed
from fairweave.cli._groups import KeepSensitive, UncertainGroupOptions
from fairweave.cli._list_rules import Block, K, ListRuleOptions
from fairweave.cli._network import ItemOptions, PairOptions
from fairweave.cli._options import Criterion, Jobs, SaveModel, Scheduler, share, weight_column

Out = Annotated[Path, Option(metavar="FILE", help="A .csv or .parquet file for the lists.")]
ReportTo = Annotated[Path | None, Option(metavar="DIR", help="Also write the report here.")]
Strength = Annotated[float, share("How much of the gap to remove: 0 none, 1 all.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="Apply this saved reranker.")]


@dataclass(frozen=True, kw_only=True)
class CandidateOptions(PairOptions):
    """The file of candidates, and its columns."""

    candidates: Annotated[
        Path, Argument(metavar="CANDIDATES", help="A table of the pairs that may be shown.")
    ]
    score: Annotated[
        str | None, Option(metavar="COL", help="The column of scores: higher is better.")
    ] = None
    rank: Annotated[
        str | None, Option(metavar="COL", help="In place of scores, a column of ranks.")
    ] = None
    label: Annotated[
        str | None, Option(metavar="COL|none", help="The column with 1 for a real link, else 0.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """Return these options as the workflow takes them."""
        return vars(self) | {"label": weight_column(self.label)}


def rerank(
    *,
    context: Context,
    groups: UncertainGroupOptions,
    options: CandidateOptions,
    sides: ItemOptions,
    out: Out,
    report_to: ReportTo = None,
    k: K = 10,
    criterion: Criterion = "independence",
    strength: Strength = 1.0,
    block: Block = None,
    rules: ListRuleOptions,
    model: Model = None,
    save_model: SaveModel = None,
    keep_sensitive: KeepSensitive = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Choose fair top-k lists from the candidates of any ranker."""
    with progress(scheduler):
        result = workflows.rerank(
            out=out,
            report_to=report_to,
            block=block,
            model=model,
            save_model=save_model,
            keep_sensitive=keep_sensitive,
            n_jobs=jobs,
            **only_typed(context, {"k": k, "criterion": criterion, "strength": strength}),
            **rules.keywords(),
            **groups.keywords(),
            **options.keywords(),
            **vars(sides),
        )
    written = ", ".join(str(path) for path in result.written if path != save_model)
    saved = f"Wrote {save_model}. It holds each person's id and group: guard it like the data."
    show(result, f"Wrote {written}", saved if save_model else "")
