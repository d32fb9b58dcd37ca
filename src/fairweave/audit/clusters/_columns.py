"""One pass over the user's own columns, for the clusters' profiles and the group's proxies."""

from collections.abc import Collection
from typing import Any

import narwhals as nw
import numpy as np

from fairweave._inputs.columns import Texts, read_texts
from fairweave._inputs.groups import Groups
from fairweave._inputs.people import MIN_PEOPLE, count_people, find_people
from fairweave._inputs.row_counters import index_columns
from fairweave.audit.clusters._profiles import (
    Profile,
    Trait,
    category_traits,
    make_profile,
    mean_traits,
)
from fairweave.audit.clusters._proxies import MAX_CATEGORIES, Proxy, decile_codes, proxy_strength
from fairweave.preprocessing import plan_column


def describe_columns(
    frame: nw.DataFrame,
    clusters: Groups,
    groups: Groups,
    features: Collection[str] | None,
    people: np.ndarray | None,
    encoder: Any,
) -> tuple[tuple[Profile, ...], tuple[Proxy, ...]]:
    """Return each cluster's profile in `features`, and all columns as proxies, strongest first.

    `people` is each row's person, as a code. Any `encoder` says how to read the columns.
    """
    columns = {str(column.name): column.alias("") for column in frame.iter_columns()}
    if people is None and (found := find_people(columns)):
        _, people = found
    recipes = {} if encoder is None else {each["column"]: each for each in encoder.recipes_}
    skipped = {*groups.columns, *(index_columns(list(columns)) - set(recipes))}

    traits_by_cluster: list[list[Trait]] = [[] for _ in clusters.names]
    proxies = []
    for name, column in columns.items():
        if name in skipped:
            continue
        rules = _rules_of(recipes[name], encoder.robust) if name in recipes else {}
        plan = plan_column(name, column, max_categories=MAX_CATEGORIES, people=people, **rules)
        if plan.cause == "nested":
            continue
        is_feature = None if features is None else name in features
        is_profiled = plan.recipe and "personal" not in plan.recipe and is_feature is not False
        traits = {}
        if plan.kind in ("number", "date"):
            assert plan.amounts is not None
            codes = decile_codes(plan.amounts)
            if is_profiled:
                traits = mean_traits(name, plan.kind, plan.amounts, clusters, people)
        else:
            texts = read_texts(column, rules.get("missing", ()))
            _, codes = texts.categories()
            if is_profiled:
                traits = category_traits(name, _commonest_spellings(texts), codes, clusters, people)
        for cluster, trait in traits.items():
            traits_by_cluster[cluster].append(trait)
        strength = proxy_strength(codes, groups, people)
        if strength is not None:
            proxies.append(Proxy(name, strength, is_feature))

    has_enough = count_people(clusters.codes, people, len(clusters.names)) >= MIN_PEOPLE
    sizes = clusters.sizes.tolist()
    profiles = map(make_profile, clusters.names, sizes, traits_by_cluster, has_enough)
    return tuple(profiles), tuple(sorted(proxies, key=lambda proxy: -proxy.strength))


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
