import subprocess
import sys


def test_libraries_that_load_later_are_limited_too():
    code = """
from threadpoolctl import threadpool_info, threadpool_limits
from fairweave._compute.threads import use_threads
with use_threads(2):
    pass
import sklearn.cluster
with threadpool_limits(2), use_threads(2):
    assert {library["num_threads"] for library in threadpool_info()} == {1}
"""
    subprocess.run([sys.executable, "-c", code], check=True)
