"""The options that choose a neighborhood graph."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fairweave.cli._help import under
from fairweave.cli._options import number_or, share

_graph = under("The graph")
_radius = under("Radius graphs")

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

    def keywords(self) -> dict[str, Any]:
        """Return these options as the workflows take them."""
        keywords = dict(vars(self))
        keywords["affinity"] = self.affinity and self.affinity.replace("-", "_")
        keywords["n_neighbors"] = keywords.pop("neighbors")
        return keywords
