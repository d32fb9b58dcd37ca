"""Audits of scored pairs, lists and networks."""
