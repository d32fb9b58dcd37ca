"""What all results of an audit share."""

import json
from dataclasses import asdict, dataclass
from functools import singledispatch
from typing import Any

# No figure that describes people rests on fewer rows.
MIN_ROWS = 10


@singledispatch
def notebook_html(result: object) -> str | None:
    """Return the HTML that a notebook shows for a result, or None to show its plain repr.

    Audits draw nothing themselves. `fairweave/__init__.py` registers the report's renderer here.
    """
    return None


@dataclass(frozen=True)
class Findings:
    """A frozen result that holds no array and no individual's row."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON's own types. An undefined measure is None."""
        return json.loads(json.dumps(asdict(self)))

    def _repr_html_(self) -> str | None:
        return notebook_html(self)
