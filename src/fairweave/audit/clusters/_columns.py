"""The user's own columns: those that set each cluster apart, and those that track the group."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from fairweave._inputs.groups import Groups, encode_groups
from fairweave.audit._findings import MIN_ROWS
from fairweave.errors import InputError
from fairweave.metrics import ratio
from fairweave.preprocessing import plan, read_numbers, read_texts

N_TRAITS = 3
MIN_DIFFERENCE = 0.2
MAX_VALUES = 20


@dataclass(frozen=True)
class Trait:
    """One way in which a cluster differs from the table.

    Attributes
    ----------
    column : str
    kind : {"number", "date", "category"}
    category : str or None
    value, overall : float
        The category's share or the column's mean, in the cluster and in the table. Dates are
        days from 1970.
    difference : float
        `value` minus `overall`, in standard deviations.
    """

    column: str
    kind: str
    category: str | None
    value: float
    overall: float
    difference: float


@dataclass(frozen=True)
class Profile:
    """A cluster's strongest traits. A cluster of under 10 rows has None."""

    cluster: str
    size: int
    traits: tuple[Trait, ...] | None


@dataclass(frozen=True)
class Proxy:
    """How closely a column tracks the group: Cramér's V, corrected for chance, from 0 to 1."""

    column: str
    strength: float
    is_feature: bool | None


def describe_columns(
    table: Any, clusters: Groups, groups: Groups, features: Collection[str] | None
) -> tuple[tuple[Profile, ...], tuple[Proxy, ...]]:
    """Return each cluster's profile in `features`, and all columns as proxies, strongest first."""
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or len(frame) != len(clusters):
        raise InputError(f"table must be a data frame with {len(clusters):,} rows, one per label.")
    traits: list[list[Trait]] = [[] for _ in clusters.names]
    proxies = []
    for column in frame.iter_columns():
        name = str(column.name)
        if name in groups.columns or column.dtype.is_nested() or column.dtype == nw.Binary:
            continue
        is_feature = None if features is None else name in features
        _, reason, recipe = plan(name, column, max_categories=MAX_VALUES, forced=False)
        found = {}
        if recipe and "categories" not in recipe:
            values = read_numbers(column)
            codes = _bands(values)
            if is_feature is not False:
                kind = "date" if reason.startswith("dates") else "number"
                found = _means(name, kind, values, clusters)
        else:
            spellings, codes = _categories(column)
            if recipe and is_feature is not False:
                found = _shares(name, spellings, codes, clusters)
        for cluster, trait in found.items():
            traits[cluster].append(trait)
        if (strength := association(codes, groups)) is not None:
            proxies.append(Proxy(name, strength, is_feature))
    profiles = tuple(
        Profile(name, size, _strongest(found) if size >= MIN_ROWS else None)
        for name, size, found in zip(clusters.names, clusters.sizes.tolist(), traits, strict=True)
    )
    return profiles, tuple(sorted(proxies, key=lambda proxy: -proxy.strength))


def association(codes: np.ndarray, groups: Groups) -> float | None:
    """Return Cramér's V with Bergsma's correction, among rows of known group."""
    is_known = ~groups.unknown[groups.codes]
    codes = codes[is_known]
    # Pooling rare values keeps a column of names from seeming to reveal every group.
    codes = np.where(np.bincount(codes)[codes] < MIN_ROWS, -1, codes)
    a, b = (np.unique(side, return_inverse=True)[1] for side in (codes, groups.codes[is_known]))
    n, shape = len(a), np.array([a.max(initial=0), b.max(initial=0)])
    if not shape.all() or shape.max() == n - 1:
        return None
    cells = _count(a, b)
    phi2 = (cells.data**2 / np.bincount(a)[cells.row] / np.bincount(b)[cells.col]).sum() - 1
    beyond_chance = max(0, phi2 - shape.prod() / (n - 1))
    return round(min(1.0, float(np.sqrt(beyond_chance / (shape - shape**2 / (n - 1)).min()))), 4)


def _count(a: np.ndarray, b: np.ndarray) -> sparse.coo_array:
    return sparse.csr_array((np.ones(len(a)), (a, b))).tocoo()


def _strongest(traits: list[Trait]) -> tuple[Trait, ...]:
    clear = (trait for trait in traits if abs(trait.difference) >= MIN_DIFFERENCE)
    return tuple(sorted(clear, key=lambda trait: -abs(trait.difference))[:N_TRAITS])


def _bands(values: np.ndarray) -> np.ndarray:
    """Cut numbers into tenths. A value that fills a tenth, and missing cells, stand alone."""
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known)
    if len(edges) > MAX_VALUES:
        edges = known[np.arange(1, 10) * len(known) // 10]
    repeated = edges[1:][edges[1:] == edges[:-1]]
    codes = np.searchsorted(edges, values) + np.searchsorted(repeated, values, "right")
    return np.where(np.isnan(values), 0, codes + 1)


def _categories(column: nw.Series) -> tuple[list[str], np.ndarray]:
    """Return each category's commonest spelling, and each row's category."""
    spelled, (texts, _) = encode_groups(column), read_texts(column)
    commonest = {texts[at]: spelled.names[at] for at in np.argsort(spelled.sizes, stable=True)}
    place = {text: at for at, text in enumerate(commonest)}
    return list(commonest.values()), np.array([place[text] for text in texts])[spelled.codes]


def _shares(
    name: str, spellings: list[str], codes: np.ndarray, clusters: Groups
) -> dict[int, Trait]:
    """Find each cluster's most over-represented category, among those that enough rows hold."""
    cells = _count(clusters.codes, codes)
    share = cells.data / clusters.sizes[cells.row]
    overall = np.bincount(codes)[cells.col] / len(codes)
    difference = (share - overall) / np.sqrt(overall * (1 - overall))
    return {
        int(cells.row[at]): Trait(
            name,
            "category",
            spellings[cells.col[at]],
            *(round(float(figures[at]), 3) for figures in (share, overall, difference)),
        )
        for at in np.argsort(difference, stable=True)
        if cells.data[at] >= MIN_ROWS and difference[at] > 0
    }


def _means(name: str, kind: str, values: np.ndarray, clusters: Groups) -> dict[int, Trait]:
    """Average each cluster, so that no single value can be worked out from the figures."""
    is_known, n_clusters = ~np.isnan(values), len(clusters.names)
    unit = float(np.abs(values[is_known]).max())  # Sums of the values themselves may overflow.
    values, codes = values[is_known] / unit, clusters.codes[is_known]
    offsets = np.abs(values - np.median(values))
    while True:
        # A value that outweighs the rest of its cluster would show through the mean.
        sizes, totals = np.bincount(codes, minlength=n_clusters), np.bincount(codes, offsets)
        is_safe = (sizes[codes] >= MIN_ROWS) & (2 * offsets <= totals[codes])
        if is_safe.all():
            break
        values, codes, offsets = values[is_safe], codes[is_safe], offsets[is_safe]
    if not len(values) or values.min() == values.max() or not (spread := values.std()):
        return {}
    means, overall = ratio(np.bincount(codes, values, n_clusters), sizes), values.mean()
    digits = 1 - int(np.floor(np.log10(spread) + np.log10(unit)))
    return {
        int(at): Trait(
            name,
            kind,
            None,
            round(float(means[at]) * unit, digits) + 0.0,
            round(float(overall) * unit, digits) + 0.0,
            round(float((means[at] - overall) / spread), 2),
        )
        for at in np.flatnonzero(sizes)
    }
