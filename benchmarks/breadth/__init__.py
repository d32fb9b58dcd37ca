"""Every public function and command beside a peer: python -m benchmarks.breadth [PATTERN].

Each module's `jobs` yields a name, our job, the peer's name and its job. A peer does the same job
without fairness, or is the plain baseline that its name describes.
"""
