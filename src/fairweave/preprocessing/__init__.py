"""Tables and images to points."""

from fairweave.preprocessing._cells import read_numbers, read_texts
from fairweave.preprocessing._encoder import TableEncoder
from fairweave.preprocessing._images import ImageEncoder
from fairweave.preprocessing._recipes import Decision, plan

__all__ = ["Decision", "ImageEncoder", "TableEncoder", "plan", "read_numbers", "read_texts"]
