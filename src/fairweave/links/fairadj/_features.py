"""Node features as the input of the encoder."""

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from fairweave._inputs.points import Points
from fairweave.links.fairadj._sparse import SparseMatrix

_MAX_SPARSE_DENSITY = 0.1  # With a smaller share of nonzero cells, dense input is stored sparse.


class Features:
    """Standardised node features, as a matrix that can only be multiplied: ``x @ weights``.

    Sparse features stay sparse: their means are subtracted from the product.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_nodes, n_features), or None
        None stands for the identity matrix, so that each node learns a vector of its own.
    n_nodes : int
    device : torch.device

    Attributes
    ----------
    n_features : int
    """

    def __init__(self, X: Points | None, n_nodes: int, device: torch.device) -> None:
        self.n_features = n_nodes if X is None else X.shape[1]
        self._matrix: Tensor | SparseMatrix | None = None
        self._means: Tensor | None = None
        if X is None:
            return
        if sparse.issparse(X) or np.count_nonzero(X) < _MAX_SPARSE_DENSITY * X.size:
            scaled, means = _scale_sparse(sparse.csr_array(X))
            self._matrix = SparseMatrix(scaled, device)
            self._means = torch.tensor(means[None], dtype=torch.float32, device=device)
        else:
            scaled = StandardScaler().set_output(transform="default").fit_transform(X)
            self._matrix = torch.tensor(scaled, dtype=torch.float32, device=device)

    def __matmul__(self, weights: Tensor) -> Tensor:
        product = weights if self._matrix is None else self._matrix @ weights
        return product if self._means is None else product - self._means @ weights

    def dense(self) -> Tensor | None:
        """Return the standardised features as a plain tensor, or None if there are none."""
        if not isinstance(self._matrix, SparseMatrix):
            return self._matrix
        scaled = self._matrix.pattern.astype(np.float32).toarray()
        tensor = torch.as_tensor(scaled, device=self._matrix.device)
        return tensor if self._means is None else tensor - self._means


def _scale_sparse(X: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """Return `X` with columns of variance 1, and the means that remain to be subtracted."""
    n_nodes = X.shape[0]
    scaler = StandardScaler(with_mean=False).fit(X)
    # A mean far above the spread would cancel in float32. Such a column is nearly full, so it
    # costs little to centre it here.
    is_mostly_full = X.count_nonzero(axis=0) > n_nodes / 2
    subtracted = np.where(is_mostly_full, scaler.mean_, 0)
    X = X - sparse.csr_array(np.ones((n_nodes, 1))) @ sparse.csr_array(subtracted[None])
    X.data /= scaler.scale_[X.indices]
    return X, (scaler.mean_ - subtracted) / scaler.scale_
