"""Fair k-means: the least sum of squares under the guarantee."""
