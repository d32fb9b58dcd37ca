"""Data to try the methods on."""

from fairweave.datasets._tables import make_biased_table

__all__ = ["make_biased_table"]
