"""Reading a file of top-k lists, with the other files that its audit takes."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fairweave import audit
from fairweave._inputs.wording import counted, fold
from fairweave.errors import InputError, Option
from fairweave.io import networks
from fairweave.io.tables import TableLike
from fairweave.report import PairsSummary
from fairweave.workflows._networks import PairReader
from fairweave.workflows._options import ReadOptions

MIN_LISTS = 20  # Fewer sources could all be in order by chance.


class Lists(NamedTuple):
    """Each entry's (source, target) and its place in the list, from 1."""

    pairs: np.ndarray
    ranks: np.ndarray


class ListFile(NamedTuple):
    """A table of lists, and the column that orders each, if the user named one."""

    table: TableLike
    rank: str | None
    score: str | None


@dataclass(frozen=True, eq=False)
class ListFiles:
    """The files of an audit of lists, with one numbering of their `sides`."""

    lists: Lists
    before: Lists | None
    edges: Any
    held_out: np.ndarray | None
    sides: networks.Sides
    summary: PairsSummary


def read_list_files(
    reader: PairReader,
    lists: ListFile,
    before: ListFile | None,
    edges: TableLike | None,
    held_out: TableLike | None,
    directed: bool,
) -> ListFiles:
    """Read each file that is given. The summary is that of `lists`, with a line on each other."""
    own_layout = ReadOptions(encoding=reader.read_options.encoding)
    sides = None
    links = None
    notes = []
    if edges is not None and reader.items is None and networks.is_graph_file(edges):
        unnamed_ends = replace(reader.pair_options, source=None, target=None)
        graph_reader = replace(reader, pair_options=unnamed_ends, read_options=own_layout)
        network, other = graph_reader.read_graph(edges, weight=None, directed=directed)
        sides = networks.Sides(network.nodes)
        links = np.column_stack(network.adjacency.nonzero())
        notes += [f"The existing edges are the {other.n_pairs:,} of {other.name}.", *other.notes]
    later, sides, summary = _read_lists(reader, lists, after=sides)
    earlier = None
    if before is not None:
        earlier, sides, other = _read_lists(reader, before, after=sides)
        notes += [f"The earlier lists are those of {other.name}.", *other.notes]
    if edges is not None and links is None:
        links, sides, other = reader.read_pairs(edges, sides)
        notes += [f"The existing edges are the {other.n_pairs:,} of {other.name}.", *other.notes]
    tested = None
    if held_out is not None:
        tested, sides, other = reader.read_pairs(held_out, sides)
        notes += [f"The held-out links are the {other.n_pairs:,} of {other.name}.", *other.notes]
    summary = replace(summary, notes=tuple(dict.fromkeys([*summary.notes, *notes])))
    return ListFiles(later, earlier, links, tested, sides, summary)


def _read_lists(
    reader: PairReader, file: ListFile, after: networks.Sides | None
) -> tuple[Lists, networks.Sides, PairsSummary]:
    """Number each list's places from 1, whatever numbers or scores the file orders them by."""
    opened, summary = reader.open_scores(
        file.table, content="lists", rank=file.rank, score=file.score, after=after
    )
    block = opened.block()
    pairs = block.pairs.astype(np.int64)
    keys = np.sort(pairs @ [len(opened.sides.targets.ids), 1])
    if n_repeats := int(np.count_nonzero(keys[1:] == keys[:-1])):
        note = f"{counted(n_repeats, 'row')} repeat a pair: each is shown, but a hit counts once."
        summary = replace(summary, notes=(*summary.notes, note))
    return Lists(pairs, audit.ranks_by_score(pairs[:, 0], block.scores)), opened.sides, summary


def refuse_ranked_lists(file: networks.ScoreFile) -> None:
    """Stop if a file of scored pairs holds top-k lists, whose bias lies in the pairs left out.

    Such a file has no labels. It has a column of ranks, or else equally many rows for each
    source, in a run from the highest score down, that cover under half of the targets.
    """
    if file.scored.has_labels:
        return
    has_ranks = "rank" in map(fold, [*file.columns.others, file.columns.score or ""])
    if has_ranks or _is_sorted_into_lists(file):
        raise InputError(
            "This file holds ranked lists. Their scores say nothing of the pairs that were left "
            "out, so segregated lists could pass. Audit them with `fairweave audit lists` "
            "(workflows.audit_lists), or give ",
            Option("as_scores"),
            " to measure these scores all the same.",
        )


def _is_sorted_into_lists(file: networks.ScoreFile) -> bool:
    block = file.scored.read(file.scored.parts[0])
    sources = block.pairs[:, 0]
    is_same_source = sources[1:] == sources[:-1]
    steps = np.diff(block.scores)[is_same_source]
    if (steps > 0).any() or not steps.any():
        return False
    # The last run may go on in the next block, so it is left out.
    lengths = np.diff(np.flatnonzero(~is_same_source), prepend=-1)
    if len(lengths) < MIN_LISTS:
        return False
    k = lengths.max()
    return bool(2 * k < len(file.sides.targets.ids) and np.median(lengths) == k)
