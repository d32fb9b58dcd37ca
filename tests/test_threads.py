import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from fairweave._compute.threads import use_threads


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


def test_limits_hold_until_the_last_of_two_overlapping_fits_ends():
    import sklearn.cluster  # noqa: F401 (It brings OpenMP, whose limit is each thread's own.)

    def limits():
        # SciPy's Matrix Market reader is listed too, once it is loaded.
        pools = [each for each in threadpool_info() if each["user_api"] in ("blas", "openmp")]
        return {pool["filepath"]: pool["num_threads"] for pool in pools}

    second = use_threads(1)
    with ThreadPoolExecutor(1) as other_thread:
        before = limits()
        with use_threads(1):
            other_thread.submit(second.__enter__).result()
        during = other_thread.submit(limits).result()
        other_thread.submit(second.__exit__, None, None, None).result()
        assert set(during.values()) == {1}
        assert limits() == before
