"""The bound on the time that one fit, or one batch, spends in integer programs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class TimeLimit:
    """Seconds that several programs share. Ordinary ones end long before, at their node limit."""

    seconds_left: float

    @property
    def is_reached(self) -> bool:
        """Whether no time is left."""
        return self.seconds_left <= 0

    @contextmanager
    def spending(self) -> Iterator[float]:
        """Give the seconds that are left, and then take off those that the block took."""
        start = time.monotonic()
        yield max(self.seconds_left, 0.0)
        self.seconds_left -= time.monotonic() - start
