"""A torch module of the user's as FairAdj's encoder."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fairweave.errors import InputError, Option
from fairweave.links.fairadj._encoder import MAX_LOG_STD
from fairweave.links.fairadj._features import Features
from fairweave.links.fairadj._sparse import SparseMatrix


class UserEncoder(nn.Module):
    """A copy of a module that is called as in PyTorch Geometric, with the interface of `Encoder`.

    Parameters
    ----------
    module : torch.nn.Module
        Its ``forward(x, edge_index, edge_weight)`` returns the embedding, or its means and log
        standard deviations.
    x : Features
    adjacency : SparseMatrix
    """

    def __init__(self, module: nn.Module, x: Features, adjacency: SparseMatrix) -> None:
        super().__init__()
        self.module = copy.deepcopy(module).to(adjacency.device)
        self._x = x.dense()
        # Row i of the adjacency receives, and messages run from the first row to the second.
        entries = adjacency.pattern.tocoo()
        ends = np.array([entries.col, entries.row], np.int64)
        self._edge_index = torch.as_tensor(ends, device=adjacency.device)
        self._check_gradients(x, adjacency)

    def forward(self, x: Features, adjacency: SparseMatrix) -> tuple[Tensor, Tensor | None]:
        """Return each node's mean, and its log standard deviation if the module gives one."""
        output = self.module(self._x, self._edge_index, adjacency.weights)
        parts = output if isinstance(output, tuple | list) else (output,)
        n_nodes = adjacency.pattern.shape[0]
        if not (0 < len(parts) <= 2 and all(_is_like(part, parts[0], n_nodes) for part in parts)):
            raise InputError(
                Option("encoder"),
                f" must return a tensor of shape ({n_nodes}, width), or two of one such shape: "
                "the means and the log standard deviations.",
            )
        log_std = parts[1].float().clamp(max=MAX_LOG_STD) if len(parts) == 2 else None
        return parts[0].float().contiguous(), log_std

    def means_by_adjacency(self, x: Features) -> Callable[[SparseMatrix], Tensor]:
        """Return the means as a function of the adjacency alone, without dropout."""
        self.eval()
        return lambda adjacency: self(x, adjacency)[0]

    def _check_gradients(self, x: Features, adjacency: SparseMatrix) -> None:
        """Refuse a module that cannot learn. This first call also builds any lazy layers."""
        means_of = self.means_by_adjacency(x)
        for _ in range(2):  # A layer that caches its edges uses the weights only once.
            weights = adjacency.weights = adjacency.weights.detach().requires_grad_(True)
            means = means_of(adjacency)
        adjacency.weights = weights.detach()
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise InputError(Option("encoder"), " has no parameters to train.")
        if torch.autograd.grad(means.sum(), weights, allow_unused=True)[0] is None:
            raise InputError(
                Option("encoder"),
                " ignores edge_weight, which is all that FairAdj changes. Pass it to a layer that "
                "takes edge weights and does not cache them.",
            )


def _is_like(part: Any, means: Any, n_nodes: int) -> bool:
    """Say whether `part` is a matrix with a row for each node, of the same shape as the means."""
    is_matrix = isinstance(part, Tensor) and part.ndim == 2
    return is_matrix and len(part) == n_nodes and part.shape == means.shape
