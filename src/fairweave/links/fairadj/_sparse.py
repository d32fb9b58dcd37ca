"""Sparse products that autograd can follow, also to the matrix's own weights."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from fairweave._compute.matmul import entry_products
from fairweave._compute.threads import in_blocks

_ROWS_PER_TASK = 2**15
_ENTRIES_PER_BATCH = 2**20  # Plain torch gathers the rows of this many entries at once.


def has_kernels(device: torch.device) -> bool:
    """Tell whether compiled kernels and our threads replace the plain torch code."""
    return device.type == "cpu"


class _Indices(NamedTuple):
    """The index arrays of a CSR matrix on a device."""

    indptr: Tensor
    indices: Tensor
    host_indptr: np.ndarray  # To slice by, without waiting for the device.

    @classmethod
    def of(cls, matrix: sparse.csr_array, device: torch.device) -> "_Indices":
        indptr = torch.as_tensor(matrix.indptr, device=device)
        indices = torch.as_tensor(matrix.indices, device=device)
        return cls(indptr, indices, matrix.indptr)


class SparseMatrix:
    """A CSR matrix on a device, with a fixed pattern and replaceable weights.

    Products in both directions only gather rows, so they add in the same order every time.

    Parameters
    ----------
    matrix : csr_array
    device : torch.device

    Attributes
    ----------
    pattern : csr_array
        The matrix as it was given.
    weights : Tensor of shape (n_entries,)
        The present values of the stored entries.
    """

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self.pattern = matrix
        self.device = device
        self.uses_kernels = has_kernels(device)
        # Transposing a matrix of entry numbers shows where each weight goes.
        numbers = np.arange(matrix.nnz)
        numbered = sparse.csr_array((numbers, matrix.indices, matrix.indptr), matrix.shape)
        transposed = numbered.T.tocsr()
        self._indices = _Indices.of(matrix, device)
        self._transposed_indices = _Indices.of(transposed, device)
        self._transposed_order = torch.as_tensor(transposed.data, device=device)
        self.set_weights(matrix.data)

    def set_weights(self, weights: np.ndarray, *, requires_grad: bool = False) -> None:
        """Replace the stored entries."""
        self.weights = torch.tensor(weights, dtype=torch.float32, device=self.device)
        self.transposed_weights = self.weights.index_select(0, self._transposed_order)
        self.weights.requires_grad_(requires_grad)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, self.weights, dense)

    def multiply(self, weights: Tensor, dense: Tensor, *, transposed: bool = False) -> Tensor:
        """Multiply, outside autograd, with the given weights in place of the stored ones."""
        indptr, indices, host_indptr = self._transposed_indices if transposed else self._indices
        weights = weights.detach()
        dense = dense.detach().contiguous()
        n_rows = len(host_indptr) - 1
        product = dense.new_empty(n_rows, dense.shape[1])

        def multiply_rows(start: int, stop: int) -> None:
            entries = slice(host_indptr[start], host_indptr[stop])
            offsets = indptr[start:stop] - indptr[start]
            product[start:stop] = embedding_bag(
                indices[entries], dense, offsets, mode="sum", per_sample_weights=weights[entries]
            )

        in_blocks(multiply_rows, n_rows, _ROWS_PER_TASK if self.uses_kernels else n_rows)
        return product

    def entry_products(self, left: Tensor, right: Tensor) -> Tensor:
        """Return ``left @ right.T`` at the stored entries, outside autograd."""
        left, right = left.detach(), right.detach()
        if self.uses_kernels:
            return torch.from_numpy(entry_products(self.pattern, left.numpy(), right.numpy()))
        rows = torch.repeat_interleave(self._indices.indptr.diff())
        columns = self._indices.indices
        batches = zip(
            rows.split(_ENTRIES_PER_BATCH), columns.split(_ENTRIES_PER_BATCH), strict=True
        )
        return torch.cat([(left[i] * right[j]).sum(dim=1) for i, j in batches])


class _Product(torch.autograd.Function):
    """``matrix @ dense``, with gradients for the matrix's weights and for the dense factor."""

    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, weights: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(dense, matrix.transposed_weights)
        return matrix.multiply(weights, dense)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        dense, transposed_weights = ctx.saved_tensors
        _, weights_need_gradient, dense_needs_gradient = ctx.needs_input_grad
        weights_gradient = dense_gradient = None
        if weights_need_gradient:
            weights_gradient = ctx.matrix.entry_products(upstream, dense)
        if dense_needs_gradient:
            dense_gradient = ctx.matrix.multiply(transposed_weights, upstream, transposed=True)
        return None, weights_gradient, dense_gradient
