"""Pairs of a node with itself. They are no links, and would all count as same-group."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.errors import InputError


def is_self_pair(pairs: np.ndarray) -> np.ndarray:
    """Return whether each pair has the same node at both ends."""
    return pairs[:, 0] == pairs[:, 1]


def without_self_pairs(scored: ScoredParts, n_self_pairs: int) -> ScoredParts:
    """Return the other pairs, given the number that will be dropped."""
    if n_self_pairs == scored.n_pairs:
        raise InputError("Every pair has the same node at both ends. Check the columns.")
    read = partial(_read_other_pairs, scored.read)
    return replace(scored, read=read, n_pairs=scored.n_pairs - n_self_pairs)


def _read_other_pairs(read: Callable[[Any], ScoredBlock], part: Any) -> ScoredBlock:
    block = read(part)
    kept = ~is_self_pair(block.pairs)
    return ScoredBlock(block.scores[kept], block.pairs[kept], block.is_link[kept], block.first_row)
