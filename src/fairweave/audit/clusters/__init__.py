"""Audits of clusters and neighborhood graphs."""
