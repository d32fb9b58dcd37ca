"""What a file holds for each kind of model. Nothing else is written, and nothing else is built.

The names here are the file format, which docs/models.md describes. Saved files must keep opening:
if a class changes, translate here. A new field needs a `Maybe`, or a new format number.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.groups import Groups
from fairweave._inputs.state import (
    Array,
    Each,
    Field,
    Labels,
    Matrix,
    Maybe,
    Record,
    Rows,
    Store,
    Unsound,
    Value,
    require,
)
from fairweave.cluster import Assigner, FairSpectralClustering, Suggestion
from fairweave.errors import InputError
from fairweave.links import (
    Distribution,
    FairLabelPropagation,
    FairLinkPredictor,
    LinkModel,
    ScoreRepair,
    Walks,
)
from fairweave.preprocessing import ImageEncoder, TableEncoder

_HOPS, _SIGNALS, _BLOCK = 5, 10, 16  # Of a link predictor, as format 1 stores it.
_GRADIENTS = 324  # Of an image.


@dataclass(frozen=True, eq=False)
class Bundle:
    """A model, with what is needed to use it on files. This is what the commands save.

    Parameters
    ----------
    model : fitted estimator
    encoder : fitted transformer, optional
        What turns a table or images into the model's input.
    sensitive : sequence of str, default=()
        The names of the sensitive columns.
    id : str, optional
        The name of the id column.
    node_ids : sequence of str or int, optional
        The id of each node of a model of a graph. It loads as a list.
    extras : dict, default={}
        Any JSON data.
    """

    model: Any
    encoder: Any = None
    sensitive: Sequence[str] = ()
    id: str | None = None
    node_ids: Any = None
    extras: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = self.sensitive
        object.__setattr__(self, "sensitive", (names,) if isinstance(names, str) else tuple(names))


class FrozenFairAdj(LinkModel):
    """A saved FairAdj where PyTorch is missing. It scores and recommends, but cannot train."""

    def __init__(self, n_jobs: int | None = -1) -> None:
        self.n_jobs = n_jobs

    def fit(self, *args: Any, **kwargs: Any) -> None:
        raise ImportError("Training FairAdj needs PyTorch: pip install 'fairweave[gnn]'.")


def _fairadj(**options: Any) -> LinkModel:
    try:
        from fairweave.links.fairadj import FairAdj
    except ImportError:
        return FrozenFairAdj(options["n_jobs"])
    return FairAdj(**options)


class Kind(NamedTuple):
    """An estimator's fitted attributes, without their final "_", in the order of reading."""

    make: Callable[..., Any]
    state: dict[str, Field]
    is_sound: Callable[[Any], Any] = lambda model: True
    may_lack: tuple[str, ...] = ("feature_names_in",)  # Null means absent here, not None.


class Model:
    """A bundle, a pipeline or an estimator, told apart by "kind"."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        kind = type(value).__name__
        if type(value) is Bundle:
            return {"kind": kind, **_BUNDLE.write(value, store, at)}
        if type(value) is Pipeline:
            steps = [(name, None if s == "passthrough" else s) for name, s in value.steps]
            return {"kind": kind, "steps": _STEPS.write(steps, store, f"{at}.steps")}
        _check_savable(value)
        state = {
            name: form.write(getattr(value, f"{name}_", None), store, f"{at}.{name}")
            for name, form in KINDS[kind].state.items()
        }
        return {
            "kind": kind,
            "options": Value().write(value.get_params(deep=False), store, f"{at}.options"),
            "output": getattr(value, "_sklearn_output_config", {}).get("transform"),
            "state": state,
        }

    def read(self, stored: Any, store: Store, at: str) -> Any:
        if stored["kind"] == "Bundle":
            return _checked_bundle(_BUNDLE.read(stored, store, at))
        if stored["kind"] == "Pipeline":
            steps = _STEPS.read(stored["steps"], store, f"{at}.steps")
            return Pipeline([(name, "passthrough" if s is None else s) for name, s in steps])
        if stored["kind"] not in KINDS:
            raise InputError(f"it holds a {stored['kind']!r:.40}, which this release does not know")
        kind, store = KINDS[stored["kind"]], Store(store.arrays)
        model = kind.make(**stored["options"])
        if stored["output"] is not None:
            model.set_output(transform=stored["output"])
        for name, form in kind.state.items():
            value = form.read(stored["state"].get(name), store, f"{at}.{name}")
            if value is not None or name not in kind.may_lack:
                setattr(model, f"{name}_", value)
        require(kind.is_sound(model), f"a part of {at}")
        return model


def _check_savable(model: Any) -> None:
    name, home = type(model).__name__, type(model).__module__.partition(".")[0]
    if name not in KINDS or home not in ("fairweave", "sklearn"):
        raise Unsound(f"{name} is none of {', '.join(KINDS)}, Pipeline and Bundle")
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise Unsound(f"the {name} is not fitted. Call fit first") from error
    if isinstance(model, FairSpectralClustering) and model.assigner_ is None:
        raise Unsound("a clustering of a network cannot place new rows. Keep its labels_ instead")


def _checked_bundle(bundle: Bundle) -> Bundle:
    if bundle.node_ids is not None:
        graph = getattr(bundle.model, "graph_", getattr(bundle.model, "adjacency_", None))
        if graph is None and not isinstance(bundle.model, ScoreRepair):
            raise Unsound("only a model of links may hold node_ids")
        if graph is not None and len(bundle.node_ids) != graph.shape[0]:
            raise Unsound(f"it has {graph.shape[0]:,} nodes, but {len(bundle.node_ids):,} node_ids")
    return bundle


def _is_sound_clustering(model: FairSpectralClustering) -> bool:
    assigner = model.assigner_
    return (
        assigner is not None
        and len(assigner.prices) == len(assigner.groups) + 1
        and assigner.metric in ("euclidean", "cosine")
    )


def _is_sound_table_encoder(model: TableEncoder) -> bool:
    def is_sound(recipe: dict[str, Any]) -> bool:
        if "categories" in recipe:
            return all(isinstance(text, str) for text in recipe["categories"])
        return np.isfinite([recipe["center"], recipe["fill"], 1 / recipe["scale"]]).all().item()

    return all(isinstance(r["column"], str) and is_sound(r) for r in model.recipes_)


def _is_sound_predictor(model: Any) -> bool:
    blocks, needs_ranks = model.blocks_, model.criterion == "separation"
    return (
        (blocks[0], blocks[-1]) == (0, model.profiles_.shape[2])
        and (blocks[:-1] < blocks[1:]).all()
        and not (blocks % _BLOCK).any()
        and len(model.coef_) == _HOPS * (len(blocks) - 1) + _SIGNALS
        and isinstance(model.repair_, ScoreRepair | None)
        and (hasattr(model, "ranks_") or not needs_ranks)
    )


def _groups(names: tuple, codes: np.ndarray, unknown: np.ndarray, columns: tuple) -> Groups:
    n_attributes = min(name.count(" & ") for name in names) + 1
    labels = [name.split(" & ", (len(columns) or n_attributes) - 1) for name in names]
    return Groups.from_group_labels(codes, labels, columns)


def _distribution(knots: str) -> Record:
    column = Array("float64", knots)
    return Record(Distribution, scores=column, first=column, last=column)


_TEXT, _INTEGER, _NUMBER, _OBJECT = Value(str), Value(int), Value(int, float), Value(dict)
_STEPS = Each(Record(None, name=_TEXT, model=Maybe(Model())), "steps")
_BUNDLE = Record(
    Bundle,
    model=Model(),
    encoder=Maybe(Model()),
    sensitive=Each(_TEXT),
    id=Maybe(_TEXT),
    node_ids=Maybe(Labels()),
    extras=_OBJECT,
)
_COLUMNS: dict[str, Field] = {
    "n_features_in": Value(int, size="features"),
    "feature_names_in": Maybe(Each(_TEXT, "features", partial(np.array, dtype=object))),
}
_NETWORK: dict[str, Field] = {
    "groups": Record(
        _groups,
        names=Each(_TEXT, "groups"),
        codes=Array("int32", "nodes", below="groups"),
        unknown=Array("bool", "groups"),
        columns=Each(_TEXT),
    ),
    "graph": Matrix("nodes", "nodes"),
}

KINDS = {
    "FairSpectralClustering": Kind(
        FairSpectralClustering,
        {
            **_COLUMNS,
            "n_clusters": Value(int, size="clusters"),
            "assigner": Record(
                Assigner,
                costs=Array("float64", "landmarks", "clusters"),
                landmarks=Matrix("landmarks", "features", or_dense=True),
                prices=Array("float64", None, "clusters"),
                groups=Each(_TEXT),
                metric=_TEXT,
            ),
            "n_neighbors": Maybe(_INTEGER),
            "radius": Maybe(_NUMBER),
            "n_completed": _INTEGER,
            "predict_balance": _OBJECT,
            "suggestion": Maybe(
                Record(
                    Suggestion,
                    n_clusters=_INTEGER,
                    eigenvalues=Each(_NUMBER),
                    candidates=Each(_INTEGER),
                    gaps=Each(_NUMBER),
                    is_clear=Value(bool),
                )
            ),
        },
        _is_sound_clustering,
    ),
    "TableEncoder": Kind(
        TableEncoder,
        {"decisions": Each(_OBJECT, make=list), "recipes": Each(_OBJECT, "recipes", list)},
        _is_sound_table_encoder,
    ),
    "ImageEncoder": Kind(
        ImageEncoder,
        {
            "align": Value(bool),
            "mean": Array("float64", _GRADIENTS),
            "components": Array("float64", "features", _GRADIENTS),
        },
    ),
    "StandardScaler": Kind(
        StandardScaler,
        {
            **_COLUMNS,
            **dict.fromkeys(["mean", "var", "scale"], Maybe(Array("float64", "features"))),
        },
    ),
    "FairLinkPredictor": Kind(
        FairLinkPredictor,
        {
            **_NETWORK,
            "sides": Array("int32", "nodes", below="groups", lowest=-1),
            "profiles": Array("float32", "nodes", _HOPS, "width"),
            "blocks": Array("int64", "bounds"),
            "walks": Record(
                Walks,
                outer=Rows("float32", "nodes", "nodes"),
                inner=Rows("float32", "nodes", "nodes"),
                nodes=Array("float64", "nodes", 2),
            ),
            "coef": Array("float64", None),
            "intercept": Value(float),
            "held_out": Record(
                None,
                scores=Array("float64", "held_out"),
                pairs=Array("int64", "held_out", 2, below="nodes"),
                is_link=Array("bool", "held_out"),
            ),
            "ranks": Maybe(Array("float64", 2, "ranks")),
            "repair": Maybe(Model()),
        },
        _is_sound_predictor,
        may_lack=("ranks",),
    ),
    "FairAdj": Kind(
        _fairadj,
        {
            **_NETWORK,
            "embedding": Array("float32", "nodes", "width"),
            "adjacency": Matrix("nodes", "nodes"),
            "objective": _TEXT,
            "history": _OBJECT,
        },
    ),
    "ScoreRepair": Kind(
        ScoreRepair,
        {
            **{name: _distribution(name) for name in ("pooled", "same", "cross")},
            "path": Array("float64", 3, "steps"),
        },
    ),
    "FairLabelPropagation": Kind(
        FairLabelPropagation,
        {
            "classes": Labels(np.array, "classes"),
            "label_distributions": Array("float64", "nodes", "classes"),
            "transduction": Labels(np.array, "nodes"),
            "adjacency": Matrix("nodes", "nodes"),
            "history": _OBJECT,
        },
    ),
}
