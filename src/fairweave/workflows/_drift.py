"""Storing a model's reference for drift, and gathering what a batch is compared by."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from fairweave import audit
from fairweave._compute.threads import use_threads
from fairweave._compute.workers import on_workers
from fairweave._inputs.groups import Groups
from fairweave._inputs.people import person_codes
from fairweave._inputs.points import as_points
from fairweave._inputs.state import InvalidState
from fairweave.cluster import Assigner, FairClusterer
from fairweave.errors import InputError
from fairweave.io.models import Bundle
from fairweave.io.points import Steps, TablePoints
from fairweave.workflows._encoding import EncodedTable

REFERENCE_KEY = "drift_reference"  # in a bundle's extras


def reference_extras(
    model: FairClusterer, encoder: Any, X: np.ndarray, encoded: EncodedTable
) -> dict[str, Any]:
    """Return the reference of a model that places the fitted rows by `X`, for `Bundle.extras`."""
    assigner = model.assigner_
    assert assigner is not None
    rows = audit.compared_rows(len(X))
    groups = encoded.groups.take(rows)
    with use_threads(model.n_jobs):
        costs = assigner.costs_of(as_points(X[rows]))
    recipes = _recipes_of(encoder)
    frame = encoded.table.frame
    columns = [frame[recipe["column"]].gather(rows) for recipe in recipes]
    compared = audit.ComparedRows(
        labels_by_rule={
            "with_groups": assigner.assign(costs, groups),
            "without_groups": assigner.assign(costs, None),
        },
        groups=_likeliest(groups),
        columns=_by_name(columns),
        recipes=recipes,
        people=None if encoded.people is None else encoded.people[rows],
    )
    return {REFERENCE_KEY: audit.Reference.of(compared, model.n_clusters_).to_data()}


def saved_reference(bundle: Bundle) -> "audit.Reference | None":
    """Return the reference that `cluster` stored in a bundle, if it did."""
    if REFERENCE_KEY not in bundle.extras:
        return None
    steps = Steps.of(bundle)
    columns = [recipe["column"] for recipe in _recipes_of(steps.encoder)]
    data = bundle.extras[REFERENCE_KEY]
    try:
        return audit.Reference.from_data(data, steps.model.n_clusters_, columns)
    except InvalidState as error:
        raise InputError(
            f"The model's description of its fitted rows is damaged: {error}. Save the model anew."
        ) from error


def costs_and_sample(model: FairClusterer, rows: TablePoints) -> tuple[np.ndarray, pl.DataFrame]:
    """Return each row's cost for each cluster, and the feature columns of the compared rows.

    Each chunk is read once, here or on a worker. Images and embeddings have no columns.
    """
    assert model.assigner_ is not None
    lengths = [
        len(chunk) if isinstance(chunk, np.ndarray) else chunk.n_rows for chunk in rows.chunks
    ]
    ends = np.cumsum(lengths)
    starts = ends - lengths
    compared = audit.compared_rows(rows.n_rows)
    by_chunk = np.split(compared, np.searchsorted(compared, starts[1:]))
    positions = [its_rows - start for its_rows, start in zip(by_chunk, starts, strict=True)]
    parts = zip(rows.chunks, positions, strict=True)
    scoring = _Scoring(model.assigner_, model.n_features_in_, rows.encode, rows.encode_with_columns)
    costs = np.empty((rows.n_rows, model.n_clusters_))
    samples = []
    with use_threads(model.n_jobs):
        results = on_workers(_score_chunk, scoring, parts)
        for start, end, (its_costs, sample) in zip(starts, ends, results, strict=True):
            costs[start:end] = its_costs
            samples.append(sample)
    return costs, pl.concat(samples, how="vertical_relaxed")


def batch_drift(
    reference: "audit.Reference | None",
    encoder: Any,
    rows: TablePoints,
    sample: pl.DataFrame,
    labels_by_rule: Mapping[str, np.ndarray],
    rule: str,
) -> "audit.Drift":
    """Compare a batch with the fitted rows. `sample` is from `costs_and_sample`."""
    positions = audit.compared_rows(rows.n_rows)
    knows_people = rows.id_column is not None
    compared = audit.ComparedRows(
        labels_by_rule={name: labels[positions] for name, labels in labels_by_rule.items()},
        groups=None if rows.groups is None else _likeliest(rows.groups.take(positions)),
        columns=_by_name(sample.get_columns()),
        recipes=_recipes_of(encoder),
        people=person_codes(rows.ids.gather(positions)) if knows_people else None,
    )
    return audit.audit_drift(reference, compared, rule, knows_people=knows_people)


def _likeliest(groups: Groups) -> Groups:
    """Return the groups whose shares are compared: for uncertain ones, each row's likeliest."""
    if groups.probabilities is None:
        return groups
    return replace(groups, probabilities=None, columns=("likeliest group",))


class _Scoring(NamedTuple):
    """What a worker needs to score a chunk. The functions are those of `TablePoints`."""

    assigner: Assigner
    n_features: int
    encode: Callable[[Any], np.ndarray]
    encode_with_columns: Callable[[Any], tuple[np.ndarray, pl.DataFrame]] | None


def _score_chunk(
    scoring: _Scoring, part: tuple[Any, np.ndarray]
) -> tuple[np.ndarray, pl.DataFrame]:
    """Return the costs of a chunk's rows, and the columns of those at the given positions."""
    chunk, positions = part
    if scoring.encode_with_columns is None:
        X = scoring.encode(chunk)
        sample = pl.DataFrame()
    else:
        X, columns = scoring.encode_with_columns(chunk)
        sample = columns[positions]
    points = as_points(X)
    if points.shape[1] != scoring.n_features:
        raise InputError(
            f"The rows have {points.shape[1]:,} features, and the model {scoring.n_features:,}."
        )
    return scoring.assigner.costs_of(points), sample


def _recipes_of(encoder: Any) -> list[dict[str, Any]]:
    """Only the encoder of a table has recipes."""
    return getattr(encoder, "recipes_", [])


def _by_name(columns: list[pl.Series]) -> dict[str, nw.Series]:
    return {column.name: nw.from_native(column, series_only=True) for column in columns}
