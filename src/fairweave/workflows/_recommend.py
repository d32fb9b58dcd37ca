"""Fair recommendations of items."""

import logging
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import clone

from fairweave import audit, io, report
from fairweave._inputs.options import Seed, check_options, number, one_of
from fairweave._inputs.wording import counted
from fairweave.errors import InputError, Option, OptionError
from fairweave.io import FilePath, networks
from fairweave.io.models import Bundle, model_bytes
from fairweave.io.points import grouping_to_extras
from fairweave.io.tables import TableLike, table_name, write_csv
from fairweave.links import FairRecommender, split_edges
from fairweave.links.lists import MissedRulesWarning
from fairweave.workflows._files import (
    HTML_REPORT,
    JSON_REPORT,
    LISTS_FILE,
    check_model_file,
    check_out_folder,
    write_folder,
)
from fairweave.workflows._list_rules import ListRules
from fairweave.workflows._networks import PairReader
from fairweave.workflows._options import Names, pop_groups, pop_options, refuse_unknown
from fairweave.workflows._results import PagedResult, reported_settings
from fairweave.workflows._warnings import recorded_warnings

CURVE_STRENGTHS = (0.0, 0.5, 1.0)

_RULES = {"min_weight": number(0) | one_of(None)}
_log = logging.getLogger("fairweave")


class RecommendReport(report.ListsReport):
    """The lists of `recommend` beside the base model's own, and a test on held-out interactions."""

    kind: ClassVar[str] = "recommend"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RecommendResult(PagedResult):
    """Fair recommendations of items, with their report.

    Attributes
    ----------
    recommendations : polars.DataFrame
        The columns "user", "rank", "item" and "score".
    bundle : fairweave.io.Bundle
        The `model` that was fitted on all interactions, with its `node_ids` and `item_ids`. It
        holds each user's group and items.
    """

    recommendations: pl.DataFrame
    bundle: Bundle


def recommend(
    interactions: TableLike,
    *,
    sensitive: Names | None = None,
    probabilities: Names | None = None,
    users: TableLike | None = None,
    id: str | None = None,
    items: TableLike | None = None,
    item_group: Names | None = None,
    out: FilePath | None = None,
    k: int = 10,
    strength: float = 1.0,
    weight: str | Literal[False] | None = None,
    min_weight: float | None = None,
    time: str | Literal[False] | None = None,
    block: TableLike | None = None,
    save_model: FilePath | None = None,
    keep_sensitive: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> RecommendResult:
    """Recommend items to users, so that each item group's audience mirrors the users.

    It holds out a tenth of the interactions to measure the model, and then learns from all.

    Parameters
    ----------
    interactions : path-like or data frame
        A row for each time that a user had an item.
    sensitive : str or list of str
        The users' group columns.
    probabilities : list of str, optional
        In place of `sensitive`, a column with the probability of each group.
    users : path-like or data frame, optional
        A row for each user. Without it, the group columns are those of `interactions`.
    id : str, optional
        The id column of `users`. By default the one that holds the interactions' users.
    items : path-like or data frame, optional
        A row for each item.
    item_group : str or list of str, optional
        The items' group columns, in `items` or else in `interactions`. By default each item is
        its own group.
    out : path-like, optional
        A folder for ``recommendations.csv``, ``report.html`` and ``report.json``.
    k, strength
        As for `FairRecommender`.
    weight : str or False, optional
        The column of ratings or counts. By default one with a name such as "rating" or "plays".
    min_weight : float, optional
        A row with a lower weight says that the user has had the item without liking it.
    time : str or False, optional
        The column of times. By default one with a name such as "timestamp". With times, the test
        is on the latest interactions.
    block : path-like or data frame, optional
        Pairs of a user and an item that no list may show.
    save_model : path-like, optional
        A file for the bundle. It holds each user's id, group and items.
    keep_sensitive : bool, default=False
        Keep the users' groups in the lists.
    random_state : int, generator or None, default=0
    n_jobs : int, default=-1
    **options
        Those for groups, lists, pairs, items and reading, in docs/workflows.md.

    Returns
    -------
    RecommendResult
        ``report.misses`` has a sentence for each rule that the lists could not meet.

    Examples
    --------
    >>> rows = [(u, "fm"[u % 2], f"film {(u + i) % 30}") for u in range(60) for i in range(4)]
    >>> seen = pl.DataFrame(rows, ["user", "sex", "film"], orient="row")
    >>> recommend(seen, sensitive="sex", k=3, strength=0).recommendations.shape
    (180, 4)
    """
    columns, grouping = pop_groups(sensitive, probabilities, options)
    rules = pop_options(options, ListRules)
    if users is None and id is not None:
        raise OptionError(Option("id"), " needs ", Option("users"), ".")
    if items is None and item_group and options.get("item_id") is None:
        items = interactions
    reader = PairReader.from_keywords(None, columns, id, options)
    reader = reader.with_items(interactions if users is None else users, items, item_group, options)
    refuse_unknown(options)
    if refused := [name for name in rules.changed() if name in ("cross_share", "per_list")]:
        raise OptionError("Items are in no user's group, so they take no ", Option(refused[0]), ".")
    check_options(_RULES, min_weight=min_weight)
    inputs = [interactions, users, items, block]
    check_out_folder(out, inputs, [LISTS_FILE])
    outputs = [Path(out, name) for name in ("", LISTS_FILE, HTML_REPORT, JSON_REPORT) if out]
    check_model_file(save_model, inputs, outputs)

    with recorded_warnings() as recorded:
        warnings.simplefilter("ignore", MissedRulesWarning)  # The report lists the misses itself.
        log = _read(reader, interactions, weight, time)
        user_nodes, item_nodes = log.sides.nodes, log.sides.targets
        groups, grouping, users_summary = reader.group_nodes(user_nodes, grouping)
        sides = {"sensitive_features": groups, "item_groups": reader.group_items(item_nodes)}
        notes = list(log.notes)
        rows = _Rows(log.pairs, _liked_weights(log.weights, min_weight, notes), log.times)
        blocked = reader.read_blocked(block, log.sides)

        model_rules = rules.for_model(groups, user_nodes)
        del model_rules["cross_share"], model_rules["per_list"]
        model = FairRecommender(
            k=k,
            strength=strength,
            n_jobs=n_jobs,
            random_state=random_state,
            **model_rules,
        )
        test = _test(model, rows, sides, blocked)
        _log.info("Learning from all interactions")
        lists = rows.fit(model, sides, blocked).recommend()
        before = model.with_strength(0).recommend() if strength else None
        findings = audit.compare_recommendations(lists, before, k=k, adjacency=rows.pairs, **sides)

    items_summary = reader.summarize_items(item_nodes)
    if users is None:
        users_summary = replace(users_summary, name=f"{users_summary.name} (by user)")
    if items_summary is not None and items is interactions:
        items_summary = replace(items_summary, name=f"{items_summary.name} (by item)")
    pairs_summary = report.PairsSummary(
        name=table_name(interactions),
        n_pairs=len(log.pairs),
        n_nodes=len(groups),
        n_unlisted=user_nodes.n_unlisted,
        notes=tuple(notes),
        n_items=len(item_nodes.ids),
    )
    content = RecommendReport(
        pairs=pairs_summary,
        table=users_summary,
        items=items_summary,
        findings=findings,
        test=test,
        settings=reported_settings(model) | {"min_weight": min_weight},
        misses=tuple(miss.sentence for miss in model.misses_),
        warnings=tuple(recorded),
    )
    kept = user_nodes.columns(grouping.columns_of(groups)) if keep_sensitive else []
    recommendations = networks.lists_frame(lists, user_nodes.ids, kept, item_ids=item_nodes.ids)
    bundle = Bundle(
        model,
        sensitive=grouping.columns_of(groups),
        id=user_nodes.id_column,
        node_ids=user_nodes.ids.to_list(),
        item_ids=item_nodes.ids.to_list(),
        extras=grouping_to_extras(grouping),
    )
    saved: tuple[Path, ...] = ()
    if save_model is not None:
        io.write_output(save_model, model_bytes(bundle))
        saved = (Path(save_model),)
    written = write_folder(out, content, {LISTS_FILE: partial(write_csv, recommendations)}).written
    return RecommendResult(
        report=content, recommendations=recommendations, bundle=bundle, written=written + saved
    )


class _Rows(NamedTuple):
    """Interactions as `FairRecommender.fit` takes them."""

    pairs: np.ndarray
    weights: np.ndarray | None
    times: np.ndarray | None

    @property
    def is_liked(self) -> np.ndarray:
        return np.ones(len(self.pairs), bool) if self.weights is None else self.weights > 0

    def take(self, rows: np.ndarray) -> "_Rows":
        weights = None if self.weights is None else self.weights[rows]
        times = None if self.times is None else self.times[rows]
        return _Rows(self.pairs[rows], weights, times)

    def fit(
        self, model: FairRecommender, sides: dict[str, Any], blocked: np.ndarray | None
    ) -> FairRecommender:
        return model.fit(
            self.pairs, weights=self.weights, times=self.times, exclude=blocked, **sides
        )


def _read(
    reader: PairReader,
    interactions: TableLike,
    weight: str | Literal[False] | None,
    time: str | Literal[False] | None,
) -> "networks.InteractionLog":
    _log.info("Reading %s", table_name(interactions))
    arguments = reader.arguments()
    users = arguments.pop("nodes")
    del arguments["same_nodes"]
    return networks.read_interactions(
        interactions, users, items=reader.items, weight=weight, time=time, **arguments
    )


def _liked_weights(
    weights: np.ndarray | None, min_weight: float | None, notes: list[str]
) -> np.ndarray | None:
    """Return the weights, with 0 for the rows that say that an item was not liked."""
    if weights is None:
        if min_weight is not None:
            raise OptionError(
                Option("min_weight"), " needs a column, given by ", Option("weight"), "."
            )
        return None
    is_liked = (weights > 0) & (weights >= (min_weight or 0))
    if not is_liked.any():
        raise InputError("No row has a weight above 0 that reaches ", Option("min_weight"), ".")
    if not is_liked.all():
        n_rows = counted(int((~is_liked).sum()), "row")
        notes.append(f"Taken as seen but not liked, for a low weight: {n_rows}.")
    return np.where(is_liked, weights, 0)


def _test(
    model: FairRecommender, rows: _Rows, sides: dict[str, Any], blocked: np.ndarray | None
) -> "audit.ListTest":
    """Train a copy of `model` without a tenth of the liked pairs, and audit its lists on them."""
    liked = rows.take(rows.is_liked)
    _, pairs, y_true = split_edges(
        liked.pairs,
        test_size=0.1,
        time=liked.times,
        n_nodes=len(sides["sensitive_features"]),
        item_groups=sides["item_groups"],
        random_state=model.random_state,
    )
    held_out = pairs[y_true == 1]
    _log.info("Holding out %s interactions for a test", f"{len(held_out):,}")
    to_keys = [sides["item_groups"].n_items, 1]
    is_test = np.isin(rows.pairs @ to_keys, held_out @ to_keys)
    if rows.times is not None:  # Later repeats of earlier pairs would show the future too.
        is_test |= rows.times >= rows.times[is_test & rows.is_liked].min()
    train = rows.take(~is_test)
    trained = train.fit(clone(model), sides, blocked)
    lists = {model.strength: trained.recommend()}
    for strength in set(CURVE_STRENGTHS) - set(lists):
        lists[strength] = trained.with_strength(strength).recommend()
    return audit.audit_list_test(
        dict(sorted(lists.items())),
        strength=model.strength,
        k=model.k,
        adjacency=train.pairs,
        held_out=held_out,
        **sides,
    )
