"""The loop that trains a variational graph autoencoder, and where it runs."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from fairweave._compute.threads import use_threads
from fairweave.errors import InputError, Option
from fairweave.links.fairadj._encoder import Encoder
from fairweave.links.fairadj._features import Features
from fairweave.links.fairadj._loss import ReconstructionLoss, kl_divergence
from fairweave.links.fairadj._sparse import SparseMatrix
from fairweave.links.fairadj._user_encoder import UserEncoder
from fairweave.links.reweighting import NOT_FINITE


def find_device(name: str) -> torch.device:
    """Return the named device if it works. "auto" is a CUDA GPU if there is one, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(
            f"PyTorch cannot use the device {name!r}. Try ", Option("device", "'cpu'"), "."
        ) from error


def torch_generator(device: torch.device, rng: np.random.Generator) -> torch.Generator:
    """Return a generator on `device`, seeded by one draw from `rng`."""
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


@contextmanager
def torch_threads(n_jobs: int | None) -> Iterator[None]:
    """Enter `use_threads`, with gradients on and torch's own pool held to one thread."""
    n_threads_before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with use_threads(n_jobs), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(n_threads_before)


@contextmanager
def seeded_globally(rng: torch.Generator) -> Iterator[None]:
    """Seed torch's global generators, which dropout and lazy layers draw from, for a while."""
    device = rng.device
    is_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if is_cpu else [device], device_type=device.type):
        torch.default_generator.manual_seed(rng.initial_seed())
        if not is_cpu:
            torch.get_device_module(device).set_rng_state(rng.get_state(), device)
        yield


class Trainer:
    """Full-batch Adam, whose state lasts from one call of `run` to the next.

    To train another module alongside, add its parameters to `optimizer` and pass `run` a penalty.

    Parameters
    ----------
    encoder : Encoder or UserEncoder
        One that gives no standard deviations is trained as a plain autoencoder.
    x : Features
    adjacency : SparseMatrix
        Its weights pass the messages, and its pattern holds the links to reconstruct.
    learning_rate : float
    rng : torch.Generator
        Draws the embedding's noise, and the blocks of a sampled loss.
    """

    def __init__(
        self,
        encoder: Encoder | UserEncoder,
        x: Features,
        adjacency: SparseMatrix,
        learning_rate: float,
        rng: torch.Generator,
    ) -> None:
        self.encoder = encoder
        self.x = x
        self.adjacency = adjacency
        self.rng = rng
        self._reconstruction_loss = ReconstructionLoss(adjacency, rng)
        self.optimizer = torch.optim.Adam(encoder.parameters(), learning_rate, fused=True)

    def run(self, n_epochs: int, penalty: Callable[[Tensor], Tensor] | None = None) -> list[float]:
        """Return the loss before each step. `penalty` of the sampled embedding is part of it."""
        losses = []
        self.encoder.train()
        for _ in range(n_epochs):
            mean, log_std = self.encoder(self.x, self.adjacency)
            if log_std is None:
                z = mean
                loss = self._reconstruction_loss(z)
            else:
                noise = torch.empty_like(mean).normal_(generator=self.rng)
                z = mean.addcmul(log_std.exp(), noise)
                loss = self._reconstruction_loss(z) + kl_divergence(mean, log_std) / len(z)
            if penalty is not None:
                loss = loss + penalty(z)
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise InputError(*NOT_FINITE)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return losses

    @torch.no_grad()
    def embedding(self) -> Tensor:
        """Return each node's mean."""
        self.encoder.eval()
        mean, _ = self.encoder(self.x, self.adjacency)
        if not mean.isfinite().all():
            raise InputError(*NOT_FINITE)
        return mean
