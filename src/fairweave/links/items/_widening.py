"""Further candidates for each user, so that the list policy can show an item to anybody.

An advertisement that only men have answered is among no woman's best items, and its audience could
not be mended with those alone. So each user also gets some items that other users are shown.
"""

import numpy as np

from fairweave._compute.threads import in_blocks
from fairweave._inputs.items import Items
from fairweave._inputs.pairs import is_among
from fairweave.links.items._interactions import Interactions
from fairweave.links.items._model import ItemModel
from fairweave.links.lists import NO_TARGET, Candidates

_USERS_PER_BLOCK = 2048
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples spread evenly over the fractions.


def draw_chances(plain_lists: np.ndarray, items: Items) -> np.ndarray:
    """Return each item's chance to be drawn: its share of the entries of these lists.

    With item groups, half of the draws go evenly to the groups, as any may be due some exposure.
    """
    n_shown = np.bincount(plain_lists[plain_lists != NO_TARGET], minlength=items.n_items)
    weights = n_shown + 1 / items.n_items
    chances = weights / weights.sum()
    if items.groups is None:
        return chances
    codes = items.groups.codes
    within_group = (n_shown + 1) / np.bincount(codes, n_shown + 1)[codes]
    return (chances + within_group / within_group.sum()) / 2


def with_draws(
    best: tuple[np.ndarray, np.ndarray],
    histories: Interactions,
    model: ItemModel,
    chances: np.ndarray,
    n_draws: int,
) -> Candidates:
    """Return the `best` items and scores of each user, and after them up to `n_draws` others.

    The draws depend only on the user's own history. Their scores are by popularity alone.
    """
    cumulative = np.cumsum(chances)
    n_items = len(chances)

    def widen(start: int, stop: int) -> Candidates:
        own = histories.of_users(np.arange(start, stop))
        items, scores = (array[start:stop] for array in best)
        # Systematic sampling: one draw from each of equal parts, at an offset for each user.
        likes = own.liked()
        hashes = np.bincount(likes.users, np.sqrt(likes.matrix.indices + 2.0), stop - start)
        points = (np.arange(n_draws) + (hashes * _GOLDEN_RATIO % 1)[:, None]) / n_draws
        drawn = np.searchsorted(cumulative, points).clip(max=n_items - 1).astype(np.int32)

        first_keys = np.arange(stop - start)[:, None] * (n_items + 1)
        taken = np.sort(
            np.append(first_keys[own.users, 0] + own.matrix.indices, first_keys + items)
        )
        is_taken = is_among(first_keys + drawn, taken)
        is_repeat = np.diff(drawn, prepend=NO_TARGET) == 0

        drawn_scores = np.minimum(model.chances_by_popularity(drawn), scores[:, -1:])
        drawn[is_taken | is_repeat] = NO_TARGET
        rows = np.arange(start, stop)
        return Candidates.of_rows(
            rows, np.hstack([items, drawn]), np.hstack([scores, drawn_scores])
        )

    n_users = histories.matrix.shape[0]
    return Candidates.joined(in_blocks(widen, n_users, _USERS_PER_BLOCK) or [widen(0, 0)])
