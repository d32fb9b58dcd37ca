"""Recipes: how a column becomes features, as plain JSON data that a model file holds.

A recipe either scales numbers, by its "center", "scale" and "fill", or one-hot encodes its
"categories". The encoder adds the name of the "column".

All columns weigh about alike. Two random rows of a standardised column lie a squared distance
of 2 apart on average, and two different categories lie exactly that far apart, however rare.
"""

import math
from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np

from fairweave._inputs.columns import read_numbers, read_texts

Recipe = dict[str, Any]


def scaling_recipe(values: np.ndarray) -> Recipe:
    """Return the recipe that standardises finite `values`, of which at least two differ."""
    ordered = np.sort(values)
    distinct = np.r_[ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]]
    unit = np.abs(distinct).max()  # Squares of the values themselves may overflow.
    if len(distinct) == 2:
        # A flag is a category in all but type. Standardising would blow up a rare one.
        center = np.mean(distinct / unit)
        scale = np.ptp(distinct / unit) / math.sqrt(2)
    else:
        center = np.mean(values / unit)
        scale = np.std(values / unit)
    median = ordered[(len(values) - 1) // 2 : len(values) // 2 + 1].mean()
    return {"center": float(center * unit), "scale": float(scale * unit), "fill": float(median)}


def one_hot_recipe(categories: Iterable[str]) -> Recipe:
    """Return the recipe that tells these folded texts apart, and pools all others."""
    return {"categories": sorted(categories)}


def is_valid_recipe(recipe: Recipe) -> bool:
    """Tell whether a recipe from a model file can be applied."""
    if not isinstance(recipe["column"], str):
        return False
    if "categories" in recipe:
        return all(isinstance(text, str) for text in recipe["categories"])
    return bool(np.isfinite([recipe["center"], recipe["fill"], 1 / recipe["scale"]]).all())


def feature_names(recipe: Recipe) -> list[str]:
    """Name the features that `apply_recipe` returns."""
    if "categories" not in recipe:
        return [recipe["column"]]
    categories = recipe["categories"]
    shown = categories[1:] if len(categories) == 2 else categories
    return [f"{recipe['column']}={text}" for text in shown]


def apply_recipe(recipe: Recipe, column: nw.Series) -> np.ndarray:
    """Return the column's features, of shape (n_rows, n_features)."""
    if "categories" in recipe:
        return _one_hot(column, recipe["categories"])
    values = read_numbers(column)
    values = np.where(np.isnan(values), recipe["fill"], values)
    return ((values - recipe["center"]) / recipe["scale"])[:, None]


def _one_hot(column: nw.Series, categories: list[str]) -> np.ndarray:
    """Return each row's point. Pooled and new values lie at the origin."""
    position = {text: index for index, text in enumerate(categories)}
    # One point for each category, and the origin last. Two categories need only one axis.
    if len(position) == 2:
        points = np.array([[-1.0], [1.0], [0.0]]) / math.sqrt(2)
    else:
        points = np.eye(len(position) + 1, len(position))
    texts, codes = read_texts(column)
    point_of_text = np.array([position.get(text, -1) for text in texts], dtype=np.intp)
    return points[point_of_text[codes]]
