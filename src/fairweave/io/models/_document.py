"""A model as a JSON document and named arrays, and back.

An estimator is saved as its options and the state that its class declares. A bundle and a
pipeline are saved as the models that they hold.
"""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.state import (
    FEATURE_FIELDS,
    OBJECT,
    TEXT,
    Array,
    Context,
    InvalidState,
    LabelList,
    ListOf,
    NestedModel,
    Nullable,
    Record,
    SavedState,
    to_json_data,
)
from fairweave.io.models._bundle import Bundle
from fairweave.io.models._registry import CLASSES, class_named

_ROOT = "model"
_BUNDLE = Record(
    Bundle,
    model=NestedModel(),
    encoder=Nullable(NestedModel()),
    sensitive=ListOf(TEXT),
    id=Nullable(TEXT),
    node_ids=Nullable(LabelList()),
    extras=OBJECT,
    item_ids=Nullable(LabelList()),
)
_PIPELINE_STEPS = ListOf(Record(None, name=TEXT, model=Nullable(NestedModel())), "steps")
_FOR_EACH_FEATURE = Nullable(Array("float64", "features"))
_SCALER_STATE = SavedState(
    FEATURE_FIELDS | dict.fromkeys(["mean", "var", "scale"], _FOR_EACH_FEATURE)
)


class UnknownKind(InvalidState):
    """A document names a class that is not in the registry."""


def to_document(model: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """Return the JSON data of a fitted model, and its arrays by name."""
    context = Context({}, _ModelField())
    return NestedModel().write(model, context, _ROOT), context.arrays


def from_document(document: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return the model for which `to_document` returned these."""
    return NestedModel().read(document, Context(arrays, _ModelField()), _ROOT)


class _ModelField:
    """A bundle, a pipeline or an estimator, told apart by the entry "kind"."""

    def __init__(self) -> None:
        self.n_nodes: dict[str, int | None] = {}  # By path, for models that allow node ids.

    def write(self, value: Any, context: Context, path: str) -> Any:
        if type(value) is Bundle:
            return {"kind": "Bundle", **_BUNDLE.write(value, context, path)}
        if type(value).__name__ == "Pipeline" and type(value) is _pipeline_class():
            steps = [(name, None if step == "passthrough" else step) for name, step in value.steps]
            stored_steps = _PIPELINE_STEPS.write(steps, context, f"{path}.steps")
            return {"kind": "Pipeline", "steps": stored_steps}
        _check_savable(value)
        options = value.get_params(deep=False)
        options |= dict.fromkeys(options.keys() & _declared_state(value).unsaved_options)
        return {
            "kind": type(value).__name__,
            "options": to_json_data(options, f"{path}.options"),
            "output": getattr(value, "_sklearn_output_config", {}).get("transform"),
            "state": _declared_state(value).write(value, context, path),
        }

    def read(self, stored: Any, context: Context, path: str) -> Any:
        context = Context(context.arrays, self)  # Each model has named sizes of its own.
        if stored["kind"] == "Bundle":
            bundle = _BUNDLE.read(stored, context, path)
            if bundle.node_ids is not None:
                self._check_node_ids(len(bundle.node_ids), f"{path}.model")
            return bundle
        if stored["kind"] == "Pipeline":
            steps = _PIPELINE_STEPS.read(stored["steps"], context, f"{path}.steps")
            return _pipeline_class()(
                [(name, "passthrough" if step is None else step) for name, step in steps]
            )
        return self._read_estimator(stored, context, path)

    def _read_estimator(self, stored: Any, context: Context, path: str) -> Any:
        kind = stored["kind"]
        if kind not in CLASSES:
            raise UnknownKind(f"it holds a {kind!r:.40}, which this release does not know")
        model = class_named(kind)(**stored["options"])
        if stored["output"] is not None:
            model.set_output(transform=stored["output"])
        state = _declared_state(model)
        state.read_into(model, stored["state"], context, path)
        if state.allows_node_ids:
            self.n_nodes[path] = context.sizes.get("nodes")
        return model

    def _check_node_ids(self, n_ids: int, model_path: str) -> None:
        if model_path not in self.n_nodes:
            raise InvalidState("only a model of links may hold node_ids")
        n_nodes = self.n_nodes[model_path]
        if n_nodes not in (None, n_ids):
            raise InvalidState(f"it has {n_nodes:,} nodes, but {n_ids:,} node_ids")


def _pipeline_class() -> Any:
    from sklearn.pipeline import Pipeline  # Slow to import, and seldom saved.

    return Pipeline


def _declared_state(model: Any) -> SavedState:
    return _SCALER_STATE if type(model).__name__ == "StandardScaler" else model._saved_state


def _check_savable(model: Any) -> None:
    """Refuse a class that would not load as itself, and a model that is not fitted."""
    name = type(model).__name__
    if name not in CLASSES or type(model) is not class_named(name):
        raise InvalidState(f"{name} is none of {', '.join(CLASSES)}, Pipeline and Bundle")
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise InvalidState(f"the {name} is not fitted. Call fit first") from error
