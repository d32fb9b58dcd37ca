"""A table as it was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from fairweave.io._types import MISSING
from fairweave.io._words import find_name, fold

if TYPE_CHECKING:
    from fairweave.groups import Groups


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file, and how they were found.

    Attributes
    ----------
    frame : polars.DataFrame
        Numbers are numeric, dates are dates, the rest is String, and missing cells are null.
    notes : tuple of str
        One sentence for each decision taken while reading.
    """

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()

    def column(self, name: str) -> str:
        """Return the column that `name` means: exactly, or else ignoring case and spaces.

        Raises
        ------
        InputError
            If there is none. The message gives the nearest match.
        """
        return find_name(name, self.frame.columns, "column")

    def groups(self, names: str | Sequence[str]) -> "Groups":
        """Return the groups in one column, or the intersections of several.

        Labels that differ only in case or surrounding spaces are one group, under their most
        common spelling. Empty cells and "?" are unknown.
        """
        from fairweave.groups import encode_groups

        columns = map(self.column, [names] if isinstance(names, str) else names)
        return encode_groups({name: _unify(self.frame[name]) for name in columns})


def _unify(labels: pl.Series) -> pl.Series:
    from fairweave.groups import UNKNOWN

    if labels.dtype != pl.String:
        return labels
    labels = labels.str.strip_chars().str.normalize("NFKC").replace(MISSING, None)
    tally = labels.drop_nulls().alias("label").value_counts()
    spellings = tally.sort("count", "label", descending=[True, False])["label"].to_list()
    usual = {UNKNOWN: UNKNOWN}
    return labels.replace({label: usual.setdefault(fold(label), label) for label in spellings})
