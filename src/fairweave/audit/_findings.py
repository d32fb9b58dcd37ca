"""What all results of an audit share."""

import json
from dataclasses import asdict, dataclass
from pkgutil import resolve_name
from typing import Any

# No figure that describes people rests on fewer rows.
MIN_ROWS = 10
# Named, not imported: audits work without the reports, which load only when a notebook asks.
NOTEBOOK_DISPLAY = "fairweave.report:to_notebook"


@dataclass(frozen=True)
class Findings:
    """A frozen result that holds no array and no individual's row."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON's own types. An undefined measure is None."""
        return json.loads(json.dumps(asdict(self)))

    def _repr_html_(self) -> str | None:
        return resolve_name(NOTEBOOK_DISPLAY)(self)
