"""From points to a graph.

Imports run down this list:

- The builders: `_transformer` with `_new_rows`, then `_knn` and `radius`.
- The searches: `nndescent`, then `exact`.
- What they share: `_quotas`, `_neighborhoods`, `_weights`, `_options`, `_shortlists`, `_space`,
  `_distances` and `_error_bounds`.

"The paper" is "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering",
arXiv 2512.09810.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
