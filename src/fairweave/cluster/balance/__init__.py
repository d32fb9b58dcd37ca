"""The balanced assignment that all clusterers share, and the search that repeats it."""
