"""From any model's candidates to top-k lists that keep the rules of docs/lists.md."""

from fairweave.links.lists._candidates import NO_TARGET, Candidates, compiled_type_of_pair
from fairweave.links.lists._collecting import Collector
from fairweave.links.lists._exclusions import read_excluded
from fairweave.links.lists._misses import Miss, MissedRulesWarning
from fairweave.links.lists._options import LIST_RULES, ListOptions
from fairweave.links.lists._part_lists import PartLists
from fairweave.links.lists._policy import Newcomers
from fairweave.links.lists._population import exempt_mask
from fairweave.links.lists._prepared import PreparedLists
from fairweave.links.lists._recommendations import Recommendations
from fairweave.links.lists._reranker import FairReranker
from fairweave.links.lists._saved_candidates import KNOWN_LINKS, PREPARED_LISTS
from fairweave.links.lists._selection import Prices
from fairweave.links.lists._separation import N_RANKS, KnownLinks, count_by_type

__all__ = [
    "KNOWN_LINKS",
    "LIST_RULES",
    "NO_TARGET",
    "N_RANKS",
    "PREPARED_LISTS",
    "Candidates",
    "Collector",
    "FairReranker",
    "KnownLinks",
    "ListOptions",
    "Miss",
    "MissedRulesWarning",
    "Newcomers",
    "PartLists",
    "PreparedLists",
    "Prices",
    "Recommendations",
    "compiled_type_of_pair",
    "count_by_type",
    "exempt_mask",
    "read_excluded",
]
