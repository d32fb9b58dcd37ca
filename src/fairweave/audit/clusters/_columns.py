"""One pass over the user's own columns, for the clusters' profiles and the group's proxies."""

from collections.abc import Collection
from typing import Any

import narwhals as nw
import numpy as np

from fairweave._inputs.columns import read_numbers, read_texts
from fairweave._inputs.groups import Groups, encode_values
from fairweave.audit.clusters._profiles import (
    Profile,
    Trait,
    category_traits,
    make_profile,
    mean_traits,
)
from fairweave.audit.clusters._proxies import MAX_CATEGORIES, Proxy, decile_codes, proxy_strength
from fairweave.errors import InputError, Option
from fairweave.preprocessing import plan_column


def describe_columns(
    table: Any, clusters: Groups, groups: Groups, features: Collection[str] | None
) -> tuple[tuple[Profile, ...], tuple[Proxy, ...]]:
    """Return each cluster's profile in `features`, and all columns as proxies, strongest first."""
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or len(frame) != len(clusters):
        wanted = f"a data frame with {len(clusters):,} rows, one per label"
        raise InputError(Option("table"), f" must be {wanted}.")

    traits_by_cluster: list[list[Trait]] = [[] for _ in clusters.names]
    proxies = []
    for column in frame.iter_columns():
        name = str(column.name)
        if name in groups.columns:
            continue
        plan = plan_column(name, column, max_categories=MAX_CATEGORIES, forced=False)
        if plan.cause == "nested":
            continue
        is_feature = None if features is None else name in features
        is_profiled = plan.kind != "left out" and is_feature is not False
        if plan.kind in ("number", "date"):
            values = read_numbers(column)
            codes = decile_codes(values)
            traits = mean_traits(name, plan.kind, values, clusters) if is_profiled else {}
        else:
            categories, codes = _read_categories(column)
            traits = category_traits(name, categories, codes, clusters) if is_profiled else {}
        for cluster, trait in traits.items():
            traits_by_cluster[cluster].append(trait)
        strength = proxy_strength(codes, groups)
        if strength is not None:
            proxies.append(Proxy(name, strength, is_feature))

    profiles = map(make_profile, clusters.names, clusters.sizes.tolist(), traits_by_cluster)
    return tuple(profiles), tuple(sorted(proxies, key=lambda proxy: -proxy.strength))


def _read_categories(column: nw.Series) -> tuple[list[str], np.ndarray]:
    """Return each category's commonest spelling, and each row's category."""
    spellings = encode_values(column)
    folded, _ = read_texts(column)  # one for each spelling
    rarest_first = np.argsort(spellings.sizes, stable=True)
    commonest = {folded[spelling]: spellings.names[spelling] for spelling in rarest_first}
    category_of = {text: category for category, text in enumerate(commonest)}
    spelling_categories = np.array([category_of[text] for text in folded])
    return list(commonest.values()), spelling_categories[spellings.codes]
