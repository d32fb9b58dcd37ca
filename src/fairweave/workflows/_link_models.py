"""From the options of `links` to an estimator. No other workflow module names a link model."""

from dataclasses import dataclass
from typing import Any

from fairweave._inputs.groups import Groups
from fairweave._inputs.options import check_options, one_of
from fairweave.errors import Option, OptionError
from fairweave.io.networks import Nodes
from fairweave.links import FairLinkPredictor, LinkModel
from fairweave.workflows._list_rules import ListRules

_FAIRADJ = Option("model", "'fairadj'")


@dataclass(frozen=True)
class LinkModelOptions:
    """The options of `links` that describe its model."""

    model: str
    k: int
    criterion: str
    strength: float | None
    directed: bool
    rules: ListRules

    def check(self, *, wants_adjacency: bool, has_probabilities: bool) -> None:
        """Refuse the options that the chosen model lacks."""
        check_options({"model": one_of("predictor", "fairadj")}, model=self.model)
        if self.model == "predictor":
            if wants_adjacency:
                raise OptionError(Option("adjacency"), " needs ", _FAIRADJ, ".")
            return
        is_given = {
            "criterion": self.criterion != "independence",
            "directed": self.directed,
            "probabilities": has_probabilities,
        }
        if refused := [name for name in is_given if is_given[name]] + self.rules.changed():
            raise OptionError(Option(refused[0]), " cannot go with ", _FAIRADJ, ".")

    def make_model(self, groups: Groups, nodes: Nodes, **shared: Any) -> LinkModel:
        """Return the estimator for these nodes. `shared` are options of every link model."""
        if self.strength is not None:
            shared["strength"] = self.strength
        if self.model == "fairadj":
            from fairweave.links.fairadj import FairAdj  # It needs PyTorch.

            return FairAdj(**shared)
        return FairLinkPredictor(
            k=self.k,
            criterion=self.criterion,
            directed=self.directed,
            **self.rules.for_model(groups, nodes),
            **shared,
        )
