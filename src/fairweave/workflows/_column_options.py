"""The options that say which columns are features, and what they hold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairweave._inputs.columns import spell
from fairweave._inputs.options import as_list
from fairweave.errors import Option, OptionError
from fairweave.io.tables import Table
from fairweave.preprocessing import TableEncoder
from fairweave.workflows._options import Names, as_texts, check_by_column


@dataclass(frozen=True)
class ColumnOptions:
    """The options of `TableEncoder`, with names of columns as a user may type them."""

    features: Names | None = None
    exclude: Names | None = None
    categorical: Names | None = None
    ordered: Mapping[str, Sequence[Any]] | None = None
    missing: Mapping[str, Any] | Sequence[Any] | None = None
    column_weight: Mapping[str, float] | None = None
    robust: bool = True

    def __post_init__(self) -> None:
        check_by_column(ordered=self.ordered, column_weight=self.column_weight)

    def declared_columns(self, table: Table) -> dict[str, list[str]]:
        """Return, by option, the columns of which it says something."""
        by_column = {
            "ordered": self.ordered,
            "missing": self.missing if isinstance(self.missing, Mapping) else None,
            "column_weight": self.column_weight,
        }
        declared = {option: list(_by_column(each, table)) for option, each in by_column.items()}
        return {"categorical": table.columns(as_texts(self.categorical)), **declared}

    def make_encoder(
        self, table: Table, available: Collection[str], **options: Any
    ) -> TableEncoder:
        """Return an encoder for the `available` columns of `table`. `options` go to it as well."""
        declared = self.declared_columns(table)
        for option, names in declared.items():
            if others := [name for name in names if name not in available]:
                advice = (
                    (" For a group, use ", Option("unknown"), ".") if option == "missing" else ()
                )
                raise OptionError(
                    Option(option), f" names {others[0]!r}, which is no feature.", *advice
                )
        missing: Any = None
        if isinstance(self.missing, Mapping):
            missing = _by_column(self.missing, table)
            missing = {name: spell(as_list(codes)) for name, codes in missing.items()}
        elif self.missing is not None:
            missing = spell(as_list(self.missing))
        return TableEncoder(
            categorical=declared["categorical"],
            ordered=_by_column(self.ordered, table) or None,
            missing=missing or None,
            column_weight=_by_column(self.column_weight, table) or None,
            robust=self.robust,
            **options,
        )


def _by_column(option: Mapping[str, Any] | None, table: Table) -> dict[str, Any]:
    """Return an option's values under the table's own names for the columns."""
    return {table.column(str(typed)): value for typed, value in (option or {}).items()}
