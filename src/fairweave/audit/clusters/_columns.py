"""One pass over the user's own columns, for the clusters' profiles and the group's proxies."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from fairweave._compute.threads import count_threads, each, use_own_threads
from fairweave._inputs.columns import Texts, read_texts
from fairweave._inputs.groups import UNKNOWN, Groups
from fairweave._inputs.people import find_people
from fairweave._inputs.row_counters import index_columns
from fairweave.audit.clusters._column_profiles import (
    ColumnProfile,
    category_profiles,
    mean_profiles,
)
from fairweave.audit.clusters._profiles import Profile, make_profiles
from fairweave.audit.clusters._proxies import MAX_CATEGORIES, Proxy, decile_codes, measure_proxy
from fairweave.audit.clusters._spread import single_attributes
from fairweave.preprocessing import plan_column

_ROWS_FOR_THREADS = 50_000
_MOST_THREADS = 4  # Each holds several copies of a column.


class ColumnFindings(NamedTuple):
    """The fields of `ClusterAudit` that come from a table."""

    profiles: tuple[Profile, ...]
    columns: tuple[ColumnProfile, ...]
    described: tuple[ColumnProfile, ...]
    proxies: tuple[Proxy, ...]


def describe_columns(
    frame: nw.DataFrame,
    clusters: Groups,
    groups: Groups,
    *,
    weights: np.ndarray | None,
    features: Collection[str] | None,
    describe: Collection[str],
    people: np.ndarray | None,
    encoder: Any,
    n_jobs: int | None,
) -> ColumnFindings:
    """Profile the clusters, and measure all columns as proxies.

    The arguments are as for `audit_clusters`, but `people` is each row's person as a code.
    """
    columns = {str(column.name): column.alias("") for column in frame.iter_columns()}
    if people is None and (found := find_people(columns, groups)):
        _, people = found
    recipes = {} if encoder is None else {one["column"]: one for one in encoder.recipes_}
    skipped = {*groups.columns, *(index_columns(list(columns)) - {*recipes, *describe})}
    if groups.probabilities is not None:
        skipped.update(groups.names)

    attributes = single_attributes(groups)

    def measure(name: str) -> tuple[list[ColumnProfile], Proxy | None]:
        column = columns[name]
        rules = _rules_of(recipes[name], encoder.robust) if name in recipes else {}
        if name in describe:
            rules = _rules_of_described(name, encoder)
        plan = plan_column(name, column, max_categories=MAX_CATEGORIES, people=people, **rules)
        if plan.cause == "nested":
            return [], None
        is_wanted = not features or name in features or name in describe
        is_profiled = is_wanted and plan.recipe and "personal" not in plan.recipe
        profiles = []
        if plan.kind in ("number", "date"):
            assert plan.amounts is not None
            assert plan.ordered is not None
            codes = decile_codes(plan.amounts, plan.ordered)
            if is_profiled:
                profiles = _amount_profiles(
                    name, plan.kind, plan.amounts, plan.ordered, clusters, people, weights
                )
        else:
            texts = read_texts(column, rules.get("missing", ()))
            _, codes = texts.categories()
            if is_profiled:
                spellings = _commonest_spellings(texts)
                profiles = category_profiles(name, spellings, codes, clusters, people, weights)
        is_feature = None if features is None else name in features
        return profiles, measure_proxy(name, codes, groups, attributes, people, is_feature)

    n_threads = min(count_threads(n_jobs), _MOST_THREADS) if len(frame) >= _ROWS_FOR_THREADS else 1
    with use_own_threads(n_threads):
        measured = each(measure, [name for name in columns if name not in skipped])
    profiles = [profile for of_column, _ in measured for profile in of_column]
    profiled = tuple(profile for profile in profiles if profile.column not in describe)
    proxies = [proxy for _, proxy in measured if proxy is not None]
    return ColumnFindings(
        profiles=make_profiles(profiled, clusters, people),
        columns=profiled,
        described=tuple(profile for profile in profiles if profile.column in describe),
        proxies=tuple(sorted(proxies, key=lambda proxy: -proxy.strength)),
    )


def _amount_profiles(
    name: str,
    kind: str,
    amounts: np.ndarray,
    ordered: np.ndarray,
    clusters: Groups,
    people: np.ndarray | None,
    weights: np.ndarray | None,
) -> list[ColumnProfile]:
    """Profile numbers or dates by their mean, but a column of 0 and 1 by its shares."""
    if kind == "number" and ((ordered == 0) | (ordered == 1)).all():
        codes = np.where(np.isnan(amounts), 2, amounts).astype(np.intp)
        return category_profiles(name, ["0", "1", UNKNOWN], codes, clusters, people, weights)
    return mean_profiles(name, kind, amounts, ordered, clusters, people, weights)


def _rules_of_described(name: str, encoder: Any) -> dict[str, Any]:
    """Return the keywords of `plan_column` for a column that the `encoder`, if any, left out."""
    missing = getattr(encoder, "missing", None) or ()
    return {
        "forced": True,
        "categorical": name in (getattr(encoder, "categorical", None) or ()),
        "missing": list(missing.get(name, ()) if isinstance(missing, Mapping) else missing),
        "robust": False,
    }


def _rules_of(recipe: dict[str, Any], robust: bool) -> dict[str, Any]:
    """Return the keywords of `plan_column` that read a column as its recipe does."""
    is_category = "categories" in recipe or "levels" in recipe
    missing = recipe.get("missing", [])
    return {"forced": True, "categorical": is_category, "missing": missing, "robust": robust}


def _commonest_spellings(texts: Texts) -> list[str]:
    """Return the usual spelling of each of `texts.categories()`."""
    commonest = dict.fromkeys(texts.folded, "")
    for spelling in np.argsort(texts.sizes, stable=True):
        commonest[texts.folded[spelling]] = texts.spellings[spelling]
    return list(commonest.values())
