"""Tables and images to points."""

from fairweave.preprocessing._encoder import TableEncoder
from fairweave.preprocessing._images import ImageEncoder
from fairweave.preprocessing._recipes import Decision

__all__ = ["Decision", "ImageEncoder", "TableEncoder"]
