"""From any model's candidates to top-k lists that keep the rules of docs/lists.md."""

from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._exclusions import read_excluded
from fairweave.links.lists._goals import N_RANKS, ranks_within_type
from fairweave.links.lists._misses import Miss, MissedRulesWarning
from fairweave.links.lists._options import LIST_RULES, ListOptions
from fairweave.links.lists._population import exempt_mask
from fairweave.links.lists._prepared import PREPARED_LISTS, PreparedLists
from fairweave.links.lists._recommendations import Recommendations
from fairweave.links.lists._reranker import FairReranker

__all__ = [
    "LIST_RULES",
    "NO_TARGET",
    "N_RANKS",
    "PREPARED_LISTS",
    "Candidates",
    "FairReranker",
    "ListOptions",
    "Miss",
    "MissedRulesWarning",
    "PreparedLists",
    "Recommendations",
    "exempt_mask",
    "ranks_within_type",
    "read_excluded",
]
