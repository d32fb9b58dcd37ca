"""A coarse map of an embedding, on which no row can be picked out."""

from dataclasses import dataclass

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave.audit._findings import MIN_ROWS

MAX_SIDE = 24


@dataclass(frozen=True)
class MapCell:
    """A square of the map, its commonest cluster, and the share of `EmbeddingMap.group` in it."""

    x: int
    y: int
    n_rows: int
    cluster: int
    share: float


@dataclass(frozen=True)
class EmbeddingMap:
    """The embedding's two main directions, cut into `side` by `side` squares.

    `group` is the largest known group, and `share` its share of all rows. Squares of under 10
    rows are left out, with `n_hidden` rows in all.
    """

    side: int
    group: str
    share: float
    cells: tuple[MapCell, ...]
    n_hidden: int


def map_embedding(
    embedding: np.ndarray, labels: np.ndarray, groups: Groups, weights: np.ndarray | None = None
) -> EmbeddingMap:
    """Lay a grid over the two principal components, and sum up the rows in each square."""
    n_rows = len(labels)
    # On average, a square holds twice the rows that it needs to be shown.
    side = int(np.clip(np.sqrt(n_rows / (2 * MIN_ROWS)), 2, MAX_SIDE))
    components = _principal_components(embedding)
    squares = side * _grid_positions(components[:, 0], side)
    if components.shape[1] > 1:
        squares += _grid_positions(components[:, 1], side)

    largest_group = int(np.argmax(groups.sizes * ~groups.unknown))
    in_group = groups.codes == largest_group
    if groups.probabilities is not None:
        in_group = groups.probabilities[:, largest_group]
    weights = np.ones(n_rows) if weights is None else weights
    cells = []
    for square in np.flatnonzero(np.bincount(squares, weights > 0) >= MIN_ROWS).tolist():
        rows = np.flatnonzero(squares == square)
        x, y = divmod(square, side)
        commonest_cluster = int(np.bincount(labels[rows]).argmax())
        share = float(np.average(in_group[rows], weights=weights[rows]))
        cells.append(MapCell(x, y, len(rows), commonest_cluster, round(share, 2)))
    return EmbeddingMap(
        side=side,
        group=groups.names[largest_group],
        share=float(np.average(in_group, weights=weights)),
        cells=tuple(cells),
        n_hidden=n_rows - sum(cell.n_rows for cell in cells),
    )


def _principal_components(embedding: np.ndarray) -> np.ndarray:
    """Return each row's first two principal components, or its only one."""
    centered = embedding - embedding.mean(axis=0, dtype=float)
    _, eigenvectors = np.linalg.eigh(centered.T @ centered)
    axes = eigenvectors[:, ::-1][:, :2]
    # An eigenvector's sign is arbitrary. Making its largest entry positive fixes the picture.
    largest_entries = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    axes *= np.sign(largest_entries)
    return centered @ axes


def _grid_positions(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Return each value's bin, with edges halfway between equal widths and equal counts.

    Clusters are tight in an embedding. Such edges spread each over several bins, and still
    keep the gaps between them.
    """
    low, high = np.quantile(values, [0.01, 0.99])
    points = np.linspace(low, high, 1000)
    empirical_cdf = np.searchsorted(np.sort(values), points) / len(values)
    uniform_cdf = np.linspace(0, 1, len(points))
    probabilities = np.linspace(0, 1, n_bins + 1)[1:-1]
    edges = np.interp(probabilities, (empirical_cdf + uniform_cdf) / 2, points)
    return np.searchsorted(edges, values)
