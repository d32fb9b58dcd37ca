"""The transformer from a mixed table to points."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.options import Rule, check_options, integer, one_of
from fairweave._inputs.state import OBJECT, ListOf, SavedState
from fairweave.errors import InputError
from fairweave.preprocessing._decisions import leave_out, plan_column
from fairweave.preprocessing._recipes import apply_recipe, feature_names, is_valid_recipe

_NAMES = Rule(lambda value: isinstance(value, list | tuple), "a list of column names")
_RULES = {"features": _NAMES | one_of(None), "exclude": _NAMES, "max_categories": integer(2)}


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a data frame of numbers, text and dates into points with sensible distances.

    Numbers and dates are standardised, and the median fills their missing cells. Text is
    one-hot encoded, without regard to case or spare spaces. Any two categories, or the
    two values of a flag, lie as far apart as two typical rows of a standardised column.
    Ids, free text and constant columns are left out.

    Parameters
    ----------
    features : list of str, optional
        The only columns to use. They are used even if they look like ids or free text.
    exclude : list of str, default=()
        Columns to leave out, such as the sensitive ones.
    max_categories : int, default=20
        The most values of a text column to tell apart. Rarer ones are pooled, together with
        any that `transform` sees for the first time.

    Attributes
    ----------
    decisions_ : list of Decision
        For each input column, a dict of its name, the action taken and the reason.
    recipes_ : list of dict
        For each column in use, its name and its encoding. Like `decisions_`, plain JSON data.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"age": [20, 30, None, 70], "job": ["Cook", "cook ", "vet", "vet"]})
    >>> TableEncoder().fit(table).get_feature_names_out().tolist()
    ['age', 'job=vet']
    """

    _saved_state = SavedState(
        {"decisions": ListOf(OBJECT, make=list), "recipes": ListOf(OBJECT, "recipes", list)},
        is_valid=lambda encoder: all(map(is_valid_recipe, encoder.recipes_)),
    )

    def __init__(
        self,
        *,
        features: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        max_categories: int = 20,
    ) -> None:
        self.features = features
        self.exclude = exclude
        self.max_categories = max_categories

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide what becomes of each column.

        Parameters
        ----------
        X : data frame, or dict of series
        y : ignored

        Returns
        -------
        self
        """
        check_options(_RULES, **self.get_params())
        features = [str(name) for name in self.features or ()]
        exclude = [str(name) for name in self.exclude]
        decisions, recipes = [], []
        for name, column in _columns_by_name(X, required=features + exclude).items():
            if name in exclude or (self.features is not None and name not in features):
                plan = leave_out("asked")
            else:
                forced = name in features
                plan = plan_column(name, column, max_categories=self.max_categories, forced=forced)
            decisions.append(plan.decision(name))
            if plan.recipe is not None:
                recipes.append({"column": name, **plan.recipe})
        if not recipes:
            why = "".join(f" {d['column']!r} is left out: {d['reason']}." for d in decisions[:3])
            raise InputError(f"No column can serve as a feature.{why} Add or name some that vary.")
        self.decisions_ = decisions
        self.recipes_ = recipes
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Turn rows into points.

        Parameters
        ----------
        X : data frame, or dict of series
            Its columns are found by name, in any order.

        Returns
        -------
        ndarray of float64, shape (n_rows, n_features)
        """
        check_is_fitted(self)
        columns = _columns_by_name(X, required=[recipe["column"] for recipe in self.recipes_])
        features = [apply_recipe(recipe, columns[recipe["column"]]) for recipe in self.recipes_]
        return np.hstack(features)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each output feature, such as "age" or "job=vet"."""
        check_is_fitted(self)
        names = [name for recipe in self.recipes_ for name in feature_names(recipe)]
        return np.array(names, dtype=object)

    def source_columns(self) -> list[str]:
        """Return the input column that each output feature comes from."""
        check_is_fitted(self)
        return [recipe["column"] for recipe in self.recipes_ for _ in feature_names(recipe)]


def _columns_by_name(X: Any, *, required: list[str]) -> dict[str, nw.Series]:
    """Return the columns of a data frame or a dict of series, which must have those `required`."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        X = frame.to_dict()
    elif not (isinstance(X, Mapping) and all(map(nw.dependencies.is_into_series, X.values()))):
        raise InputError(f"TableEncoder takes a data frame, not {type(X).__name__}.")
    columns = {str(name): nw.from_native(column, series_only=True) for name, column in X.items()}
    for name in required:
        if name not in columns:
            raise InputError(f"The table has no column {name!r}.")
    return columns
