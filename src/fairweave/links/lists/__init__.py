"""From any model's candidates to top-k lists."""

from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._policy import ListPolicy, Recommendations

__all__ = ["NO_TARGET", "Candidates", "ListPolicy", "Recommendations"]
