"""Spectral clustering: a neighborhood graph, its embedding, and a low normalized cut."""
