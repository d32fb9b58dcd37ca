"""The steps from a table to a saved model's input, whether a bundle or a Pipeline holds them."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import polars as pl

from fairweave._inputs.points import transformed


class SavedModel(Protocol):
    """What is needed of a `fairweave.io.Bundle`, which builds on this folder."""

    @property
    def model(self) -> Any: ...
    @property
    def encoder(self) -> Any: ...
    @property
    def sensitive(self) -> Sequence[str]: ...
    @property
    def id(self) -> str | None: ...
    @property
    def extras(self) -> Mapping[str, Any]: ...


class Steps(NamedTuple):
    """A bundle's encoder and model, with any Pipeline among them taken apart.

    Attributes
    ----------
    encoder : fitted transformer or None
        The first step, if it reads tables or images.
    scalers : list of fitted transformers
        The steps from numbers to numbers.
    model : fitted estimator
        The last step.
    """

    encoder: Any
    scalers: list[Any]
    model: Any

    @classmethod
    def of(cls, bundle: SavedModel) -> Self:
        """Return the steps of a bundle."""
        *transformers, model = [*_flatten(bundle.encoder), *_flatten(bundle.model)] or [None]
        if not transformers and getattr(model, "encoder_", None) is not None:
            # A clusterer that was fitted on a mixed data frame holds its own encoder.
            transformers = [model.encoder_]
            model = copy(model)
            model.encoder_ = None
        if transformers and not hasattr(transformers[0], "scale_"):
            return cls(transformers[0], transformers[1:], model)
        return cls(None, transformers, model)

    @property
    def first_numeric(self) -> Any:
        """The first step that takes numbers."""
        return [*self.scalers, self.model][0]

    def scale(self, X: np.ndarray) -> np.ndarray:
        """Return the model's input, given that of `first_numeric`."""
        for scaler in self.scalers:
            X = transformed(scaler, as_fitted(X, scaler))
        return X


def as_fitted(X: np.ndarray, step: Any) -> Any:
    """Return the points under the column names that `step` was fitted with, if it had any."""
    names = getattr(step, "feature_names_in_", None)
    return X if names is None else pl.DataFrame(X, schema=list(names), orient="row")


def _flatten(step: Any) -> Iterator[Any]:
    if hasattr(step, "steps"):
        for _, inner in step.steps:
            yield from _flatten(inner)
    elif step not in (None, "passthrough"):
        yield step
