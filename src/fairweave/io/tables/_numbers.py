"""Moved to `fairweave._inputs.numbers`."""

from fairweave._inputs.numbers import *  # noqa: F403
