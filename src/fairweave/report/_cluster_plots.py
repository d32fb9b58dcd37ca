"""The charts of a clustering."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairweave.report._chart import Square, SquareMap
from fairweave.report._colors import PALETTE, shade

if TYPE_CHECKING:
    from fairweave.audit import EmbeddingMap

_HALF_OPAQUE = "88"


def cluster_map(grid: EmbeddingMap) -> SquareMap:
    """Show each square's commonest cluster. It carries the number, so colors may repeat."""
    colors = [color + _HALF_OPAQUE for color in PALETTE]
    squares = [
        Square(cell.x, cell.y, colors[cell.cluster % len(colors)], str(cell.cluster))
        for cell in grid.cells
    ]
    return SquareMap(grid.side, squares)


def group_map(grid: EmbeddingMap) -> SquareMap:
    """Shade each square by the largest group's share of it."""
    squares = [Square(cell.x, cell.y, shade(cell.share, grid.share)) for cell in grid.cells]
    return SquareMap(grid.side, squares)
