"""The fields in which a model saves candidates, with the checks on which the kernels rely."""

from typing import Any

import numpy as np

from fairweave._inputs.pairs import COMPARED_TYPES
from fairweave._inputs.state import Array, NestedModel, Nullable, Record, require
from fairweave.links.lists._candidates import Candidates
from fairweave.links.lists._prepared import PreparedLists
from fairweave.links.lists._reranker import FairReranker
from fairweave.links.lists._separation import KnownLinks


def _candidates(**arrays: Any) -> Candidates:
    found = Candidates(**arrays)
    n_entries = len(found.targets)
    require(
        len(found.indptr) == len(found.sources) + 1
        and (found.indptr[0], found.indptr[-1]) == (0, n_entries)
        and (found.lengths >= 0).all()
        and len(found.scores) == len(found.ranking_scores) == n_entries,
        "the candidates",
    )
    return found


def _candidates_field(sources: Array, targets: Array) -> Record:
    return Record(
        _candidates,
        sources=sources,
        indptr=Array("int64", None),
        targets=targets,
        scores=Array("float64", None),
        calibrated=Nullable(Array("float64", None)),
    )


def _prepared_lists(candidates: Candidates, reranker: Any) -> PreparedLists:
    require(isinstance(reranker, FairReranker), "the reranker")
    targets = candidates.targets
    require(
        np.array_equal(candidates.sources, np.arange(len(reranker.groups_)))
        and ((targets >= 0) & (targets < reranker.policy_.population.n_targets)).all(),
        "the candidates",
    )
    return PreparedLists(candidates, reranker)


def _known_links(**parts: Any) -> KnownLinks:
    known = KnownLinks(**parts)
    require(len(known.is_link) == len(known.candidates.targets), "the known links")
    return known


PREPARED_LISTS = Record(
    _prepared_lists,
    candidates=_candidates_field(Array("int64", "nodes"), Array("int32", None)),
    reranker=NestedModel(),
)
KNOWN_LINKS = Record(
    _known_links,
    candidates=_candidates_field(
        Array("int64", None, below="nodes"), Array("int32", None, below="nodes")
    ),
    is_link=Array("bool", None),
    n_links=Array("int64", len(COMPARED_TYPES)),
)
