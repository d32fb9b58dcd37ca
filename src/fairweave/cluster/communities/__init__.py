"""Fair communities: the highest modularity under the guarantee."""
