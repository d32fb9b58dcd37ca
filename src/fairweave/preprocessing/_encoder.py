"""The transformer from a mixed table to points."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.options import Rule, check_options, integer, one_of
from fairweave.errors import InputError
from fairweave.preprocessing import _recipes as recipes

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
        """Decide what becomes of each column of `X`, a data frame or a dict of series."""
        check_options(_RULES, **self.get_params())
        features, exclude = list(map(str, self.features or ())), list(map(str, self.exclude))
        columns = _columns(X, required=features + exclude)
        decisions, kept = [], []
        for name, column in columns.items():
            if name in exclude or (self.features is not None and name not in features):
                action, reason, recipe = recipes.LEFT_OUT, "as asked", None
            else:
                action, reason, recipe = recipes.plan(
                    name, column, max_categories=self.max_categories, forced=name in features
                )
            decisions.append(recipes.Decision(column=name, action=action, reason=reason))
            if recipe is not None:
                kept.append({"column": name, **recipe})
        if not kept:
            why = "".join(f" {d['column']!r} is left out: {d['reason']}." for d in decisions[:3])
            raise InputError(f"No column can serve as a feature.{why} Add or name some that vary.")
        self.decisions_, self.recipes_ = decisions, kept
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the rows of `X` as a float64 array. Columns are found by name, in any order."""
        check_is_fitted(self)
        columns = _columns(X, required=[recipe["column"] for recipe in self.recipes_])
        return np.hstack([recipes.apply(r, columns[r["column"]]) for r in self.recipes_])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each output feature, such as "age" or "job=vet"."""
        check_is_fitted(self)
        return np.array([name for r in self.recipes_ for name in recipes.feature_names(r)], object)

    def source_columns(self) -> list[str]:
        """Return the input column that each output feature comes from."""
        check_is_fitted(self)
        return [r["column"] for r in self.recipes_ for _ in recipes.feature_names(r)]


def _columns(X: Any, *, required: list[str]) -> dict[str, nw.Series]:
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
