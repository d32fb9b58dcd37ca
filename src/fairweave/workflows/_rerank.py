"""Fair lists from the candidates of any ranker."""

import logging
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import polars as pl

from fairweave import audit, io, report
from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import N_JOBS, check_options
from fairweave.errors import Option, OptionError
from fairweave.io import FilePath
from fairweave.io.models import Bundle, model_bytes
from fairweave.io.networks import ListLayout, ScoreFile
from fairweave.io.points import grouping_to_extras, saved_grouping
from fairweave.io.tables import Grouping, TableLike, write_pieces
from fairweave.links import FairReranker
from fairweave.links.lists import ListOptions
from fairweave.workflows._bundles import check_same_columns, open_bundle, origin_name
from fairweave.workflows._candidates import read_candidates
from fairweave.workflows._chosen_lists import (
    ChosenLists,
    after_and_before,
    fitted_lists,
    lists_table,
)
from fairweave.workflows._files import (
    HTML_REPORT,
    JSON_REPORT,
    check_model_file,
    check_out_file,
    check_out_folder,
    check_outside_input_folders,
    paths_among,
    write_folder,
)
from fairweave.workflows._list_rules import ListRules
from fairweave.workflows._networks import PairReader
from fairweave.workflows._options import Names, pop_groups, pop_options, refuse_unknown
from fairweave.workflows._results import PagedResult, reported_settings
from fairweave.workflows._saved_reranker import (
    apply_reranker,
    check_block_is_given,
    check_same_kind,
    check_same_scale,
    drift_misses,
    fit_extras,
)
from fairweave.workflows._warnings import recorded_warnings

_log = logging.getLogger("fairweave")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RerankResult(PagedResult):
    """Fair lists, with the audit of the ranker's own top k beside theirs.

    Attributes
    ----------
    recommendations : polars.DataFrame
        The source, the rank, the target and the score, under the input's column names.
    bundle : fairweave.io.Bundle
        The reranker and its ids, to apply to other candidates as `model`. It holds each
        person's group.
    """

    bundle: Bundle
    _table: Callable[[], pl.DataFrame]

    @cached_property
    def recommendations(self) -> pl.DataFrame:
        """The lists, in the order in which their sources first occur among the candidates."""
        return self._table()


def rerank(
    candidates: TableLike,
    *,
    nodes: TableLike | None = None,
    users: TableLike | None = None,
    items: TableLike | None = None,
    item_group: Names | None = None,
    sensitive: Names | None = None,
    probabilities: Names | None = None,
    id: str | None = None,
    score: str | None = None,
    rank: str | None = None,
    label: str | Literal[False] | None = None,
    out: FilePath | None = None,
    report_to: FilePath | None = None,
    k: int | None = None,
    criterion: str | None = None,
    strength: float | None = None,
    block: TableLike | None = None,
    model: Any = None,
    save_model: FilePath | None = None,
    keep_sensitive: bool = False,
    n_jobs: int | None = -1,
    **options: Any,
) -> RerankResult:
    """Choose fair top-k lists from the candidates of any ranker.

    Parameters
    ----------
    candidates : path-like or data frame
        A row for each pair that may be shown, in any order. A repeated pair keeps its best
        score, and a node is never shown to itself. Parquet is read part by part.
    nodes : path-like or data frame, optional
        A row for each node, if people are shown to people.
    users, items : path-like or data frame, optional
        In place of `nodes`, if items are shown to users: a row for each user, and for each item.
        The table of items is needed only for `item_group`.
    item_group : str or list of str, optional
        The group columns of `items`. By default each item is its own group.
    sensitive : str or list of str, optional
        The group columns of `nodes` or `users`.
    probabilities : list of str, optional
        In place of `sensitive`: a column for each group, with the chance of being in it.
    id : str, optional
        The id column of `nodes` or `users`. By default the one that holds the candidates' ids.
    score, rank : str, optional
        The column in which higher is better, or the one in which lower is. By default those so
        named, the scores first. A file with neither lists each source's best candidate first.
    label : str or False, optional
        The column with 1 for a real link and 0 for none. By default "label", if there is one.
        Separation and sufficiency need it, and with it the report gives the cost in hits.
        With False, no column holds labels.
    out : path-like, optional
        A .csv or .parquet file for the lists.
    report_to : path-like, optional
        A folder for ``report.html`` and ``report.json``.
    k : int, default=10
    criterion : {"independence", "separation", "sufficiency"}, default="independence"
    strength : float, default=1.0
        As for `FairReranker`.
    block : path-like or data frame, optional
        Pairs that no list may show. Between people, a pair is blocked both ways. A `model` that
        was learned with some needs them again.
    model : path-like or fairweave.io.Bundle, optional
        Apply this earlier reranker, with its own options and prices. Ids are matched to its own,
        and new ones are welcome.
    save_model : path-like, optional
        A file for the bundle. It holds each person's id and group.
    keep_sensitive : bool, default=False
        Keep the people's groups in the lists.
    n_jobs : int, default=-1
    **options
        Those for lists, groups, pairs, items and reading, in docs/workflows.md.

    Returns
    -------
    RerankResult
        ``report.misses`` has a sentence for each rule that the candidates could not meet.

    Examples
    --------
    >>> from itertools import permutations
    >>> people = pl.DataFrame({"id": range(60), "sex": ["f", "m"] * 30})
    >>> pairs = pl.DataFrame(list(permutations(range(60), 2)), ["user", "friend"], orient="row")
    >>> scores = pairs.with_columns(score=((pl.col("user") - pl.col("friend")) % 2 == 0) * 0.9)
    >>> result = rerank(scores, nodes=people, sensitive="sex", k=4)
    >>> result.recommendations.columns
    ['user', 'rank', 'friend', 'score']
    >>> lists = result.report.findings
    >>> round(lists.before.cross_share, 1), round(lists.after.cross_share, 1)
    (0.0, 0.5)
    """
    sensitive, grouping = pop_groups(sensitive, probabilities, options)
    reader = PairReader.from_keywords(nodes, sensitive, id, options)
    reader = reader.with_items(users, items, item_group, options)
    rules = pop_options(options, ListRules)
    refuse_unknown(options)
    check_options({"n_jobs": N_JOBS}, n_jobs=n_jobs)
    named: dict[str, Any] = {"k": k, "criterion": criterion, "strength": strength}
    given = {name: value for name, value in named.items() if value is not None}
    _check_outputs(out, report_to, save_model, [candidates, reader.nodes, items, block, model])
    if model is None:
        ListOptions.of(FairReranker(**given, **vars(rules)), has_items=users is not None)
        bundle = None
    else:
        _refuse_with_model([*given, *rules.changed()], grouping)
        bundle = open_bundle(model, FairReranker, "rerank")
        check_same_columns(bundle.sensitive, reader.sensitive)
        check_same_kind(bundle, users is not None, bool(item_group))
        check_block_is_given(bundle, block is not None)
        reader = replace(reader, sensitive=list(bundle.sensitive) or reader.sensitive)
        grouping = saved_grouping(bundle) if bundle.sensitive else grouping

    with recorded_warnings() as warnings, use_threads(n_jobs):
        file, pairs_summary = reader.open_scores(
            candidates, content="candidates", score=score, rank=rank, label=label
        )
        if bundle is not None:
            check_same_scale(bundle, file)
        groups, grouping, nodes_summary = reader.group_nodes(file.nodes, grouping)
        catalog = reader.group_items(file.items)
        notes = list(pairs_summary.notes)
        parts, links = read_candidates(file, reader.read_blocked(block, file.sides), notes)
        _log.info("Choosing the lists")
        if bundle is None:
            reranker = FairReranker(**given, **rules.for_model(groups, file.nodes), n_jobs=n_jobs)
            fitted = reranker.fit_candidates(parts, groups, catalog, links=links)
            chosen = fitted.then(fitted_lists, reranker.prices_)
            del fitted
        else:
            reranker = bundle.model
            chosen = apply_reranker(bundle, parts, file.sides, groups, catalog, notes)
        del parts  # They may fill most of the memory.
        kept = file.nodes.columns(grouping.columns_of(groups)) if keep_sensitive else []
        layout = ListLayout.of(file, kept)
        lists = chosen.fetch()
        # Workers encode their lists while these are measured here.
        pieces = None if out is None else chosen.then(ChosenLists.pieces, layout, out)

        _log.info("Measuring the lists before and after")
        findings = audit.compare_recommendations(
            *after_and_before(lists),
            sensitive_features=groups,
            held_out=links,
            directed=True,
            item_groups=catalog,
            target=reranker.cross_share,
        )

    if bundle is None:
        misses = tuple(miss.sentence for miss in reranker.misses_)
        extras = fit_extras(file, findings.after, has_block=block is not None)
        bundle = _bundle_of(reranker, file, groups, grouping, extras)
    else:
        misses = drift_misses(bundle, findings.after)
    content = report.RerankReport(
        pairs=replace(pairs_summary, notes=tuple(notes)),
        table=nodes_summary,
        items=reader.summarize_items(file.items),
        findings=findings,
        settings=reported_settings(bundle.model) | {"model": origin_name(model)},
        misses=misses,
        warnings=tuple(warnings),
    )
    if out is not None and pieces is not None:
        _log.info("Writing the lists")
        write_pieces(chain.from_iterable(pieces.fetch()), out)
    if save_model is not None:
        io.write_output(save_model, model_bytes(bundle))
    written = (*paths_among([out, save_model]), *write_folder(report_to, content).written)
    table = partial(lists_table, [part.shown for part in lists], layout)
    return RerankResult(report=content, bundle=bundle, written=written, _table=table)


def _check_outputs(
    out: FilePath | None, report_to: FilePath | None, save_model: FilePath | None, inputs: list[Any]
) -> None:
    """Stop now if an output cannot be written, or would replace another file of the run."""
    check_outside_input_folders(out, inputs)
    check_out_file(out, inputs, [".csv", ".parquet"])
    check_out_folder(report_to, inputs)
    reports = []
    if report_to is not None:
        if out is not None and Path(out).resolve() == Path(report_to).resolve():
            raise OptionError(Option("report_to"), " and ", Option("out"), " name the same file.")
        reports = [report_to, Path(report_to, HTML_REPORT), Path(report_to, JSON_REPORT)]
    check_model_file(save_model, inputs, [out, *reports])


def _refuse_with_model(given: list[str], grouping: Grouping) -> None:
    """Stop at the first of the `given` options, or of the grouping's, as a model has its own."""
    for cut in grouping.bands.values():
        given.append("quantiles" if isinstance(cut, int) else "bands")
    if grouping.unknown:
        given.append("unknown")
    if given:
        raise OptionError("A saved ", Option("model"), " has its own ", Option(given[0]), ".")


def _bundle_of(
    reranker: FairReranker,
    file: ScoreFile,
    groups: Groups,
    grouping: Grouping,
    extras: dict[str, Any],
) -> Bundle:
    """Return what a later run needs. It is the same whatever the threads were."""
    return Bundle(
        copy(reranker).set_params(n_jobs=-1),
        sensitive=grouping.columns_of(groups),
        id=file.nodes.id_column,
        node_ids=file.nodes.ids.to_list(),
        item_ids=None if file.items is None else file.items.ids.to_list(),
        extras=grouping_to_extras(grouping) | extras,
    )
