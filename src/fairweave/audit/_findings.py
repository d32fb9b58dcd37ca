"""What all results of an audit share."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from fairweave._display import Plottable, notebook_html, result_frame

if TYPE_CHECKING:
    import polars as pl

# No figure that describes people rests on fewer rows.
MIN_ROWS = 10


@dataclass(frozen=True)
class Findings(Plottable):
    """A frozen result that holds no array and no individual's row."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON's own types. An undefined measure is None."""
        return json.loads(json.dumps(asdict(self)))

    def to_frame(self, table: str | None = None) -> pl.DataFrame:
        """Return one of the result's tables. An undefined measure is null.

        Parameters
        ----------
        table : str, optional
            "measures", or the name of a field that holds a table, such as "by_group". By default
            the "counts" of an audit of clusters, and the "measures" of any other.

        Returns
        -------
        polars.DataFrame

        Raises
        ------
        InputError
            If the result has no such table. The message lists those that it has.
        """
        return result_frame(self, table)

    def _repr_html_(self) -> str | None:
        return notebook_html(self)
