"""Node profiles: features, smoothed over 0 to 4 hops of the graph, as unit vectors."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel
from fairweave._compute.simd import (
    LANES,
    aligned_zeros,
    load,
    multiply_add,
    prefetch,
    spread,
    store,
    total,
)
from fairweave._compute.threads import in_blocks
from fairweave._inputs.points import Points
from fairweave.links.predictor._features import FeatureMap, fit_feature_map

N_HOPS = 5  # 0 to 4

_MOST_NUMBERS = 2**26  # of all nodes at one hop, unless that leaves each under _NARROWEST
_NARROWEST = 64
_PREFETCH_DISTANCE = 8  # entries
_WIDEST = 256
_MOST_RANDOM_COLUMNS = 128
_MAIN_AXES = 64  # Features of over twice as many columns make two blocks: these, and the rest.


class StartingProfiles(NamedTuple):
    """Each node's vector before smoothing, in blocks of columns that each give their own cosine.

    One or two blocks hold the features. If they leave room, another holds random numbers, whose
    smoothed cosines measure how far two nodes' surroundings overlap.
    """

    vectors: np.ndarray  # (node, column), float32
    block_bounds: np.ndarray  # Block b is the columns from [b] up to [b + 1]: multiples of LANES.


def starting_profiles(
    X: Points | None, n_nodes: int, rng: np.random.Generator
) -> tuple[StartingProfiles, FeatureMap | None]:
    """Return the compressed features `X`, random vectors, or both, and the map for new features."""
    width = int(np.clip(_MOST_NUMBERS // n_nodes // LANES * LANES, _NARROWEST, _WIDEST))
    feature_map, features = None, np.empty((n_nodes, 0))
    if X is not None:
        feature_map, features = fit_feature_map(X, width, 2 * _MAIN_AXES, rng)
    n_columns = features.shape[1]
    bounds = [0, _padded(n_columns)]
    if n_columns > 2 * _MAIN_AXES:
        bounds.append(_MAIN_AXES)
    if n_columns <= width // 2:
        bounds.append(min(_padded(n_columns) + _MOST_RANDOM_COLUMNS, width))
    block_bounds = np.unique(bounds)
    vectors = starting_vectors(features, block_bounds, rng)
    return StartingProfiles(vectors, block_bounds), feature_map


def starting_vectors(
    features: np.ndarray, bounds: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return rows that begin with the compressed `features`. Any further block is random."""
    n_nodes, n_columns = features.shape
    vectors = aligned_zeros((n_nodes, bounds[-1]), np.float32)
    vectors[:, :n_columns] = features
    random_columns = vectors[:, _padded(n_columns) :]
    random_columns[:] = rng.standard_normal(random_columns.shape, np.float32)
    return vectors


def smooth(graph: sparse.csr_array, start: StartingProfiles) -> tuple[np.ndarray, np.ndarray]:
    """Return the profiles, of shape (node, hop, column), and what `to_unit_length` says of them.

    Each hop multiplies by ``D^-1/2 (A + I) D^-1/2``, where D holds the row sums of A + I.
    """
    n_nodes, width = start.vectors.shape
    scale = (graph.sum(axis=1) + 1) ** -0.5
    profiles = aligned_zeros((n_nodes, N_HOPS, width), np.float32)

    def begin(first: int, stop: int) -> None:
        profiles[first:stop, 0] = start.vectors[first:stop]

    in_blocks(begin, n_nodes, 4096)  # Most of its time goes to new pages of memory.
    for hop in range(1, N_HOPS):
        fill = partial(_hop, graph.indptr, graph.indices, graph.data, scale, profiles, hop)
        in_blocks(fill, n_nodes, 1024)
    return profiles, to_unit_length(profiles, start.block_bounds)


def to_unit_length(profiles: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Scale every block to length 1 or 0, and return the lengths as (node, hop, block)."""
    lengths = np.empty((len(profiles), N_HOPS, len(bounds) - 1), np.float32)
    in_blocks(lambda a, b: _scale_blocks(profiles[a:b], bounds, lengths[a:b]), len(profiles), 1024)
    return lengths


def unscaled(profiles: np.ndarray, lengths: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Undo `to_unit_length`, for any nodes and hops."""
    return profiles * np.repeat(lengths, np.diff(bounds), axis=-1)


def _padded(width: int) -> int:
    """Round up to a multiple of LANES."""
    return width + -width % LANES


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
            later = indices[min(entry + _PREFETCH_DISTANCE, len(indices) - 1)]
            for at in range(0, profiles.shape[2], LANES):
                prefetch(profiles, (later, hop - 1, at))
                incoming = load(profiles, (other, hop - 1, at))
                so_far = load(profiles, (node, hop, at))
                store(profiles, (node, hop, at), multiply_add(incoming, share, so_far))


@kernel
def _scale_blocks(profiles: np.ndarray, bounds: np.ndarray, lengths: np.ndarray) -> None:
    for node in range(len(profiles)):
        for hop in range(N_HOPS):
            for block in range(len(bounds) - 1):
                squares = spread(np.float32(0))
                for at in range(bounds[block], bounds[block + 1], LANES):
                    part = load(profiles, (node, hop, at))
                    squares = multiply_add(part, part, squares)
                length = np.sqrt(total(squares) + 1e-20)
                lengths[node, hop, block] = length
                factor = 1 / length
                for at in range(bounds[block], bounds[block + 1], LANES):
                    store(profiles, (node, hop, at), load(profiles, (node, hop, at)) * factor)
