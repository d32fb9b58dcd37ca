"""FairAdj: train an autoencoder, reweight the edges that it averages over, and repeat."""

import logging
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse

from fairweave._inputs.groups import Groups
from fairweave._inputs.options import (
    N_JOBS,
    POSITIVE,
    RANDOM_STATE,
    Rule,
    Seed,
    check_options,
    generator,
    integer,
    number,
    one_of,
)
from fairweave._inputs.pairs import CROSS, SAME
from fairweave.links._base import LinkModel
from fairweave.links._gap import Gap, all_pairs_gap, edge_gap, edge_types, membership
from fairweave.links._reweighting import lower_gap, mean_filter
from fairweave.links.fairadj._model import VGAE, Features
from fairweave.links.fairadj._sparse import SparseMatrix
from fairweave.links.fairadj._training import Trainer, find_device, torch_threads

# Equal means on edges cost almost no accuracy, while on all pairs they cost much of it.
_AUTO_STRENGTH = {"all_pairs": 0.62, "edges": 1.0}

FAIRADJ_RULES = {
    "objective": one_of("auto", "all_pairs", "edges"),
    "strength": number(0, 1) | one_of("auto"),
    "n_components": integer(1),
    "n_hidden": integer(1),
    "n_rounds": integer(1),
    "n_epochs": integer(1),
    "n_fair_steps": integer(0),
    "learning_rate": POSITIVE,
    "device": Rule(lambda name: isinstance(name, str), "a name such as 'auto', 'cpu' or 'cuda:0'"),
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}


class FairAdj(LinkModel):
    """A variational graph autoencoder whose adjacency is reweighted for dyadic fairness.

    The method of Li et al., "On Dyadic Fairness" (ICLR 2021). It narrows the gap between the mean
    logits of same-group and cross-group pairs, and promises no bound. See docs/fairadj.md.

    Parameters
    ----------
    objective : {"auto", "all_pairs", "edges"}, default="auto"
        The pairs whose gap is narrowed. "auto" takes all pairs if the graph has under half of the
        cross-group edges that random mixing would give it, and else the edges.
    strength : float from 0 to 1 or "auto", default="auto"
        The share of the gap that each round sets out to remove. "auto" is 0.62 for all pairs and
        1 for the edges.
    n_components : int, default=16
        The width of the embedding.
    n_hidden : int, default=32
        The width of the hidden layer.
    n_rounds : int, default=4
    n_epochs : int, default=50
        Steps on the network's weights in each round.
    n_fair_steps : int, default=20
        Steps on the adjacency in each round. 0 gives the plain autoencoder, as does strength 0.
    learning_rate : float, default=0.005
        Adam's, for the network's weights.
    device : str, default="auto"
        A torch device. "auto" is a CUDA GPU if there is one.
    n_jobs : int or None, default=-1
        CPU threads. The result does not depend on their number.
    random_state : int, generator or None, default=None

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
    adjacency_ : csr_array of shape (n_nodes, n_nodes)
        Row i holds the weights, summing to 1, with which node i averages itself and its
        neighbors. Weights that fell to zero stay stored.
    objective_ : str
        "all_pairs" or "edges".
    history_ : dict of lists of lists, one for each round
        "loss" before each epoch, and "gap" before the first fairness step and after each.

    Examples
    --------
    >>> ring = [(node, (node + 1) % 8) for node in range(8)]
    >>> model = FairAdj(random_state=0).fit(ring, sensitive_features=list("aaaabbbb"))
    >>> model.embedding_.shape, model.adjacency_.nnz
    ((8, 16), 24)
    """

    def __init__(
        self,
        *,
        objective: str = "auto",
        strength: float | str = "auto",
        n_components: int = 16,
        n_hidden: int = 32,
        n_rounds: int = 4,
        n_epochs: int = 50,
        n_fair_steps: int = 20,
        learning_rate: float = 0.005,
        device: str = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.objective = objective
        self.strength = strength
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.n_rounds = n_rounds
        self.n_epochs = n_epochs
        self.n_fair_steps = n_fair_steps
        self.learning_rate = learning_rate
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, adjacency: Any, X: Any = None, *, sensitive_features: Any) -> Self:
        """Learn the embedding and the adjacency.

        Parameters
        ----------
        adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
            Undirected. Edge weights set the starting adjacency.
        X : array or sparse matrix of shape (n_nodes, n_features), optional
            Node features. Each column is standardised.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns)
            Nodes of unknown group are embedded, but are in no pair of the gap.
        """
        check_options(FAIRADJ_RULES, **self.get_params())
        X, device = self._read(adjacency, X, sensitive_features), find_device(self.device)
        graph, groups = self.graph_, self.groups_
        objective = _choose_objective(graph, groups) if self.objective == "auto" else self.objective
        gap = all_pairs_gap(groups) if objective == "all_pairs" else edge_gap(graph, groups)
        rng = torch.Generator(device).manual_seed(int(generator(self.random_state).integers(2**63)))
        strength = _AUTO_STRENGTH[objective] if self.strength == "auto" else float(self.strength)
        matrix, n_steps = mean_filter(graph), self.n_fair_steps if strength else 0
        history: dict[str, list[list[float]]] = {"loss": [], "gap": []}
        with torch_threads(self.n_jobs):
            x = Features(X, len(groups), device)
            model = VGAE(x.width, self.n_hidden, self.n_components, rng)
            trainer = Trainer(model, x, SparseMatrix(matrix, device), self.learning_rate, rng)
            for at in range(self.n_rounds):
                logging.getLogger("fairweave").info("Training FairAdj, round %d", at + 1)
                history["loss"].append(trainer.run(self.n_epochs))
                matrix.data, path = lower_gap(matrix, _through(trainer, gap), strength, n_steps)
                trainer.adjacency.set_weights(matrix.data)
                history["gap"].append(path)
            self.embedding_ = trainer.embedding().cpu().numpy()
        self.adjacency_, self.objective_, self.history_ = matrix, objective, history
        return self


def _through(trainer: Trainer, gap: Gap) -> Gap:
    """Turn a gap of the embedding into one of the adjacency's weights, for the present network."""
    model, adjacency = trainer.model, trainer.adjacency
    projected, to_mean = (trainer.x @ model.to_hidden).detach(), model.to_mean.detach()

    def of_weights(weights: np.ndarray) -> tuple[float, np.ndarray]:
        adjacency.set_weights(weights, requires_grad=True)
        z = model.convolve(projected, adjacency) @ to_mean
        value, upstream = gap(z.numpy(force=True))
        (gradient,) = torch.autograd.grad(z, adjacency.weights, z.new_tensor(upstream))
        return value, gradient.numpy(force=True)

    return of_weights


def _choose_objective(graph: sparse.csr_array, groups: Groups) -> str:
    """Take all pairs where groups keep apart. Where they mix, that gap is near zero already."""
    counts = np.bincount(edge_types(graph, groups), minlength=2)
    if not (counts[SAME] and counts[CROSS]):
        return "all_pairs"
    members = membership(groups)
    ends = members @ (graph.sign() @ members.sum(axis=0))
    cross_by_chance = ends.sum() - ends @ ends / ends.sum()
    return "all_pairs" if counts[CROSS] < cross_by_chance / 2 else "edges"
