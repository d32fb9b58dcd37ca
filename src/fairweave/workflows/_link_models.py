"""From the options of `links` to an estimator. No other workflow module names a link model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fairweave._inputs.groups import Groups
from fairweave._inputs.options import check_options, one_of
from fairweave._inputs.wording import find_name
from fairweave.errors import Option, OptionError
from fairweave.io.networks import Nodes
from fairweave.links import FairLinkPredictor, LinkModel
from fairweave.workflows._options import as_texts


@dataclass(frozen=True)
class LinkModelOptions:
    """The options of `links` that describe its model. Exemptions are in the user's own names."""

    model: str
    criterion: str
    strength: float | None
    cross_share: float | None
    exempt_groups: Sequence[Any] | None
    exempt_nodes: Sequence[Any] | None

    def check(self, *, wants_adjacency: bool) -> None:
        """Refuse the options that the chosen model lacks."""
        check_options({"model": one_of("predictor", "fairadj")}, model=self.model)
        if self.model == "predictor":
            if wants_adjacency:
                raise OptionError(Option("adjacency"), " needs ", Option("model", "'fairadj'"), ".")
            return
        has_exemptions = as_texts(self.exempt_groups) or as_texts(self.exempt_nodes)
        if self.criterion != "independence" or self.cross_share is not None or has_exemptions:
            raise OptionError("fairadj takes no other criterion, no cross share and no exemptions.")

    def make_model(self, groups: Groups, nodes: Nodes, **shared: Any) -> LinkModel:
        """Return the estimator for these nodes. `shared` are options of every link model."""
        if self.strength is not None:
            shared["strength"] = self.strength
        if self.model == "fairadj":
            from fairweave.links.fairadj import FairAdj  # It needs PyTorch.

            return FairAdj(**shared)
        labels = as_texts(self.exempt_groups)
        positions = nodes.numbers(as_texts(self.exempt_nodes))
        return FairLinkPredictor(
            criterion=self.criterion,
            cross_share=self.cross_share,
            exempt_groups=[find_name(label, groups.names, "group") for label in labels],
            exempt_nodes=sorted(set(positions.tolist())),
            **shared,
        )
