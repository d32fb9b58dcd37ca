"""Node profiles: features, smoothed over 0 to 4 hops of the graph, as unit vectors."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.extmath import randomized_range_finder

from fairweave._compute.kernels import kernel
from fairweave._compute.simd import LANES, aligned_zeros, load, multiply_add, spread, store, total
from fairweave._compute.threads import in_blocks
from fairweave._inputs.points import Points

N_HOPS = 5  # 0 to 4

_MOST_NUMBERS = 2**26  # of all nodes at one hop, unless that leaves each under _NARROWEST
_NARROWEST = 64
_WIDEST = 256
_MOST_RANDOM_COLUMNS = 128


class StartingProfiles(NamedTuple):
    """Each node's vector before smoothing, in blocks of columns that each give their own cosine.

    One block holds the features. If they leave room, another holds random numbers, whose
    smoothed cosines measure how far two nodes' surroundings overlap.
    """

    vectors: np.ndarray  # (node, column), float32
    block_bounds: np.ndarray  # Block b is the columns from [b] up to [b + 1]: multiples of LANES.


def starting_profiles(X: Points | None, n_nodes: int, rng: np.random.Generator) -> StartingProfiles:
    """Return the compressed features `X`, random vectors, or both."""
    width = int(np.clip(_MOST_NUMBERS // n_nodes // LANES * LANES, _NARROWEST, _WIDEST))
    blocks = [] if X is None else [_compress(X, width, rng)]
    if not blocks or blocks[0].shape[1] <= width // 2:
        room = width - sum(_padded(block.shape[1]) for block in blocks)
        blocks.append(rng.standard_normal((n_nodes, min(room, _MOST_RANDOM_COLUMNS)), np.float32))
    bounds = np.cumsum([0] + [_padded(block.shape[1]) for block in blocks])
    vectors = aligned_zeros((n_nodes, bounds[-1]), np.float32)
    for block, first in zip(blocks, bounds[:-1], strict=True):
        vectors[:, first : first + block.shape[1]] = block
    return StartingProfiles(vectors, bounds)


def smooth(graph: sparse.csr_array, start: StartingProfiles) -> np.ndarray:
    """Return the profiles, of shape (node, hop, column), with every block of length 1 or 0.

    Each hop multiplies by ``D^-1/2 (A + I) D^-1/2``, where D holds the row sums of A + I.
    """
    n_nodes, width = start.vectors.shape
    scale = (graph.sum(axis=1) + 1) ** -0.5
    profiles = aligned_zeros((n_nodes, N_HOPS, width), np.float32)
    profiles[:, 0] = start.vectors
    for hop in range(1, N_HOPS):
        fill = partial(_hop, graph.indptr, graph.indices, graph.data, scale, profiles, hop)
        in_blocks(fill, n_nodes, 1024)
    in_blocks(lambda a, b: _to_unit_length(profiles[a:b], start.block_bounds), n_nodes, 1024)
    return profiles


def cosines(profiles: np.ndarray, bounds: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return a row for each pair: the cosines of its ends, for each hop and then each block."""
    n_blocks = len(bounds) - 1
    pairs = np.ascontiguousarray(pairs, np.int64)
    out = np.empty((len(pairs), N_HOPS, n_blocks))
    in_blocks(lambda a, b: _dot_blocks(profiles, bounds, pairs[a:b], out[a:b]), len(pairs), 4096)
    return out.reshape(len(pairs), N_HOPS * n_blocks)


def _padded(width: int) -> int:
    """Round up to a multiple of LANES."""
    return width + -width % LANES


def _compress(X: Points, width: int, rng: np.random.Generator) -> np.ndarray:
    """Weight counts by TF-IDF or standardise other features, keep the main axes, and centre."""
    n_nonzero = (X != 0).sum(axis=0)
    if X.min() >= 0 and n_nonzero.mean() < X.shape[0] / 4:
        X = normalize(sparse.csr_array(X) * np.log((1 + X.shape[0]) / (1 + n_nonzero))).tocsr()
    else:
        scaler = StandardScaler(with_mean=not sparse.issparse(X))
        X = scaler.set_output(transform="default").fit_transform(X)
    if X.shape[1] > width:
        X = X.astype(np.float32)
        seed = int(rng.integers(2**31))
        X = X @ randomized_range_finder(
            X.T, size=width, n_iter=1, power_iteration_normalizer="none", random_state=seed
        )
    X = X.toarray() if sparse.issparse(X) else X
    return X - X.mean(axis=0, dtype=np.float64).astype(X.dtype)


@kernel
def _hop(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    profiles: np.ndarray,
    hop: int,
    start: int,
    stop: int,
) -> None:
    """Apply the symmetric filter, self-loops included, to the previous hop's profiles."""
    for node in range(start, stop):
        # One turn before the row's entries stands for the self-loop.
        for entry in range(indptr[node] - 1, indptr[node + 1]):
            is_loop = entry < indptr[node]
            other = node if is_loop else indices[entry]
            share = scale[node] * scale[other] * (1.0 if is_loop else weights[entry])
            for at in range(0, profiles.shape[2], LANES):
                incoming = load(profiles, (other, hop - 1, at))
                so_far = load(profiles, (node, hop, at))
                store(profiles, (node, hop, at), multiply_add(incoming, share, so_far))


@kernel
def _to_unit_length(profiles: np.ndarray, bounds: np.ndarray) -> None:
    for node in range(len(profiles)):
        for hop in range(N_HOPS):
            for block in range(len(bounds) - 1):
                squares = spread(np.float32(0))
                for at in range(bounds[block], bounds[block + 1], LANES):
                    part = load(profiles, (node, hop, at))
                    squares = multiply_add(part, part, squares)
                factor = 1 / np.sqrt(total(squares) + 1e-20)
                for at in range(bounds[block], bounds[block + 1], LANES):
                    store(profiles, (node, hop, at), load(profiles, (node, hop, at)) * factor)


@kernel
def _dot_blocks(
    profiles: np.ndarray, bounds: np.ndarray, pairs: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(pairs)):
        source = pairs[row, 0]
        target = pairs[row, 1]
        for hop in range(N_HOPS):
            for block in range(len(bounds) - 1):
                sums = spread(np.float32(0))
                for at in range(bounds[block], bounds[block + 1], LANES):
                    of_source = load(profiles, (source, hop, at))
                    of_target = load(profiles, (target, hop, at))
                    sums = multiply_add(of_source, of_target, sums)
                out[row, hop, block] = total(sums)
