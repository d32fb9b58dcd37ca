"""The audit of any ranker's top-k lists."""

import logging
from collections.abc import Mapping
from typing import Any

from fairweave import audit, report
from fairweave._inputs.options import BOOLEAN, check_options, integer, number, one_of
from fairweave.errors import InputError, Option, OptionError
from fairweave.io import FilePath
from fairweave.io.networks import is_graph_file
from fairweave.io.tables import TableLike
from fairweave.workflows._files import check_out_folder, write_folder
from fairweave.workflows._limits import Limit, check_limits
from fairweave.workflows._list_files import ListFile, ListFiles, read_list_files
from fairweave.workflows._list_limits import check_lists
from fairweave.workflows._networks import ItemOptions, PairReader
from fairweave.workflows._options import Names, pop_groups, pop_options, refuse_unknown
from fairweave.workflows._results import AuditResult
from fairweave.workflows._warnings import recorded_warnings

_RULES = {
    "k": integer(1) | one_of(None),
    "directed": BOOLEAN,
    "cross_share": number(0, 1) | one_of(None),
}
# For each option, those without which it means nothing.
_NEEDS = {
    "before_rank": ["before"],
    "before_score": ["before"],
    "min_recall": ["held_out"],
    "max_recall_loss": ["held_out", "before"],
    "max_audience_gap": ["users"],
}
_ONLY_FOR_NODES = ("cross_share", "max_cross_gap", "max_parity_gap")

_log = logging.getLogger("fairweave")


def audit_lists(
    lists: TableLike,
    *,
    nodes: TableLike | None = None,
    users: TableLike | None = None,
    items: TableLike | None = None,
    item_group: Names | None = None,
    sensitive: Names | None = None,
    probabilities: Names | None = None,
    id: str | None = None,
    rank: str | None = None,
    score: str | None = None,
    k: int | None = None,
    edges: TableLike | None = None,
    held_out: TableLike | None = None,
    directed: bool = False,
    before: TableLike | None = None,
    before_rank: str | None = None,
    before_score: str | None = None,
    cross_share: float | Mapping[Any, float] | None = None,
    out: FilePath | None = None,
    max_cross_gap: float | None = None,
    max_parity_gap: float | None = None,
    max_exposure_gap: float | None = None,
    max_audience_gap: float | None = None,
    max_shown: int | None = None,
    min_recall: float | None = None,
    max_recall_loss: float | None = None,
    min_coverage: float | None = None,
    **options: Any,
) -> AuditResult:
    """Measure whom top-k lists show to whom, and whom they serve well.

    Parameters
    ----------
    lists : path-like or data frame
        A row for each recommendation: its source, its target, and a rank or a score. With
        neither, each list is in the order of its rows.
    nodes : path-like or data frame, optional
        A row for each node.
    users, items : path-like or data frame, optional
        In place of `nodes`, for lists that show items to users. `items` may be left out.
    item_group : str or list of str, optional
        The group columns of `items`. By default each item is its own group.
    sensitive : str or list of str, optional
        The group columns of `nodes` or `users`. Each is judged on its own.
    probabilities : list of str, optional
        In place of `sensitive`: a column for each group, with the chance of being in it.
    id : str, optional
        The id column of `nodes` or `users`. By default the one that holds the lists' ids.
    rank, score : str, optional
        The column that orders each list, if lower or if higher is better. By default so named.
    k : int, optional
        Count only the first k places. By default the length of the longest of `lists`.
        `max_recall_loss` needs it if the lists of `before` are longer.
    edges : path-like or data frame, optional
        The links that exist. They are no candidates, so parity leaves them out.
    held_out : path-like or data frame, optional
        Real links that the ranker has not seen, for recall, NDCG and MRR.
    directed : bool, default=False
        Whether those links run only from their first node to their second.
    before : path-like or data frame, optional
        Earlier lists to compare with.
    before_rank, before_score : str, optional
        As `rank` and `score`, for `before`.
    cross_share : float or dict, optional
        The wanted cross-group share, of all groups or of the named ones. By default parity.
    out : path-like, optional
        A folder for ``report.html`` and ``report.json``.
    max_cross_gap, max_parity_gap : float, optional
        How far a group's cross-group share may be from the share that is reachable with its
        first places, and from the wanted share itself.
    max_exposure_gap : float, optional
        How far the exposure ratio of a group of 50 nodes, or 50 items, may be from 1.
    max_audience_gap : float, optional
        How far a group's share of an audience may be from its share of the users.
    max_shown : int, optional
        The most lists that may show one node or item.
    min_recall, max_recall_loss : float, optional
        The least recall, and the largest share of it that a group may lose against `before`.
        A loss that chance explains does not count.
    min_coverage : float, optional
        A limit passes only if its measure covers this share of the data. By default 0.8, and 0.5
        for the cross-group share, which needs the groups of both ends. Unless this is 0, no group
        of 10 or more may be without lists, or have under 10 that go to under half of it.
    **options
        Those for groups, pairs, items and reading, in docs/workflows.md.

    Returns
    -------
    AuditResult
        Its ``report.findings`` is a `fairweave.audit.ListComparison`. A missed limit raises
        nothing: see `passed`.

    Examples
    --------
    >>> import polars as pl
    >>> nodes = pl.DataFrame({"id": list("abcd"), "sex": list("ffmm")})
    >>> lists = pl.DataFrame({"source": list("abcd"), "target": list("bada"), "rank": [1] * 4})
    >>> result = audit_lists(lists, nodes=nodes, sensitive="sex", max_shown=1)
    >>> result.report.findings.after.cross_share, result.passed
    (0.25, False)
    """
    _refuse_idle_options(locals())
    sensitive, grouping = pop_groups(sensitive, probabilities, options)
    reader = PairReader.from_keywords(nodes, sensitive, id, options)
    has_no_table = nodes is None and users is None and items is None
    if has_no_table and edges is not None and is_graph_file(edges):  # It may hold the groups.
        pop_options(options, ItemOptions)
    else:
        reader = reader.with_items(users, items, item_group, options)
    refuse_unknown(options)
    check_options(_RULES, k=k, directed=directed)
    for share in cross_share.values() if isinstance(cross_share, Mapping) else [cross_share]:
        check_options(_RULES, cross_share=share)
    limits = [
        Limit("max_cross_gap", "cross_gap", max_cross_gap, highest=1),
        Limit("max_parity_gap", "parity_gap", max_parity_gap, highest=1),
        Limit("max_exposure_gap", "exposure_gap", max_exposure_gap),
        Limit("max_audience_gap", "audience_gap", max_audience_gap, highest=1),
        Limit("max_shown", "most_shown", max_shown),
        Limit("min_recall", "recall", min_recall, highest=1),
        Limit("max_recall_loss", "recall_loss", max_recall_loss, highest=1),
    ]
    check_limits(limits, min_coverage or 0)
    check_out_folder(out, [lists, nodes, users, items, edges, held_out, before])

    with recorded_warnings() as warnings:
        earlier = None if before is None else ListFile(before, before_rank, before_score)
        files = read_list_files(
            reader, ListFile(lists, rank, score), earlier, edges, held_out, directed
        )
        grouped = reader.group_nodes(files.sides.nodes, grouping, edges=edges)
        k = k or _common_length(files, has_limit=max_recall_loss is not None)
        _log.info("Measuring the lists")
        findings = audit.compare_recommendations(
            files.lists,
            files.before,
            sensitive_features=grouped.groups,
            k=k,
            adjacency=files.edges,
            held_out=files.held_out,
            directed=directed,
            item_groups=reader.group_items(files.sides.items),
            target=cross_share,
        )

    content = report.ListsReport(
        pairs=files.summary,
        table=grouped.summary,
        findings=findings,
        items=reader.summarize_items(files.sides.items),
        checks=check_lists(findings, limits, min_coverage),
        warnings=tuple(warnings),
    )
    return AuditResult(report=content, written=write_folder(out, content).written)


def _common_length(files: ListFiles, has_limit: bool) -> int:
    """Return the length of the longest new list. Cutting the earlier ones must not hide a loss."""
    length = int(files.lists.ranks.max())
    if has_limit and files.before is not None and (earlier := files.before.ranks.max()) > length:
        raise InputError(
            f"The earlier lists have up to {earlier:,} places, and the new ones {length:,}. "
            "Say how many places people see with ",
            Option("k"),
            ", so that shorter lists cannot hide a loss of recall.",
        )
    return length


def _refuse_idle_options(arguments: dict[str, Any]) -> None:
    """Stop at an option that would have no effect. A limit must not pass for want of a measure."""
    given = {name for name, value in arguments.items() if value is not None}
    for name, needed in _NEEDS.items():
        for other in needed:
            if name in given and other not in given:
                raise OptionError(Option(name), " needs ", Option(other), ".")
    if "users" not in given:
        return
    for name in given.intersection(_ONLY_FOR_NODES):
        instead = "Lists of items have ", Option("max_audience_gap"), "."
        raise OptionError(Option(name), " is for lists of people. ", *instead)
    if "max_exposure_gap" in given and not arguments["item_group"]:
        raise OptionError(Option("max_exposure_gap"), " needs ", Option("item_group"), ".")
