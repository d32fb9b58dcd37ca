"""What a model hands to the list policy."""

from typing import NamedTuple

import numpy as np

NO_TARGET = -1


class Candidates(NamedTuple):
    """Each source's best targets, kept apart by the type of the pair.

    Attributes
    ----------
    sources : ndarray of shape (n_lists,)
    targets : ndarray of shape (n_lists, N_PAIR_TYPES, depth)
        The best first. `NO_TARGET` fills the rest where a type has fewer than `depth`.
    scores : ndarray of shape (n_lists, N_PAIR_TYPES, depth)
        The model's unrepaired scores, and -inf beside `NO_TARGET`.
    n_eligible : ndarray of shape (n_lists, N_PAIR_TYPES)
        How many targets of each type the source could be shown, the best ones included.
    """

    sources: np.ndarray
    targets: np.ndarray
    scores: np.ndarray
    n_eligible: np.ndarray

    @property
    def depth(self) -> int:
        """The most targets of one type that a source has here."""
        return self.targets.shape[2]
