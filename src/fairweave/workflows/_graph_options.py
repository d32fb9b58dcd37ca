"""The options that choose a neighborhood graph."""

from dataclasses import dataclass, replace
from typing import Self

from fairweave._inputs.options import check_options, one_of
from fairweave.errors import Option, OptionError
from fairweave.workflows._options import refuse_changed

_AFFINITY = one_of("fair_knn", "fair_radius", "knn", "radius")


@dataclass(frozen=True)
class GraphOptions:
    """As in `FairSpectralClustering`, except that a `radius` alone asks for a radius graph."""

    affinity: str | None = None
    alpha: float = 0.8
    quota: str = "pooled"
    n_neighbors: int | str = "auto"
    algorithm: str = "auto"
    metric: str = "euclidean"
    radius: float | str | None = None
    min_samples: int = 3
    complete: bool = True
    mode: str = "connectivity"

    @property
    def is_fair(self) -> bool:
        """Whether each neighborhood has a quota for other groups."""
        return self.affinity in ("fair_knn", "fair_radius")

    @property
    def is_radius(self) -> bool:
        """Whether a distance, not a number of neighbors, bounds each neighborhood."""
        return self.affinity in ("fair_radius", "radius")

    def resolved(self) -> Self:
        """Fill in the affinity and the radius, and refuse the options that would have no effect."""
        affinity = self.affinity or ("fair_knn" if self.radius is None else "fair_radius")
        check_options({"affinity": _AFFINITY}, affinity=affinity)
        if self.radius == 0:
            raise OptionError(Option("radius"), " must be more than 0.")
        resolved = replace(self, affinity=affinity, radius=self.radius or "auto")
        if not resolved.is_radius:
            needed = Option("affinity", "'fair_radius'")
            refuse_changed(self, ["radius", "min_samples", "complete"], "needs ", needed)
        if not resolved.is_fair:
            names = ["alpha", "quota", "min_samples", "complete"]
            refuse_changed(self, names, "needs a fair ", Option("affinity"))
        return resolved
