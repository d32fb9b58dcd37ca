"""Moved to `fairweave._inputs.dates`."""

from fairweave._inputs.dates import *  # noqa: F403
