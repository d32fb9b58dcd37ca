"""What all results of an audit share."""

import json
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Findings:
    """A frozen result that holds no array and no individual's row."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON's own types. An undefined measure is None."""
        return json.loads(json.dumps(asdict(self)))
