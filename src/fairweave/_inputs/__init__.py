"""One reading of groups, points, graphs, pairs and options, for every public call."""
