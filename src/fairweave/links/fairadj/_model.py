"""The encoder of a variational graph autoencoder, and its input."""

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from fairweave._inputs.points import Points
from fairweave.links.fairadj._sparse import SparseMatrix

_SPARSE_BELOW = 0.1  # share of nonzero cells
_MAX_LOG_STD = 10.0  # Keeps the noise and its square within float32.


class Features:
    """Standardised node features, as a matrix that can only be multiplied.

    Sparse features stay sparse: their means are subtracted from the product. Without features
    the matrix is the identity, so each node learns a vector of its own.
    """

    def __init__(self, X: Points | None, n_nodes: int, device: torch.device) -> None:
        self.width = n_nodes if X is None else X.shape[1]
        self._matrix: Tensor | SparseMatrix | None = None
        self._means: Tensor | None = None
        if X is None:
            return
        if not sparse.issparse(X) and np.count_nonzero(X) >= _SPARSE_BELOW * X.size:
            scaled = StandardScaler().fit_transform(X)
            self._matrix = torch.tensor(scaled, dtype=torch.float32, device=device)
            return
        X = sparse.csr_array(X)
        scaler = StandardScaler(with_mean=False).fit(X)
        # A mean far above the spread would cancel in float32. Such a column is nearly full anyway.
        now = np.where(X.count_nonzero(axis=0) > n_nodes / 2, scaler.mean_, 0)
        X = X - sparse.csr_array(np.ones((n_nodes, 1))) @ sparse.csr_array(now[None])
        X.data /= scaler.scale_[X.indices]
        self._matrix = SparseMatrix(X, device)
        later = (scaler.mean_ - now) / scaler.scale_
        self._means = torch.tensor(later[None], dtype=torch.float32, device=device)

    def __matmul__(self, weights: Tensor) -> Tensor:
        product = weights if self._matrix is None else self._matrix @ weights
        return product if self._means is None else product - self._means @ weights


class VGAE(nn.Module):
    """Two graph convolutions without biases that give each node a Gaussian (Kipf and Welling)."""

    def __init__(
        self, n_features: int, n_hidden: int, n_components: int, rng: torch.Generator
    ) -> None:
        super().__init__()

        def glorot(*shape: int) -> nn.Parameter:
            blank = torch.empty(shape, dtype=torch.float32, device=rng.device)
            return nn.Parameter(nn.init.xavier_uniform_(blank, generator=rng))

        self.to_hidden = glorot(n_features, n_hidden)
        self.to_mean = glorot(n_hidden, n_components)
        self.to_log_std = glorot(n_hidden, n_components)

    def forward(self, x: Features, adjacency: SparseMatrix) -> tuple[Tensor, Tensor]:
        """Return each node's mean and log standard deviation."""
        hidden = self.convolve(x @ self.to_hidden, adjacency)
        return hidden @ self.to_mean, (hidden @ self.to_log_std).clamp(max=_MAX_LOG_STD)

    @staticmethod
    def convolve(projected: Tensor, adjacency: SparseMatrix) -> Tensor:
        """Return all that depends on the adjacency, given ``x @ to_hidden``."""
        return adjacency @ (adjacency @ projected).relu_()
