"""From a file of a ranker's candidates to a sorted row for each source, in parts."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.arithmetic import ceil_div
from fairweave._compute.workers import Held, shares_of, side_by_side
from fairweave._inputs.scored_pairs import ScoredBlock
from fairweave._inputs.wording import counted
from fairweave.errors import InputError
from fairweave.io.networks import ScoreFile
from fairweave.links.lists import Candidates, Collector


class _Share(NamedTuple):
    """The sources of one part, and the parts of the file that may hold their pairs."""

    sources: np.ndarray
    file_parts: list[Any]
    n_pairs: int  # In those, of any source.


class _Reading(NamedTuple):
    """What every part needs to know."""

    read: Callable[[Any], ScoredBlock]
    n_numbers: int
    score_type: type
    are_together: bool  # Each source's rows.
    has_items: bool
    goes_by_rows: bool
    blocked: np.ndarray | None


class _Findings(NamedTuple):
    """The real links of a part, and its number of candidates before and after blocking."""

    links: np.ndarray
    n_distinct: int
    n_allowed: int


def read_candidates(
    file: ScoreFile, blocked: np.ndarray | None, notes: list[str]
) -> tuple[Held[Candidates], np.ndarray | None]:
    """Return the candidates that may be shown, and if the file has labels, the real links.

    Each thread of a cluster reads one part, and keeps it. The rows of all parts are in the order
    in which the file first has their sources.
    """
    has_items = file.items is not None
    reading = _Reading(
        read=file.scored.read,
        n_numbers=max(len(file.nodes.ids), len(file.sides.targets.ids)),
        score_type=file.score_type,
        are_together=file.source_order.spans is not None,
        has_items=has_items,
        goes_by_rows=file.columns.score is None and file.columns.rank is None,
        blocked=blocked,
    )
    parts = Held.spread(list(_shares(file))).then(_read_part, reading)
    links, n_distinct, n_allowed = zip(*parts.map(_findings_of), strict=True)
    if n_dropped := file.scored.n_pairs - sum(n_distinct):
        why = "repeat a pair" if has_items else "repeat a pair, or pair a node with itself"
        notes.append(f"Left out, as they {why}: {counted(n_dropped, 'row')}.")
    if blocked is not None:
        notes.append(f"Blocked: {counted(sum(n_distinct) - sum(n_allowed), 'candidate')}.")
    if sum(n_allowed) == 0:
        raise InputError("No candidate is left: each is blocked, or pairs a node with itself.")
    return parts.then(_candidates_of), np.concatenate(links) if file.scored.has_labels else None


def _shares(file: ScoreFile) -> Iterator[_Share]:
    order = file.source_order
    n_chunks = len(file.chunks)
    fewest_sources = ceil_div(len(order.sources), n_chunks)
    for some in shares_of(len(order.sources), fewest_sources, per_thread=1):
        chunks = order.chunks_with(some, n_chunks)
        file_parts = [file.scored.parts[chunk] for chunk in chunks]
        n_pairs = sum(file.chunks[chunk].stored.n_rows for chunk in chunks)
        yield _Share(order.sources[some], file_parts, n_pairs)


def _read_part(share: _Share, reading: _Reading) -> tuple[Candidates, _Findings]:
    is_own = np.zeros(reading.n_numbers, bool)
    is_own[share.sources] = True
    links = []

    def blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for scores, pairs, own_links in side_by_side(read_block, reading, share.file_parts):
            links.append(own_links)
            yield scores, pairs

    def read_block(reading: _Reading, file_part: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scores, pairs, is_link, _ = reading.read(file_part)
        all_links = pairs.compress(is_link, axis=0)
        scores = scores.astype(reading.score_type, copy=False)
        if not reading.are_together and not (is_kept := is_own.take(pairs[:, 0])).all():
            scores = scores.compress(is_kept)
            pairs = pairs.compress(is_kept, axis=0)
        return scores, pairs, all_links[is_own[all_links[:, 0]]]

    collector = Collector(share.sources, reading.n_numbers, reading.score_type)
    if reading.are_together:
        collector.reserve(share.n_pairs)
        for block in blocks():
            collector.add([block])
    else:
        collector.add(blocks())
    candidates = collector.finish(self_pairs=reading.has_items)
    n_distinct = len(candidates.targets)
    if reading.goes_by_rows:
        # Row numbers order a list, but only places in it are comparable between lists.
        candidates = candidates._replace(scores=-1.0 - candidates.positions())
    if reading.blocked is not None:
        candidates = candidates.without(reading.blocked)
    return candidates, _Findings(np.concatenate(links), n_distinct, len(candidates.targets))


def _candidates_of(part: tuple[Candidates, _Findings]) -> Candidates:
    return part[0]


def _findings_of(part: tuple[Candidates, _Findings]) -> _Findings:
    return part[1]
