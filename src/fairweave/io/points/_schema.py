"""What a command's model file says about the tables that the model takes.

The schema is stored in `Bundle.extras`, under the names of its fields. Other keys are the user's.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from fairweave._inputs.dates import DAYS
from fairweave._inputs.options import integer
from fairweave.errors import InputError
from fairweave.io.points._rule_columns import RuleColumns
from fairweave.io.points._steps import SavedModel, Steps
from fairweave.io.tables import Grouping

PointSource = Literal["columns", "images", "embeddings"]
KINDS = ("text", "number", "any", *DAYS)


@dataclass(frozen=True)
class TableSchema:
    """The table that a clustering was learned from.

    Attributes
    ----------
    source : {"columns", "images", "embeddings"}
        What the points are made from.
    grouping : Grouping
        The edges of bands, and the codes for an unknown group.
    file : str or None
        The column that names each row's image.
    kinds : dict
        For each feature column, "text", "number", "any", or the form of its dates.
    unnamed_columns : int or None
        The number of columns, if they had no names.
    rule_columns : RuleColumns
        The columns of weights and keys. They are stored only if there are any.
    """

    source: PointSource
    grouping: Grouping = field(default_factory=Grouping)
    file: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    unnamed_columns: int | None = None
    rule_columns: RuleColumns = field(default_factory=RuleColumns)

    def to_extras(self) -> dict[str, Any]:
        """Return the schema as JSON data."""
        extras = vars(self) | grouping_to_extras(self.grouping)
        extras["rule_columns"] = self.rule_columns.by_option
        if not extras["rule_columns"]:
            del extras["rule_columns"]
        return extras

    @classmethod
    def of(cls, bundle: SavedModel) -> Self:
        """Return the schema that a command stored, or else what the bundle's encoder implies.

        Raises
        ------
        InputError
            If the stored schema is incomplete, has the wrong form, or does not fit the encoder.
        """
        source, kinds = _implied_by(Steps.of(bundle).encoder)
        grouping = saved_grouping(bundle)
        if not bundle.extras.keys() & {"kinds", "unnamed_columns"}:  # It was saved from Python.
            return cls(source, grouping, kinds=kinds)

        def are_kinds(saved: Any) -> bool:
            has_columns = isinstance(saved, dict) and saved.keys() == kinds.keys()
            return has_columns and all(kind in KINDS for kind in saved.values())

        checks: dict[str, Callable[[Any], bool]] = {
            "source": lambda saved: saved == source,
            "file": lambda saved: isinstance(saved, str) if source == "images" else saved is None,
            "kinds": are_kinds,
            "unnamed_columns": lambda saved: saved is None or integer(1).accepts(saved),
        }
        for name, is_valid in checks.items():
            if name not in bundle.extras or not is_valid(bundle.extras[name]):
                raise _damaged(name)
        saved = {name: bundle.extras[name] for name in checks}
        return cls(grouping=grouping, rule_columns=_saved_rule_columns(bundle), **saved)


def _saved_rule_columns(bundle: SavedModel) -> RuleColumns:
    try:
        return RuleColumns(**bundle.extras.get("rule_columns", {}))
    except (TypeError, InputError) as error:
        raise _damaged("rule_columns") from error


def grouping_to_extras(grouping: Grouping) -> dict[str, Any]:
    """Return the entry that `saved_grouping` reads."""
    if grouping.probabilities:
        return {"grouping": {"probabilities": list(grouping.probabilities)}}
    return {"grouping": {"bands": grouping.bands, "unknown": grouping.unknown}}


def saved_grouping(bundle: SavedModel) -> Grouping:
    """Return the bands and unknown codes that a model's groups were made with."""
    saved = bundle.extras.get("grouping", {})
    if bundle.sensitive and saved == {"probabilities": list(bundle.sensitive)}:
        return Grouping(probabilities=bundle.sensitive)
    item_types: dict[str, Any] = {"bands": int | float, "unknown": str}
    if not (isinstance(saved, dict) and saved.keys() <= item_types.keys()):
        raise _damaged("grouping")
    for name, by_column in saved.items():
        if not (isinstance(by_column, dict) and by_column.keys() <= set(bundle.sensitive)):
            raise _damaged("grouping")
        if not all(_is_list_of(items, item_types[name]) for items in by_column.values()):
            raise _damaged("grouping")
    return Grouping(**saved)


def _is_list_of(items: Any, item_type: type) -> bool:
    if not isinstance(items, list) or not items:
        return False
    return all(isinstance(item, item_type) for item in items)


def _implied_by(encoder: Any) -> tuple[PointSource, dict[str, str]]:
    """Return the source of the points, and each column's kind as far as the encoder knows it."""
    if encoder is None:
        return "embeddings", {}
    if not hasattr(encoder, "recipes_"):
        return "images", {}
    kinds = {
        recipe["column"]: "text" if recipe.keys() & {"categories", "levels"} else "any"
        for recipe in encoder.recipes_
    }
    return "columns", kinds


def _damaged(name: str) -> InputError:
    return InputError(
        f"The model's description of its table is damaged: {name!r} in its extras is missing or "
        "has the wrong form. Save the model anew."
    )
