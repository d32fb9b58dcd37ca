"""From a file of a ranker's candidates to a sorted row for each source."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.workers import side_by_side
from fairweave._inputs.scored_pairs import ScoredBlock
from fairweave._inputs.wording import counted
from fairweave.errors import InputError
from fairweave.io.networks import ScoreFile
from fairweave.links.lists import Candidates


class _Block(NamedTuple):
    """A part of the file, in as few bytes as hold it exactly."""

    scores: np.ndarray
    pairs: np.ndarray
    links: np.ndarray


def read_candidates(
    file: ScoreFile, blocked: np.ndarray | None, notes: list[str]
) -> tuple[Candidates, np.ndarray | None]:
    """Return the candidates that may be shown, and if the file has labels, the real links."""
    links = []

    def blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for block in side_by_side(_read_compact, file.scored.read, file.scored.parts):
            links.append(block.links)
            yield block.scores, block.pairs

    has_items = file.items is not None
    candidates = Candidates.of_blocks(blocks(), self_pairs=has_items)
    if n_dropped := file.scored.n_pairs - len(candidates.targets):
        why = "repeat a pair" if has_items else "repeat a pair, or pair a node with itself"
        notes.append(f"Left out, as they {why}: {counted(n_dropped, 'row')}.")
    if file.columns.score is None and file.columns.rank is None:
        # Row numbers order a list, but only places in it are comparable between lists.
        candidates = candidates._replace(scores=-1.0 - candidates.positions())
    if blocked is not None:
        n_before = len(candidates.targets)
        candidates = candidates.without(blocked)
        notes.append(f"Blocked: {counted(n_before - len(candidates.targets), 'candidate')}.")
    if len(candidates.targets) == 0:
        raise InputError("No candidate is left: each is blocked, or pairs a node with itself.")
    return candidates, np.concatenate(links) if file.scored.has_labels else None


def _read_compact(read: Callable[[Any], ScoredBlock], part: Any) -> _Block:
    block = read(part)
    with np.errstate(over="ignore"):
        narrow = block.scores.astype(np.float32)
    scores = narrow if (narrow == block.scores).all() else block.scores
    return _Block(scores, block.pairs, block.pairs[block.is_link])
