"""Compiled kernels, vector instructions, threads and Dask."""
