"""The options that choose a neighborhood graph."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import BadParameter

from fairweave.cli._help import under
from fairweave.cli._options import number_or, refuse, share

_graph, _radius = under("The graph"), under("Radius graphs")

Affinity = Literal["fair-knn", "fair-radius", "knn", "radius"]
Alpha = Annotated[
    float,
    share(
        "Least ratio of other-group to own-group neighbors.",
        metavar="A",
        rich_help_panel="The graph",
    ),
]
Quota = Annotated[
    Literal["pooled", "proportional"], _graph("One quota for all other groups, or one for each.")
]
Neighbors = Annotated[
    Any,
    _graph("Neighbors of each row.", parser=number_or("auto", "auto", int, 1), metavar="K|auto"),
]
Algorithm = Annotated[
    Literal["auto", "exact", "nndescent"], _graph("How to search for the nearest rows.")
]
Radius = Annotated[
    Any,
    _radius(
        "Link all rows within this distance.",
        parser=number_or("auto", "auto", float, 0),
        metavar="R|auto",
    ),
]
MinSamples = Annotated[
    int, _radius("Rows within the radius that make a row dense.", min=1, metavar="N")
]


@dataclass(frozen=True)
class GraphOptions:
    """Each field is an option of every command that builds a graph from points."""

    affinity: Annotated[
        Affinity | None, _graph("By default fair-knn, or fair-radius with --radius.")
    ] = None
    alpha: Alpha = 0.8
    quota: Quota = "pooled"
    neighbors: Neighbors = "auto"
    algorithm: Algorithm = "auto"
    metric: Annotated[Literal["euclidean", "cosine"], _graph("Distance between rows.")] = (
        "euclidean"
    )
    radius: Radius = None
    min_samples: MinSamples = 3
    complete: Annotated[bool, _radius("Fill a quota from beyond a row's reach, if need be.")] = True

    def settings(self) -> dict[str, Any]:
        """Return these options as `FairSpectralClustering` names them."""
        affinity = self.affinity or ("fair-knn" if self.radius is None else "fair-radius")
        if self.radius == 0:
            raise BadParameter("--radius must be more than 0.")
        if affinity.endswith("knn"):
            refuse(self, "needs --affinity fair-radius", "radius", "min_samples", "complete")
        if not affinity.startswith("fair"):
            refuse(self, "needs a fair --affinity", "alpha", "quota", "min_samples", "complete")
        given = vars(self) | {
            "affinity": affinity.replace("-", "_"),
            "radius": self.radius or "auto",
        }
        given["n_neighbors"] = given.pop("neighbors")
        return given
