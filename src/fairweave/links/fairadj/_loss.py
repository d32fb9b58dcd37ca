"""The two terms of a variational graph autoencoder's loss."""

from math import log

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from fairweave.errors import InputError
from fairweave.links.fairadj._sparse import SparseMatrix
from fairweave.links.fairadj._tiles import (
    TILE,
    softplus_sum_compiled,
    softplus_sum_plain,
    to_sigmoids,
)

EXACT_UP_TO = 4096  # nodes
BLOCK = 512  # nodes, beyond that


def kl_divergence(mean: Tensor, log_std: Tensor) -> Tensor:
    """Return the nodes' mean divergence from the standard Gaussian."""
    return ((mean.square() + (2 * log_std).exp() - 1).sum() / 2 - log_std.sum()) / len(mean)


class Reconstruction:
    """The logistic loss of ``z @ z.T``, in which links and other pairs weigh half each.

    The links are the stored entries of a symmetric pattern with self-loops, and always count in
    full. On a large graph each call deals the nodes into random blocks and looks at other pairs
    within a block only. The estimate is unbiased, and unlike a shared sample of negative nodes,
    it gives every node the same number of pairs.
    """

    def __init__(self, links: SparseMatrix, rng: torch.Generator) -> None:
        n, n_links = links.pattern.shape[0], links.pattern.nnz
        if n_links == n * n:
            raise InputError("Every pair of nodes is linked, so there is no link to predict.")
        self._links, self._rng = links, rng
        self._link_weight, self._other_weight = 0.5 / n_links, 0.5 / (n * n - n_links)
        n_blocks = 1 if n <= EXACT_UP_TO else -(-n // BLOCK)
        place, block = np.divmod(np.arange(n), n_blocks)
        sizes = np.bincount(block)
        padded = -(-int(sizes[0]) // TILE) * TILE
        self._shape = n_blocks, padded
        self._slots = torch.as_tensor(block * padded + place, device=links.device)
        self._seen = float(sizes @ (sizes - 1) / (n * (n - 1)))  # The chance that a pair is seen.
        self._padding = log(2) * float(n_blocks * padded**2 - sizes @ sizes)

    def __call__(self, z: Tensor) -> Tensor:
        """Return the loss. Its gradient comes from the same pass, so no logit is kept."""
        fixed = z.detach()
        value, gradient = self._as_if_unlinked(fixed)
        links, linked, other = self._links, self._link_weight, self._other_weight
        negated = links.entries(fixed, fixed).neg_()
        # A link trades softplus(l) for softplus(-l), which is softplus(l) - l.
        value = other * (value + negated.sum())
        value += (linked - other) * to_sigmoids(negated, links.compiled)
        slopes = negated.mul_(2 * (other - linked)).sub_(2 * other)
        gradient = links.multiply(slopes, fixed).add_(gradient, alpha=other)
        handle = z.flatten() @ gradient.flatten()
        return value + (handle - handle.detach())

    def _as_if_unlinked(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Return the sum of softplus over all ordered pairs, or its estimate, and the gradient."""
        slots, is_sampled = self._slots, self._shape[0] > 1
        if is_sampled:
            slots = slots[torch.randperm(len(z), generator=self._rng, device=z.device)]
        blocks = z.new_zeros(*self._shape, z.shape[1])
        blocks.flatten(0, 1).index_copy_(0, slots, z)
        within = softplus_sum_compiled if self._links.compiled else softplus_sum_plain
        value, gradient = within(blocks)
        value, gradient = value - self._padding, gradient.flatten(0, 1).index_select(0, slots)
        if is_sampled:  # Scale up, except for the pairs (i, i), which are always seen.
            own, scale = z.square().sum(dim=1, keepdim=True), 1 / self._seen
            value = scale * value + (1 - scale) * softplus(own).sum()
            gradient.mul_(scale).addcmul_(own.sigmoid(), z, value=2 * (1 - scale))
        return value, gradient
