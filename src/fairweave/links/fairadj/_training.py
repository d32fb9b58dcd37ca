"""The loop that trains a variational graph autoencoder, and where it runs."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from fairweave._compute.threads import use_threads
from fairweave.errors import InputError
from fairweave.links._reweighting import NOT_FINITE
from fairweave.links.fairadj._loss import Reconstruction, kl_divergence
from fairweave.links.fairadj._model import VGAE, Features
from fairweave.links.fairadj._sparse import SparseMatrix


def find_device(name: str) -> torch.device:
    """Return the named device if it works. "auto" is a CUDA GPU if there is one, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"PyTorch cannot use the device {name!r}. Try device='cpu'.") from error


@contextmanager
def torch_threads(n_jobs: int | None) -> Iterator[None]:
    """Enter `use_threads`, with gradients on and torch's own pool held to one thread."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with use_threads(n_jobs), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)


class Trainer:
    """Full-batch Adam, whose state lasts from one call of `run` to the next.

    To train another module alongside, add its parameters to `optimizer` and pass `run` a penalty.
    """

    def __init__(
        self,
        model: VGAE,
        x: Features,
        adjacency: SparseMatrix,
        learning_rate: float,
        rng: torch.Generator,
    ) -> None:
        self.model, self.x, self.adjacency, self.rng = model, x, adjacency, rng
        self.reconstruction = Reconstruction(adjacency, rng)
        self.optimizer = torch.optim.Adam(model.parameters(), learning_rate, fused=True)

    def run(self, n_epochs: int, penalty: Callable[[Tensor], Tensor] | None = None) -> list[float]:
        """Return the loss before each step. `penalty` of the sampled embedding is part of it."""
        losses = []
        for _ in range(n_epochs):
            mean, log_std = self.model(self.x, self.adjacency)
            noise = torch.empty_like(mean).normal_(generator=self.rng)
            z = mean.addcmul(log_std.exp(), noise)
            loss = self.reconstruction(z) + kl_divergence(mean, log_std) / len(z)
            if penalty is not None:
                loss = loss + penalty(z)
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise InputError(NOT_FINITE)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return losses

    @torch.no_grad()
    def embedding(self) -> Tensor:
        """Return each node's mean."""
        mean, _ = self.model(self.x, self.adjacency)
        if not mean.isfinite().all():
            raise InputError(NOT_FINITE)
        return mean
