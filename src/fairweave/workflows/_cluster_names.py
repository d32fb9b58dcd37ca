"""Names of another tool's clusters that a report must not repeat."""

import polars as pl
import polars.selectors as cs

from fairweave._inputs.wording import counted
from fairweave.audit import MIN_ROWS

# In a smaller table, an ordinary cluster may well have under MIN_ROWS rows.
MIN_TABLE_ROWS = 50


def without_personal_names(
    clusters: pl.Series, table: pl.DataFrame, noise: int | str | None, notes: list[str]
) -> pl.Series:
    """Rename the clusters whose text may point to a person, as "unnamed 1" and so on.

    Some tools name a cluster after one member's id. So a name goes if few rows have it, or if
    another column of the `table` has it in just one row.
    """
    if clusters.dtype != pl.String:
        return clusters
    names = clusters.unique(maintain_order=True).drop_nulls()
    is_personal = pl.zeros(len(names), pl.Boolean, eager=True)
    if len(clusters) >= MIN_TABLE_ROWS:
        is_personal |= clusters.drop_nulls().unique_counts() < MIN_ROWS
    for column in table.select(cs.string()):
        if not column.equals(clusters):
            shared = column.filter(column.is_in(names.implode()))
            is_personal |= names.is_in(shared.filter(shared.is_unique()).implode())
    personal = names.filter(is_personal & ~names.is_in(["-1", str(noise)]))
    if personal.is_empty():
        return clusters
    notes.append(f"Hid the name of {counted(len(personal), 'cluster')}, which may be a person's.")
    return clusters.replace(personal, [f"unnamed {n}" for n in range(1, len(personal) + 1)])
