"""The variational graph autoencoder, plain and adversarial, on the encoder of FairAdj."""

import logging
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.options import Seed, check_options, generator, number
from fairweave._inputs.points import Points
from fairweave.errors import InputError, needs_extra
from fairweave.links import LinkModel
from fairweave.links.reweighting import known_members, mean_filter

with needs_extra("gnn", "VGAE, plain or adversarial,"):
    import torch
    from torch import Tensor, nn
    from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

    from fairweave.links.fairadj import (
        FAIRADJ_RULES,
        Encoder,
        Features,
        SparseMatrix,
        Trainer,
        find_device,
        torch_generator,
        torch_threads,
    )

_RULES = {**FAIRADJ_RULES, "penalty": number(0), "delta": number(0, 0.5)}
_ADVERSARY_WIDTH = 16


class VGAE(LinkModel):
    """The variational graph autoencoder (Kipf and Welling, 2016). It ignores the groups.

    It is `FairAdj` without fairness steps, at the learning rate of the papers.

    Parameters
    ----------
    n_components, n_hidden : int, default=16 and 32
        The widths of the embedding and the hidden layer.
    n_epochs : int, default=200
    learning_rate : float, default=0.01
    device, n_jobs, random_state
        As in `FairAdj`.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)

    Examples
    --------
    >>> ring = [(node, (node + 1) % 8) for node in range(8)]
    >>> model = VGAE(n_epochs=10, random_state=0)
    >>> model.fit(ring, sensitive_features=list("aaaabbbb")).embedding_.shape
    (8, 16)
    """

    def __init__(
        self,
        *,
        n_components: int = 16,
        n_hidden: int = 32,
        n_epochs: int = 200,
        learning_rate: float = 0.01,
        device: str = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, adjacency: Any, X: Any = None, *, sensitive_features: Any) -> Self:
        """Learn the embedding, and return self. The arguments are those of `FairAdj.fit`."""
        check_options(_RULES, **self.get_params())
        X = self._read(adjacency, X, sensitive_features)
        rng = generator(self.random_state)
        torch_rng = torch_generator(find_device(self.device), rng)
        logging.getLogger("fairweave").info("Training %s", type(self).__name__)
        with torch_threads(self.n_jobs):
            n_features = len(self.groups_) if X is None else X.shape[1]
            encoder = Encoder(n_features, self.n_hidden, self.n_components, torch_rng)
            self.embedding_ = self._train(encoder, X, torch_rng, rng).numpy(force=True)
        return self

    def _train(
        self,
        encoder: Encoder,
        X: Points | None,
        torch_rng: torch.Generator,
        rng: np.random.Generator,
    ) -> Tensor:
        """Train `encoder`, and return the embedding."""
        x = Features(X, len(self.groups_), torch_rng.device)
        adjacency = SparseMatrix(mean_filter(self.graph_), torch_rng.device)
        trainer = Trainer(encoder, x, adjacency, self.learning_rate, torch_rng)
        trainer.run(self.n_epochs, self._penalty(trainer))
        return trainer.embedding()

    def _penalty(self, trainer: Trainer) -> Callable[[Tensor], Tensor] | None:
        """Return a term to add to the loss, as a function of the sampled embedding."""
        return None


class AdversarialVGAE(VGAE):
    """A `VGAE` that learns to hide the groups from a small classifier of its embedding.

    Parameters
    ----------
    penalty : float, default=10.0
        The weight, lambda, of the classifier's cross-entropy. Nodes of unknown group have none.
    learning_rate : float, default=0.001
        For both networks. The other options are those of `VGAE`.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)

    References
    ----------
    A baseline of Li et al., "On Dyadic Fairness", ICLR 2021.

    Examples
    --------
    >>> ring = [(node, (node + 1) % 8) for node in range(8)]
    >>> model = AdversarialVGAE(n_epochs=10, random_state=0)
    >>> model.fit(ring, sensitive_features=list("aaaabbbb")).embedding_.shape
    (8, 16)
    """

    def __init__(
        self,
        *,
        penalty: float = 10.0,
        n_components: int = 16,
        n_hidden: int = 32,
        n_epochs: int = 200,
        learning_rate: float = 0.001,
        device: str = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            n_components=n_components,
            n_hidden=n_hidden,
            n_epochs=n_epochs,
            learning_rate=learning_rate,
            device=device,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.penalty = penalty

    def _penalty(self, trainer: Trainer) -> Callable[[Tensor], Tensor]:
        adversary = Adversary(self.n_components, self.groups_, trainer.rng)
        trainer.optimizer.add_param_group({"params": adversary.parameters()})
        return lambda z: self.penalty * adversary(z)


class Adversary(nn.Module):
    """A classifier of the known groups, with one hidden layer, and one output for two groups."""

    def __init__(self, n_components: int, groups: Groups, rng: torch.Generator) -> None:
        super().__init__()
        members = known_members(groups).tocoo()
        n_groups = members.shape[0]
        if n_groups < 2:
            raise InputError(f"An adversary needs two known groups, but there are {n_groups}.")
        self.codes = torch.tensor(members.row, device=rng.device).long()
        self.nodes = torch.tensor(members.col, device=rng.device).long()

        def layer(n_in: int, n_out: int) -> nn.Module:
            linear = nn.utils.skip_init(nn.Linear, n_in, n_out, device=rng.device)
            for weights in linear.parameters():  # Torch's usual start, from our own generator.
                nn.init.uniform_(weights, -(n_in**-0.5), n_in**-0.5, generator=rng)
            return linear

        output_layer = layer(_ADVERSARY_WIDTH, 1 if n_groups == 2 else n_groups)
        hidden_layer = layer(n_components, _ADVERSARY_WIDTH)
        self.layers = nn.Sequential(hidden_layer, nn.ReLU(), output_layer)

    def forward(self, z: Tensor) -> Tensor:
        """Return the cross-entropy. Its gradient reaches `z` with the sign reversed."""
        reversed_z = 2 * z.detach() - z  # The value of z, with the gradient of -z.
        logits = self.layers(reversed_z.index_select(0, self.nodes))
        if logits.shape[1] == 1:
            return binary_cross_entropy_with_logits(logits[:, 0], self.codes.float())
        return cross_entropy(logits, self.codes)
