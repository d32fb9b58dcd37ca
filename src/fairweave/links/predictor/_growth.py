"""Checking and joining what comes after the fit: new edges, and new nodes' groups and features."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import as_adjacency, check_weights, distinct_edges, from_edges
from fairweave._inputs.groups import Attribute, Groups, encode_new_groups, uncertain_groups
from fairweave._inputs.pairs import as_pairs
from fairweave._inputs.points import as_points, in_column_order
from fairweave._inputs.probabilities import Probabilities
from fairweave.errors import InputError, Option
from fairweave.links.predictor._features import FeatureMap


def read_new_features(
    X: Any, n_new: int, feature_map: FeatureMap | None, names: np.ndarray | None
) -> np.ndarray:
    """Return the compressed features of new nodes. `names` are those of the columns at fit."""
    if feature_map is None:
        if X is not None:
            raise InputError("The model was fitted without features. Leave out X.")
        return np.empty((n_new, 0))
    if X is None:
        raise InputError("The model was fitted with features. Give those of new nodes as X.")
    if names is not None and nw.dependencies.is_into_dataframe(X):
        lacking = [name for name in names if name not in X.columns]
        if lacking:
            raise InputError(f"X lacks the column {lacking[0]!r}, which it had at fit.")
    features = feature_map.transform(as_points(in_column_order(X, names)))
    if len(features) != n_new:
        raise InputError(f"X has {len(features):,} rows, but the groups have {n_new:,}.")
    return features


def as_one_row(X: Any) -> Any:
    """Return one person's features as a matrix, if they came as a vector."""
    if nw.dependencies.is_pandas_series(X):
        return X.to_frame().T
    if X is None or np.ndim(X) != 1:
        return X
    return np.reshape(X, (1, -1))


def read_new_groups(sensitive_features: Any, fitted: Groups) -> Groups:
    """Return the groups of new nodes, spelled as the `fitted` ones are."""
    if (uncertain := uncertain_groups(sensitive_features)) is not None:
        groups = uncertain
    else:
        labels = in_column_order(sensitive_features, fitted.columns or None)
        if isinstance(labels, dict) and set(labels) == set(fitted.columns):
            labels = {name: labels[name] for name in fitted.columns}
        groups = encode_new_groups(labels, fitted.group_labels)
    if len(groups.labels) != len(fitted.labels):
        raise InputError(
            f"The groups need {len(fitted.labels)} labels for each node, as at fit, "
            f"not {len(groups.labels)}."
        )
    return groups


def read_one_group(sensitive_features: Any, fitted: Groups) -> Groups:
    """Return the group of one person: from a label, one for each attribute, or a table's row."""
    labels = sensitive_features
    if labels is None:
        labels = [[None] * len(fitted.labels)]
    elif isinstance(labels, dict):
        labels = {name: np.ravel(np.array(label, object)) for name, label in labels.items()}
    elif not isinstance(labels, Groups | Probabilities) and np.ndim(labels) < 2:
        labels = [np.ravel(np.array(labels, object)).tolist()]
    groups = read_new_groups(labels, fitted)
    if len(groups) != 1:
        raise InputError(Option("sensitive_features"), " must describe one person.")
    return groups


def joined_groups(fitted: Groups, new: Groups) -> Groups:
    """Return the groups of the fitted nodes and then of the new ones, which may add labels."""
    attributes = [
        Attribute.of(
            np.r_[old.codes, added.codes + len(old.labels)], old.labels + added.labels, old.name
        )
        for old, added in zip(fitted.attributes, new.attributes, strict=True)
    ]
    if fitted.probabilities is None and new.probabilities is None:
        return Groups.from_attributes(attributes)
    (attribute,) = attributes
    labels = attribute.labels
    probabilities = np.zeros((len(attribute.codes), len(labels)))
    for rows, part in (slice(len(fitted)), fitted), (slice(len(fitted), None), new):
        probabilities[rows, list(map(labels.index, part.labels[0]))] = part.membership().toarray()
    codes = attribute.codes.astype(np.int32)
    label_codes = np.arange(len(labels))[:, None]
    return replace(
        fitted, codes=codes, labels=(labels,), label_codes=label_codes, probabilities=probabilities
    )


def with_more_edges(
    graph: sparse.csr_array, edges: Any, weights: Any, n_nodes: int, directed: bool
) -> sparse.csr_array:
    """Return the graph with `n_nodes` and the edges. One that it has keeps its larger weight."""
    ends = as_pairs(edges, n_nodes).astype(np.int64)
    try:
        weights = np.broadcast_to(np.asarray(weights, np.float64), len(ends))
    except (TypeError, ValueError) as error:
        raise InputError(
            Option("weights"), f" needs one number for each of the {len(ends):,} edges."
        ) from error
    check_weights(ends, weights)
    kept = distinct_edges(ends, -weights, weights > 0, n_nodes, directed)
    grown = graph.copy()
    grown.resize((n_nodes, n_nodes))
    added = from_edges(ends[kept], weights[kept], n_nodes, directed)
    return as_adjacency(grown.maximum(added), directed=directed)
