"""Time the jobs whose names match the pattern, at both sizes."""

import re
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.breadth import clustering, commands, files, items, links, lists, rerank
from benchmarks.timing import heading, row, seconds

SIZES = 2000, 50_000  # rows or nodes

warnings.simplefilter("ignore")
pattern = "".join(sys.argv[1:])
results = {}
for size in SIZES:
    for module in (clustering, links, lists, items, rerank, files, commands):
        with TemporaryDirectory() as folder:
            for name, ours, peer, theirs in module.jobs(size, Path(folder)):
                if re.search(pattern, name):
                    # The small size has warmed the caches, so a slow job runs only once here.
                    own, other = (seconds(job, 5, warm=size > SIZES[0]) for job in (ours, theirs))
                    results.setdefault((name, peer), []).extend([1000 * own, other / own])
                    print(f"{size:,} {name}: {own:.3f} s, {other / own:.2f}", file=sys.stderr)
heading("Job", "Peer", *(title for size in SIZES for title in (f"ms at {size:,}", "Ratio")))
for titles, (small, small_ratio, large, large_ratio) in results.items():
    row(*titles, f"{small:,.1f}", f"{small_ratio:.2f}", f"{large:,.1f}", f"{large_ratio:.2f}")
