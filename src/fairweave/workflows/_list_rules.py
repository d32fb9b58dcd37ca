"""The options of the list policy, which `links`, `recommend` and `rerank` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from fairweave._inputs.groups import Groups
from fairweave._inputs.wording import find_name
from fairweave.io.networks import Nodes
from fairweave.workflows._options import as_texts


@dataclass(frozen=True)
class ListRules:
    """As for `FairReranker`, but `exempt_nodes` are ids."""

    cross_share: float | Mapping[Any, float] | None = None
    exposure: str | Mapping[Any, float] | None = "auto"
    max_shown: int | Literal[False] | None = None
    per_list: bool = False
    exempt_groups: Sequence[Any] | None = None
    exempt_nodes: Sequence[Any] | None = None

    def changed(self) -> list[str]:
        """Return the names of the options that are not at their defaults."""
        given = vars(self) | {
            "exempt_groups": as_texts(self.exempt_groups) or None,
            "exempt_nodes": as_texts(self.exempt_nodes) or None,
        }
        return [name for name, value in given.items() if value != getattr(ListRules, name)]

    def for_model(self, groups: Groups, nodes: Nodes) -> dict[str, Any]:
        """Return these options as an estimator takes them, for these nodes or users."""
        labels = [label for of_attribute in groups.labels for label in of_attribute]
        names = list(dict.fromkeys([*groups.names, *labels]))
        exempt_groups = [find_name(name, names, "group") for name in as_texts(self.exempt_groups)]
        exempt_ids = as_texts(self.exempt_nodes)
        exempt_nodes = sorted(set(nodes.numbers(exempt_ids).tolist())) if exempt_ids else []
        return vars(self) | {"exempt_groups": exempt_groups, "exempt_nodes": exempt_nodes}
