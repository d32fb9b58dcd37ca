"""Node profiles: features, smoothed over 0 to 4 hops of the graph, as unit vectors."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.extmath import randomized_range_finder

from fairweave._compute.kernels import kernel
from fairweave._compute.simd import LANES, aligned_zeros, load, multiply_add, spread, store, total
from fairweave._compute.threads import in_blocks
from fairweave._inputs.points import Points

N_HOPS = 5


def starting_profiles(
    X: Points | None, n_nodes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's vector before smoothing, and the bounds of its blocks of columns.

    One block holds the features. If they leave room, another holds random numbers, whose
    smoothed cosines measure how far two nodes' surroundings overlap.
    """
    width = int(np.clip(2**26 // n_nodes // LANES * LANES, 64, 256))
    blocks = [] if X is None else [_compress(X, width, rng)]
    if not blocks or blocks[0].shape[1] <= width // 2:
        room = width - sum(_padded(block.shape[1]) for block in blocks)
        blocks.append(rng.standard_normal((n_nodes, min(room, 128)), np.float32))
    bounds = np.cumsum([0] + [_padded(block.shape[1]) for block in blocks])
    start = aligned_zeros((n_nodes, bounds[-1]), np.float32)
    for block, first in zip(blocks, bounds, strict=False):
        start[:, first : first + block.shape[1]] = block
    return start, bounds


def smooth(graph: sparse.csr_array, start: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the profiles, of shape (node, hop, column), with every block of length 1 or 0."""
    n, scale = len(start), (graph.sum(axis=1) + 1) ** -0.5
    profiles = aligned_zeros((n, N_HOPS, start.shape[1]), np.float32)
    profiles[:, 0] = start
    edges = graph.indptr, graph.indices, graph.data
    for hop in range(1, N_HOPS):
        in_blocks(lambda a, b: _hop(*edges, scale, hop, a, b, profiles), n, 1024)  # noqa: B023
    in_blocks(lambda a, b: _to_unit_length(profiles[a:b], bounds), n, 1024)
    return profiles


def cosines(profiles: np.ndarray, bounds: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the cosine of each pair, for each hop and then each block."""
    out, pairs = np.empty((len(pairs), N_HOPS, len(bounds) - 1)), pairs.astype(np.int64)
    in_blocks(lambda a, b: _compare(profiles, bounds, pairs[a:b], out[a:b]), len(pairs), 4096)
    return out.reshape(len(pairs), N_HOPS * (len(bounds) - 1))


def _padded(width: int) -> int:
    return width + -width % LANES


def _compress(X: Points, width: int, rng: np.random.Generator) -> np.ndarray:
    """Weight counts by TF-IDF or standardise other features, keep the main axes, and centre."""
    n_using = (X != 0).sum(axis=0)
    if X.min() >= 0 and n_using.mean() < X.shape[0] / 4:
        X = normalize(sparse.csr_array(X) * np.log((1 + X.shape[0]) / (1 + n_using))).tocsr()
    else:
        X = StandardScaler(with_mean=not sparse.issparse(X)).fit_transform(X)
    if X.shape[1] > width:
        X, seed = X.astype(np.float32), int(rng.integers(2**31))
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
    hop: int,
    start: int,
    stop: int,
    profiles: np.ndarray,
) -> None:
    """Apply the symmetric filter, self-loops included, to the previous hop's profiles."""
    for node in range(start, stop):
        for entry in range(indptr[node] - 1, indptr[node + 1]):
            is_loop = entry < indptr[node]
            other = node if is_loop else indices[entry]
            share = scale[node] * scale[other] * (1.0 if is_loop else weights[entry])
            for at in range(0, profiles.shape[2], LANES):
                new, old = load(profiles, (other, hop - 1, at)), load(profiles, (node, hop, at))
                store(profiles, (node, hop, at), multiply_add(new, share, old))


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
def _compare(profiles: np.ndarray, bounds: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(pairs)):
        u, v = pairs[row, 0], pairs[row, 1]
        for hop in range(N_HOPS):
            for block in range(len(bounds) - 1):
                sums = spread(np.float32(0))
                for at in range(bounds[block], bounds[block + 1], LANES):
                    sums = multiply_add(
                        load(profiles, (u, hop, at)), load(profiles, (v, hop, at)), sums
                    )
                out[row, hop, block] = total(sums)
