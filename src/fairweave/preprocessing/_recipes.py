"""Recipes: how a column becomes features, as plain JSON data that a model file holds.

A recipe one-hot encodes its "categories", or else scales numbers by its "center" and "scale",
with "fill" for a missing cell. The encoder adds the name of the "column". The other keys are
optional, and apply in this order:

missing
    The folded texts that are codes for no value.
levels
    Folded texts in rising order. The number to scale is a text's position.
notation
    The decimal mark or the date format, if the numbers or dates come as text.
per_day
    The units in a day, if dates come as numbers that count from 1970.
log_unit
    A number x becomes asinh(x / log_unit), to which "center", "scale" and "fill" then refer.
lowest, highest
    The limits of the scaled number.
weight
    The features are multiplied by it.

"personal" marks a column that names people, and is a feature only because the user asked.

All columns weigh about alike. Two random rows of a standardised column lie a squared distance
of 2 apart on average, and two different categories lie exactly that far apart, however rare.
"""

import math
from typing import Any

import narwhals as nw
import numpy as np

from fairweave._inputs.columns import Texts, read_numbers, read_texts

Recipe = dict[str, Any]


def is_valid_recipe(recipe: Recipe) -> bool:
    """Tell whether a recipe from a model file can be applied."""
    lists = [recipe.get(key, []) for key in ("categories", "levels", "missing")]
    if not all(isinstance(each, list) for each in lists):
        return False
    texts = [
        recipe["column"],
        recipe.get("notation", ""),
        *(text for each in lists for text in each),
    ]
    numbers = [recipe.get(key, 0) for key in ("lowest", "highest", "weight")]
    numbers += [1 / recipe.get(key, 1) for key in ("per_day", "log_unit")]
    if "categories" not in recipe:
        numbers += [recipe["center"], recipe["fill"], 1 / recipe["scale"]]
    return all(isinstance(text, str) for text in texts) and bool(np.isfinite(numbers).all())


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
        features = _one_hot(read_texts(column, recipe.get("missing", ())), recipe["categories"])
    else:
        features = _scale(read_amounts(recipe, column), recipe)[:, None]
    return features * recipe["weight"] if "weight" in recipe else features


def read_amounts(recipe: Recipe, column: nw.Series) -> np.ndarray:
    """Return the numbers that a recipe scales, in the user's units, with NaN for missing cells."""
    missing = recipe.get("missing", ())
    if "levels" in recipe:
        texts = read_texts(column, missing)
        rank = {level: position for position, level in enumerate(recipe["levels"])}
        return np.array([rank.get(text, np.nan) for text in texts.folded], float)[texts.codes]
    values = read_numbers(column, missing, recipe.get("notation"))
    if "per_day" in recipe and not column.dtype.is_temporal():
        return values / recipe["per_day"]
    return values


@np.errstate(over="ignore")  # The limits catch what overflows.
def _scale(values: np.ndarray, recipe: Recipe) -> np.ndarray:
    if "log_unit" in recipe:
        values = np.arcsinh(values / recipe["log_unit"])
    values = np.where(np.isnan(values), recipe["fill"], values)
    values -= recipe["center"]
    values /= recipe["scale"]
    if "lowest" in recipe or "highest" in recipe:
        values.clip(recipe.get("lowest", -np.inf), recipe.get("highest", np.inf), out=values)
    return values


def _one_hot(texts: Texts, categories: list[str]) -> np.ndarray:
    """Return each row's point. Pooled and new values lie at the origin."""
    position = {text: index for index, text in enumerate(categories)}
    # One point for each category, and the origin last. Two categories need only one axis.
    if len(position) == 2:
        points = np.array([[-1.0], [1.0], [0.0]]) / math.sqrt(2)
    else:
        points = np.eye(len(position) + 1, len(position))
    point_of_text = np.array([position.get(text, -1) for text in texts.folded], dtype=np.intp)
    return points[point_of_text[texts.codes]]
