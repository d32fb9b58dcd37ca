import os
import subprocess
import sys

import numpy as np

from fairweave._compute.kernels import COMPILING
from fairweave._compute.threads import each, in_blocks, use_threads

PROGRAM = """
import numpy, scipy.sparse
from fairweave._compute.graphs import components
print(components(scipy.sparse.eye_array(2, format="csr")))
"""


def run(**variables):
    command, environment = [sys.executable, "-c", PROGRAM], {**os.environ, **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "[0 1]\n"
    return done.stderr


def test_compiling_is_announced_and_cached(tmp_path):
    assert run(NUMBA_CACHE_DIR=str(tmp_path)) == COMPILING + "\n"
    assert run(NUMBA_CACHE_DIR=str(tmp_path)) == ""


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "cache")
    only_there = "UserProvidedCacheLocator"
    assert COMPILING in run(NUMBA_CACHE_DIR=nowhere, NUMBA_CACHE_LOCATOR_CLASSES=only_there)


def test_nested_work_finishes_in_order():
    with use_threads(4):
        sums = each(lambda n: sum(in_blocks(lambda a, b: np.arange(a, b).sum(), n, 7)), [50, 100])
    assert sums == [1225, 4950]
