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


def map_embedding(embedding: np.ndarray, labels: np.ndarray, groups: Groups) -> EmbeddingMap:
    """Count the rows in each square."""
    n_rows = len(labels)
    side = int(np.clip(np.sqrt(n_rows / (2 * MIN_ROWS)), 2, MAX_SIDE))
    centered = embedding - embedding.mean(axis=0, dtype=float)
    axes = np.linalg.eigh(centered.T @ centered)[1][:, ::-1][:, :2]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    squares = np.zeros(n_rows, dtype=int)
    for stride, place in zip((side, 1), (centered @ axes).T, strict=False):
        # Clusters are tight knots in an embedding. Edges halfway between even steps and
        # quantiles spread the knots over several squares, and keep the gaps between them.
        steps = np.linspace(0, 1, side + 1)[1:-1]
        low, high = np.quantile(place, [0.01, 0.99])
        grid = np.linspace(low, high, 1000)
        stretched = np.searchsorted(np.sort(place), grid) / n_rows + np.linspace(0, 1, len(grid))
        squares += stride * np.searchsorted(np.interp(steps, stretched / 2, grid), place)
    group = int(np.argmax(groups.sizes * ~groups.unknown))
    cells = []
    for square in np.flatnonzero(np.bincount(squares) >= MIN_ROWS).tolist():
        rows = np.flatnonzero(squares == square)
        cluster, share = np.bincount(labels[rows]).argmax(), np.mean(groups.codes[rows] == group)
        cells.append(
            MapCell(*divmod(square, side), len(rows), int(cluster), round(float(share), 2))
        )
    n_hidden = n_rows - sum(cell.n_rows for cell in cells)
    overall = float(groups.sizes[group] / n_rows)
    return EmbeddingMap(side, groups.names[group], overall, tuple(cells), n_hidden)
