"""The two terms of a variational graph autoencoder's loss."""

from math import ceil, log

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from fairweave.errors import InputError
from fairweave.links.fairadj._softplus import (
    TILE_SIZE,
    softplus_sum_compiled,
    softplus_sum_plain,
    to_sigmoids,
)
from fairweave.links.fairadj._sparse import SparseMatrix

MAX_EXACT_NODES = 4096
MAX_BLOCK_NODES = 512  # on larger graphs, whose loss is sampled


def kl_divergence(mean: Tensor, log_std: Tensor) -> Tensor:
    """Return the nodes' mean KL divergence from the standard Gaussian."""
    variance = (2 * log_std).exp()
    return ((mean.square() + variance - 1).sum() / 2 - log_std.sum()) / len(mean)


class ReconstructionLoss:
    """The logistic loss of ``z @ z.T``, in which links and other pairs weigh half each.

    The links are the stored entries of a symmetric pattern with self-loops, and always count in
    full. On a large graph each call splits the nodes into random blocks and looks at other pairs
    within a block only. The estimate is unbiased, and unlike a shared sample of negative nodes,
    it gives every node the same number of pairs.
    """

    def __init__(self, links: SparseMatrix, rng: torch.Generator) -> None:
        n_nodes = links.pattern.shape[0]
        n_links = links.pattern.nnz
        n_non_links = n_nodes * n_nodes - n_links
        if n_non_links == 0:
            raise InputError("Every pair of nodes is linked, so there is no link to predict.")
        self._links = links
        self._rng = rng
        self._link_weight = 0.5 / n_links
        self._non_link_weight = 0.5 / n_non_links

        # Blocks are padded with zero vectors to one size, a whole number of tiles. A slot is a row
        # of the stacked blocks that holds a node.
        self._n_blocks = 1 if n_nodes <= MAX_EXACT_NODES else ceil(n_nodes / MAX_BLOCK_NODES)
        row_in_block, block = np.divmod(np.arange(n_nodes), self._n_blocks)
        sizes = np.bincount(block)
        self._padded_size = ceil(sizes.max() / TILE_SIZE) * TILE_SIZE
        self._slots = torch.as_tensor(block * self._padded_size + row_in_block, device=links.device)
        self._chance_of_same_block = float(sizes @ (sizes - 1) / (n_nodes * (n_nodes - 1)))
        n_padding_pairs = self._n_blocks * self._padded_size**2 - sizes @ sizes
        self._padding_loss = log(2) * float(n_padding_pairs)  # softplus(0) is log(2).

    def __call__(self, z: Tensor) -> Tensor:
        """Return the loss. Its gradient comes from the same pass, so no logit is kept."""
        links = self._links
        link_weight, non_link_weight = self._link_weight, self._non_link_weight
        detached = z.detach()
        value, gradient = self._softplus_of_all_pairs(detached)

        # That sum took each link for a non-link. A link with logit l trades softplus(l) for
        # softplus(-l), which is softplus(l) - l.
        negated_logits = links.entry_products(detached, detached).neg_()
        value = non_link_weight * (value + negated_logits.sum())
        value += (link_weight - non_link_weight) * to_sigmoids(negated_logits, links.uses_kernels)
        sigmoids = negated_logits  # They were replaced in place.
        slopes = sigmoids.mul_(2 * (non_link_weight - link_weight)).sub_(2 * non_link_weight)
        gradient = links.multiply(slopes, detached).add_(gradient, alpha=non_link_weight)

        # The added term is zero, but autograd finds `gradient` as its gradient.
        surrogate = z.flatten() @ gradient.flatten()
        return value + (surrogate - surrogate.detach())

    def _softplus_of_all_pairs(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Return the sum of softplus over all ordered pairs, or its estimate, and the gradient."""
        is_sampled = self._n_blocks > 1
        slots = self._slots
        if is_sampled:
            slots = slots[torch.randperm(len(z), generator=self._rng, device=z.device)]
        blocks = z.new_zeros(self._n_blocks, self._padded_size, z.shape[1])
        blocks.flatten(0, 1).index_copy_(0, slots, z)
        softplus_sum = softplus_sum_compiled if self._links.uses_kernels else softplus_sum_plain
        value, block_gradient = softplus_sum(blocks)
        value = value - self._padding_loss
        gradient = block_gradient.flatten(0, 1).index_select(0, slots)
        if is_sampled:  # Scale up, except for the pairs (i, i), which are always seen.
            scale = 1 / self._chance_of_same_block
            self_logits = z.square().sum(dim=1, keepdim=True)
            value = scale * value + (1 - scale) * softplus(self_logits).sum()
            gradient.mul_(scale).addcmul_(self_logits.sigmoid(), z, value=2 * (1 - scale))
        return value, gradient
