import subprocess

import numba
import numpy as np
import pytest

from fairweave import FairKMeans
from fairweave._compute import kernels
from fairweave.cli._compile_ahead import compiling_ahead
from fairweave.cluster._precompile import precompile
from fairweave.cluster.balance import _flow
from fairweave.cluster.kmeans import _centres, _kernels

KERNELS = [
    (_flow, "_choose_cheapest"),
    (_flow, "_fill_moves"),
    (_flow, "_move_surplus"),
    (_centres, "_add_squares"),
    (_kernels, "_measure_rows"),
]


def signatures(job):
    found = set()
    with pytest.MonkeyPatch.context() as patch:
        for module, name in KERNELS:

            def spy(*arguments, name=name, kernel=getattr(module, name)):  # noqa: B008
                found.add((name, *map(numba.typeof, arguments)))
                return kernel(*arguments)

            patch.setattr(module, name, spy)
        job()
    return found


def test_the_other_process_compiles_the_versions_that_a_fit_needs():
    X = np.random.default_rng(0).normal(size=(300, 3))
    model = FairKMeans(3, n_init=1, random_state=0)
    needed = signatures(lambda: model.fit(X, sensitive_features=X[:, 0] > 0))
    assert signatures(precompile) == needed


@pytest.mark.parametrize(("n_jobs", "compiles", "n_started"), [(2, 1, 1), (1, 1, 0), (2, 0, 0)])
def test_it_starts_only_if_it_helps_and_ends_with_the_command(
    monkeypatch, n_jobs, compiles, n_started
):
    started = []
    popen = subprocess.Popen

    def recording(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", recording)
    with compiling_ahead(n_jobs):
        for callback in kernels._announcer.callbacks * compiles:
            callback()
    assert len(started) == n_started
    assert all(process.poll() is not None for process in started)
    assert not kernels._announcer.callbacks
