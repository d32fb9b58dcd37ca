"""The audit of any model's link scores."""

import logging
from typing import Any

from fairweave import report
from fairweave.io import FilePath
from fairweave.io.tables import TableLike
from fairweave.workflows._files import check_out_folder, write_folder
from fairweave.workflows._limits import MIN_COVERAGE, Limit, check_limits
from fairweave.workflows._list_files import refuse_ranked_lists
from fairweave.workflows._networks import PairReader
from fairweave.workflows._options import Names, pop_groups, refuse_unknown
from fairweave.workflows._results import AuditResult
from fairweave.workflows._score_audits import audit_scores, named_items
from fairweave.workflows._score_limits import check_scores
from fairweave.workflows._warnings import recorded_warnings

_log = logging.getLogger("fairweave")


def audit_links(
    scores: TableLike,
    *,
    nodes: TableLike | None = None,
    users: TableLike | None = None,
    items: TableLike | None = None,
    item_group: Names | None = None,
    sensitive: Names | None = None,
    probabilities: Names | None = None,
    id: str | None = None,
    score: str | None = None,
    label: str | None = None,
    directed: bool = False,
    as_scores: bool = False,
    out: FilePath | None = None,
    max_dp: float | None = None,
    max_ks: float | None = None,
    max_fnr: float | None = None,
    max_tnr: float | None = None,
    max_sufficiency: float | None = None,
    min_auc: float | None = None,
    min_coverage: float = MIN_COVERAGE,
    **options: Any,
) -> AuditResult:
    """Measure how a model's scores treat same-group and cross-group pairs.

    With `users`, it measures whether each item group scores alike for all groups of users.

    Parameters
    ----------
    scores : path-like or data frame
        A row for each scored pair. Parquet is read part by part.
    nodes : path-like or data frame, optional
        A row for each node.
    users : path-like or data frame, optional
        In place of `nodes`, if pairs run from users to items: a row for each user.
    items : path-like or data frame, optional
        A row for each item.
    item_group : str, optional
        The group column of `items`. By default each item is its own group.
    sensitive : str or list of str, optional
        The group columns of `nodes` or `users`. Each is measured and checked on its own.
    probabilities : list of str, optional
        In place of `sensitive`: a column of `nodes` for each group, with the chance of being in
        it. The figures are then expectations. A gap meets its limit only if it still does when
        divided by its reliability, and the reliability is at least 0.1.
    id : str, optional
        The id column of `nodes`. By default the one that holds the pairs' ids.
    score, label : str, optional
        The columns of the scores, and of 1 for a real link and 0 for none. By default those so
        named.
    directed : bool, default=False
        Whether a pair runs from its source to its target, as in `fairweave.audit_links`.
    as_scores : bool, default=False
        Measure and check the scores even if the pairs look like top-k lists. Otherwise ranked
        lists are refused, and no gap passes its limit if the choice of pairs may hide the bias.
    out : path-like, optional
        A folder for ``report.html`` and ``report.json``.
    max_dp, max_ks, max_fnr, max_tnr, max_sufficiency, min_auc : float, optional
        Limits on those measures of `fairweave.audit_links`.
    min_coverage : float, default=0.8
        A limit passes only if its measure covers this share of the pairs. Unless this is 0, the
        scores must also vary, each of the two sets that are compared must have 10 pairs, and no
        group of 10 nodes or more may be absent from the pairs.
    **options
        Those for groups, for pairs and for reading, in docs/workflows.md.

    Returns
    -------
    AuditResult
        A missed limit raises nothing: see `passed`.

    Examples
    --------
    >>> import polars as pl
    >>> nodes = pl.DataFrame({"id": list("abcd"), "sex": list("ffmm")})
    >>> ends = {"source": list("acab"), "target": list("bdcd")}
    >>> scores = pl.DataFrame(ends | {"score": [0.75, 0.75, 0.25, 0.25]})
    >>> result = audit_links(scores, nodes=nodes, sensitive="sex", max_dp=0.1)
    >>> result.report.findings.dp.value, result.passed
    (0.5, False)
    """
    sensitive, grouping = pop_groups(sensitive, probabilities, options)
    reader = PairReader.from_keywords(nodes, sensitive, id, options).with_items(
        users, items, item_group, options
    )
    refuse_unknown(options)
    limits = [
        Limit("max_dp", "dp", max_dp),
        Limit("max_ks", "ks", max_ks, highest=1),
        Limit("max_fnr", "fnr", max_fnr, highest=1),
        Limit("max_tnr", "tnr", max_tnr, highest=1),
        Limit("max_sufficiency", "sufficiency", max_sufficiency, highest=1),
        Limit("min_auc", "auc", min_auc, highest=1),
    ]
    check_limits(limits, min_coverage)
    check_out_folder(out, [scores, nodes, users, items])

    with recorded_warnings() as warnings:
        score_file, pairs_summary = reader.open_scores(scores, score=score, label=label)
        if not as_scores:
            refuse_ranked_lists(score_file)
        grouped = reader.group_nodes(score_file.nodes, grouping)
        _log.info("Measuring the gaps")
        findings = audit_scores(
            score_file.scored, grouped.groups, named_items(reader, score_file), directed
        )

    checks = check_scores(findings, limits, min_coverage, None if as_scores else score_file)
    content = report.ScoresReport(
        pairs_summary,
        grouped.summary,
        findings,
        checks=checks,
        warnings=tuple(warnings),
        items=reader.summarize_items(score_file.items),
    )
    return AuditResult(report=content, written=write_folder(out, content).written)
