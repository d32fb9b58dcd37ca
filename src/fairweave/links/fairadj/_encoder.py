"""The encoder of a variational graph autoencoder."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from fairweave.links.fairadj._features import Features
from fairweave.links.fairadj._sparse import SparseMatrix

MAX_LOG_STD = 10.0  # Keeps the noise and its square within float32.


class Encoder(nn.Module):
    """Two graph convolutions without biases that give each node a Gaussian (Kipf and Welling).

    With adjacency P and features X, ``H = P relu(P X to_hidden)``. The means are ``H to_mean``,
    and the log standard deviations ``H to_log_std``.

    Parameters
    ----------
    n_features, n_hidden, n_components : int
        The widths of the input, the hidden layer and the embedding.
    rng : torch.Generator
        Draws the starting weights, on its own device.
    """

    def __init__(
        self, n_features: int, n_hidden: int, n_components: int, rng: torch.Generator
    ) -> None:
        super().__init__()

        def glorot_weights(*shape: int) -> nn.Parameter:
            weights = torch.empty(shape, dtype=torch.float32, device=rng.device)
            return nn.Parameter(nn.init.xavier_uniform_(weights, generator=rng))

        self.to_hidden = glorot_weights(n_features, n_hidden)
        self.to_mean = glorot_weights(n_hidden, n_components)
        self.to_log_std = glorot_weights(n_hidden, n_components)

    def forward(self, x: Features, adjacency: SparseMatrix) -> tuple[Tensor, Tensor]:
        """Return each node's mean and log standard deviation."""
        hidden = self.convolve(x @ self.to_hidden, adjacency)
        mean = hidden @ self.to_mean
        log_std = (hidden @ self.to_log_std).clamp(max=MAX_LOG_STD)
        return mean, log_std

    def means_by_adjacency(self, x: Features) -> Callable[[SparseMatrix], Tensor]:
        """Return the means as a function of the adjacency alone."""
        projected = (x @ self.to_hidden).detach()
        to_mean = self.to_mean.detach()
        return lambda adjacency: self.convolve(projected, adjacency) @ to_mean

    @staticmethod
    def convolve(projected: Tensor, adjacency: SparseMatrix) -> Tensor:
        """Return H, given ``x @ to_hidden``. No other part depends on the adjacency."""
        return adjacency @ (adjacency @ projected).relu_()
