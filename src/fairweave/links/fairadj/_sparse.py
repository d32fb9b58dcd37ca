"""Sparse products that autograd can follow, also to the matrix's own weights."""

from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from fairweave._compute.matmul import entry_products
from fairweave._compute.threads import in_blocks
from fairweave.links._reweighting import ROWS

_ENTRIES = 1 << 20  # whose rows are gathered at once


def has_kernels(device: torch.device) -> bool:
    """Tell whether compiled kernels and our threads replace the plain torch code."""
    return device.type == "cpu"


class SparseMatrix:
    """A CSR matrix on a device, with a fixed pattern and replaceable weights.

    Products in both directions only gather rows, so they add in the same order every time.
    """

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self.pattern, self.device, self.compiled = matrix, device, has_kernels(device)
        places = (np.arange(matrix.nnz), matrix.indices, matrix.indptr)
        flipped = sparse.csr_array(places, matrix.shape).T.tocsr()
        move = partial(torch.as_tensor, device=device)
        self._sides = [(s.indptr, move(s.indptr), move(s.indices)) for s in (matrix, flipped)]
        self._flip = move(flipped.data)
        self.set_weights(matrix.data)

    def set_weights(self, weights: np.ndarray, *, requires_grad: bool = False) -> None:
        """Replace the stored entries."""
        self.weights = torch.tensor(weights, dtype=torch.float32, device=self.device)
        self._flipped_weights = self.weights.index_select(0, self._flip)
        self.weights.requires_grad_(requires_grad)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, self.weights, dense)

    def multiply(self, weights: Tensor, dense: Tensor, *, transposed: bool = False) -> Tensor:
        """Multiply, outside autograd, with the given weights in place of the stored ones."""
        bounds, indptr, indices = self._sides[transposed]
        weights, dense = weights.detach(), dense.detach().contiguous()

        n_rows = len(bounds) - 1
        out = dense.new_empty(n_rows, dense.shape[1])

        def rows(start: int, stop: int) -> None:
            span, offsets = slice(bounds[start], bounds[stop]), indptr[start:stop] - indptr[start]
            out[start:stop] = embedding_bag(
                indices[span], dense, offsets, mode="sum", per_sample_weights=weights[span]
            )

        in_blocks(rows, n_rows, ROWS if self.compiled else n_rows)
        return out

    def entries(self, left: Tensor, right: Tensor) -> Tensor:
        """Return ``left @ right.T`` at the stored entries, outside autograd."""
        left, right = left.detach(), right.detach()
        if self.compiled:
            return torch.from_numpy(entry_products(self.pattern, left.numpy(), right.numpy()))
        _, indptr, columns = self._sides[0]
        parts = torch.repeat_interleave(indptr.diff()).split(_ENTRIES), columns.split(_ENTRIES)
        return torch.cat([(left[i] * right[j]).sum(dim=1) for i, j in zip(*parts, strict=True)])


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, weights: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(dense, matrix._flipped_weights)
        return matrix.multiply(weights, dense)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        dense, flipped_weights = ctx.saved_tensors
        _, for_weights, for_dense = ctx.needs_input_grad
        return (
            None,
            ctx.matrix.entries(upstream, dense) if for_weights else None,
            ctx.matrix.multiply(flipped_weights, upstream, transposed=True) if for_dense else None,
        )
