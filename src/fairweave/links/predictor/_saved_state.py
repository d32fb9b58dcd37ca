"""What a model file holds of a `FairLinkPredictor`."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairweave._compute.simd import LANES
from fairweave._inputs.pairs import COMPARED_TYPES, NO_GROUP, PairTyping
from fairweave._inputs.saved_groups import GroupsField
from fairweave._inputs.state import (
    FEATURE_FIELDS,
    Array,
    CsrArrays,
    CsrMatrix,
    Json,
    NestedModel,
    Nullable,
    Record,
    SavedState,
)
from fairweave.links.lists import KNOWN_LINKS, PREPARED_LISTS, PreparedLists
from fairweave.links.predictor._evidence import Evidence, Weights
from fairweave.links.predictor._features import FeatureMap
from fairweave.links.predictor._lists import ListStore
from fairweave.links.predictor._profiles import N_HOPS
from fairweave.links.predictor._training import HeldOut
from fairweave.links.predictor._traits import N_DIRECTED_TRAITS, N_TRAITS
from fairweave.links.repair import ScoreRepair
from fairweave.links.search import Network, Steps, Walks

_STEPS = CsrArrays("float32", "nodes", "nodes")
_DEGREES = Array("float64", "nodes", 2)


def _walks(outer: tuple, inner: tuple, nodes: np.ndarray) -> Walks:
    return Walks.undirected(Steps(*outer), Steps(*inner), nodes)


def _direction(incoming: tuple, followers: tuple, sources: np.ndarray) -> dict[str, Any]:
    """Return the fields in which the `Walks` of a directed graph differ."""
    steps = {"incoming": Steps(*incoming), "followers": Steps(*followers)}
    return steps | {"sources": sources, "directed": True}


def _restore(
    model: Any,
    *,
    sides: np.ndarray,
    profiles: np.ndarray,
    blocks: np.ndarray,
    walks: Walks,
    direction: dict[str, Any] | None,
    lengths: np.ndarray | None,
    traits: np.ndarray | None,
    coef: np.ndarray,
    intercept: float,
    network: Network | None,
    ranks: np.ndarray | None,
    probabilities: np.ndarray | None,
    is_exempt: np.ndarray | None,
    n_repaired_attributes: int | None,
    lists: PreparedLists | None,
) -> None:
    model.groups_ = replace(model.groups_, probabilities=probabilities)
    model.typing_ = PairTyping(sides, sides)
    if is_exempt is None:  # The first release saved it: its lists and its repair stay as they were.
        model.set_params(k=None, per_list=True, max_shown=False)
        model.is_exempt_ = sides == NO_GROUP
    else:
        model.is_exempt_ = is_exempt
    model.repair_typings_ = (model.typing_,)
    if n_repaired_attributes not in (None, 1):
        model.repair_typings_ = PairTyping.by_attribute(model.groups_, model.is_exempt_)
    model._store = ListStore.holding(lists)
    model.evidence_ = Evidence(profiles, blocks, walks._replace(**direction or {}), lengths, traits)
    model.weights_ = Weights(coef, intercept, network)
    model.recall_by_rank_ = ranks


def _is_valid(model: Any) -> bool:
    bounds = model.evidence_.block_bounds
    return (
        (bounds[0], bounds[-1]) == (0, model.evidence_.profiles.shape[2])
        and (bounds[:-1] < bounds[1:]).all()
        and not (bounds % LANES).any()
        and len(model.weights_.coef) == model.evidence_.n_guide_inputs
        and _has_network_and_all_it_needs(model)
        and isinstance(model.repair_, ScoreRepair | None)
        and (
            model.repair_ is None
            or len(model.repair_.attributes_ or [None]) == len(model.repair_typings_)
        )
        and all(lists.reranker.n_items_ is None for lists in model._store.prepared.values())
        and (model.recall_by_rank_ is not None or model.criterion != "separation")
    )


def _has_network_and_all_it_needs(model: Any) -> bool:
    """Say whether the parts that the first release lacked are all absent, or all fit together."""
    evidence = model.evidence_
    network = model.weights_.network
    parts = (network, evidence.lengths, evidence.traits, model.typical_weight_)
    if any(part is None for part in parts):
        return all(part is None for part in parts) and not model.directed_
    return (
        len(network.hidden) == evidence.nodes.n_inputs + 1
        and evidence.traits.shape[1] == (N_DIRECTED_TRAITS if model.directed_ else N_TRAITS)
        and evidence.lengths.shape[2] == len(evidence.block_bounds) - 1
        and 0 < model.typical_weight_ < np.inf
        and (model.feature_map_ is None or _is_valid_map(model.feature_map_, evidence.block_bounds))
    )


def _is_valid_map(feature_map: FeatureMap, bounds: np.ndarray) -> bool:
    width = len(feature_map.centre)
    return width <= bounds[-1] and (feature_map.axes is not None or width == len(feature_map.scale))


SAVED_STATE = SavedState(
    {
        "groups": GroupsField(),
        "graph": CsrMatrix("nodes", "nodes"),
        "sides": Array("int32", "nodes", below="groups", lowest=NO_GROUP),
        "profiles": Array("float32", "nodes", N_HOPS, "width"),
        "blocks": Array("int64", "bounds"),
        "walks": Record(_walks, outer=_STEPS, inner=_STEPS, nodes=_DEGREES),
        "coef": Array("float64", None),
        "intercept": Json(float),
        "held_out": Record(
            HeldOut,
            scores=Array("float64", "held_out"),
            pairs=Array("int64", "held_out", 2, below="nodes"),
            is_link=Array("bool", "held_out"),
        ),
        "ranks": Nullable(Array("float64", len(COMPARED_TYPES), "ranks")),
        "repair": Nullable(NestedModel()),
        "probabilities": Nullable(Array("float64", "nodes", "groups")),
        "is_exempt": Nullable(Array("bool", "nodes")),
        "n_repaired_attributes": Nullable(Json(int)),
        "lists": Nullable(PREPARED_LISTS),
        "known_links": Nullable(KNOWN_LINKS),
        "direction": Nullable(
            Record(_direction, incoming=_STEPS, followers=_STEPS, sources=_DEGREES)
        ),
        "lengths": Nullable(Array("float32", "nodes", N_HOPS, None)),
        "traits": Nullable(Array("float32", "nodes", None)),
        "network": Nullable(
            Record(Network, hidden=Array("float32", None, LANES), output=Array("float32", 2, LANES))
        ),
        "typical_weight": Nullable(Json(float)),
        "feature_map": Nullable(
            Record(
                FeatureMap,
                are_counts=Json(bool),
                shift=Array("float64", "features"),
                scale=Array("float64", "features"),
                axes=Nullable(Array("float32", "features", "compressed")),
                centre=Array("float64", "compressed"),
            )
        ),
        "feature_names_in": FEATURE_FIELDS["feature_names_in"],
        "excluded": Nullable(Array("int64", None, 2, below="nodes")),
    },
    held_at={
        "sides": "typing_.source_groups",
        "profiles": "evidence_.profiles",
        "blocks": "evidence_.block_bounds",
        "walks": "evidence_.walks",
        "direction": "_directed_walks",
        "lengths": "evidence_.lengths",
        "traits": "evidence_.traits",
        "coef": "weights_.coef",
        "intercept": "weights_.intercept",
        "network": "weights_.network",
        "ranks": "recall_by_rank_",
        "probabilities": "groups_.probabilities",
        "is_exempt": "is_exempt_",
        "n_repaired_attributes": "_n_repaired_attributes",
        "lists": "lists_",
    },
    restore=_restore,
    is_valid=_is_valid,
    allows_node_ids=True,
)
