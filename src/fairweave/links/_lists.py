"""Merging each node's best partners of each type into one list."""

from dataclasses import dataclass

import numpy as np

from fairweave._inputs.pairs import CROSS, NEITHER, SAME
from fairweave.links._candidates import Partners


@dataclass(frozen=True, eq=False)
class Recommendations:
    """Top-k lists, one entry per row, node after node. A node with few candidates has fewer rows.

    Attributes
    ----------
    pairs : ndarray of shape (m, 2)
        The node, and the node recommended to it.
    ranks : ndarray of shape (m,)
        The place in the node's list, from 1.
    scores : ndarray of shape (m,)
        The pair's `decision_function`.
    """

    pairs: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray


def types_by_score(found: Partners) -> np.ndarray:
    """Return the type at each rank if the scores alone decide, and -1 past a list's end."""
    n_sources, n_types, k = found.scores.shape
    scores = found.scores.reshape(n_sources, n_types * k)
    top = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    return np.where(np.take_along_axis(scores, top, 1) > -np.inf, top // k, -1)


def types_by_new_score(natural: np.ndarray, found: Partners) -> np.ndarray:
    """Redeal the same-group and cross-group places by the scores that `found` now has."""
    is_dealt = (natural == SAME) | (natural == CROSS)
    merged = types_by_score(Partners(found.scores[:, :NEITHER], found.nodes[:, :NEITHER]))
    return np.where(is_dealt, np.take_along_axis(merged, is_dealt.cumsum(axis=1) - 1, 1), natural)


def types_by_share(
    natural: np.ndarray,
    available: np.ndarray,
    share: np.ndarray,
    strength: float,
    rounding: np.ndarray,
) -> np.ndarray:
    """Redeal the same-group and cross-group places, so that every prefix has the cross `share`.

    `rounding`, from 0 to 1 for each source, decides how fractions of a place fall.
    """
    is_dealt = (natural == SAME) | (natural == CROSS)
    n_dealt, n_cross = is_dealt.cumsum(axis=1), (natural == CROSS).cumsum(axis=1)
    wanted = (1 - strength) * n_cross + strength * share[:, None] * n_dealt
    n_cross = np.clip(
        np.floor(wanted + rounding[:, None]), n_dealt - available[:, [SAME]], available[:, [CROSS]]
    )
    return np.where(is_dealt, np.where(np.diff(n_cross, prepend=0) > 0, CROSS, SAME), natural)


def even_rounding(sides: np.ndarray) -> np.ndarray:
    """Return a number in (0, 1) for each node. They are evenly spread within every group."""
    place = np.argsort(np.argsort(sides, kind="stable"))
    return np.clip((0.5 + place * (5**0.5 - 1) / 2) % 1, 1e-9, 1 - 1e-9)


def share_for_equal_recall(ranks: np.ndarray, k: int) -> float:
    """Return the cross share at which lists of k find the same part of both types' links.

    ``ranks[type, r]`` is the part of that type's held-out links that came r-th within the type.
    """
    shares, places = np.linspace(0, 1, 1001), np.arange(ranks.shape[1] + 1)
    found = np.cumsum(np.c_[[0, 0], ranks], axis=1)
    gap = np.interp(k * shares, places, found[CROSS]) - np.interp(
        k * (1 - shares), places, found[SAME]
    )
    return float(np.median(shares[abs(gap) == abs(gap).min()]))


def deal(found: Partners, sources: np.ndarray, types: np.ndarray) -> Recommendations:
    """Fill each rank with the best remaining partner of its type."""
    turn = sum((types == kind) * (types == kind).cumsum(axis=1) for kind in (SAME, CROSS, NEITHER))
    row, rank = np.nonzero(types >= 0)
    at = row, types[row, rank], np.asarray(turn)[row, rank] - 1
    return Recommendations(np.c_[sources[row], found.nodes[at]], rank + 1, found.scores[at])
