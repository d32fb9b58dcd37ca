"""The recommender of items and its command, beside implicit's ALS."""

from functools import partial

import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import fairweave as fw
from benchmarks.breadth.commands import python
from benchmarks.items import als_lists, as_matrix, interactions

ALS = "ALS, 128 factors"
SCRIPT = """
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits
from implicit.als import AlternatingLeastSquares
log = pd.read_csv("log.csv")
(users, user_ids), (items, item_ids) = log.user.factorize(), log.item.factorize()
matrix = sparse.csr_matrix(([1.0] * len(log), (users, items)))
with threadpool_limits(1, "blas"):
    model = AlternatingLeastSquares(factors=128, alpha=20)
    model.fit(matrix, show_progress=False)
    lists, _ = model.recommend(list(range(len(user_ids))), matrix)
pd.DataFrame(item_ids.to_numpy()[lists], user_ids).to_csv("peer.csv")
"""


def jobs(n, folder):
    shape = (n, n // 5)
    pairs, groups = interactions(*shape, 20 * n)
    matrix = as_matrix(pairs, shape)
    model = fw.FairRecommender(random_state=0)

    def fit_and_list():
        return model.fit(matrix, sensitive_features=groups).recommend()

    yield "`FairRecommender`, fit and all lists", fit_and_list, ALS, partial(als_lists, matrix, 10)

    fit_and_list()
    new = matrix[:1000]
    histories = np.split(new.indices, new.indptr[1:-1])
    for_new = partial(model.recommend_new, histories, sensitive_features=groups[:1000])
    one_blas_thread = threadpool_limits.wrap(1, "blas")
    als = one_blas_thread(AlternatingLeastSquares)(factors=128, alpha=20, iterations=1)
    one_blas_thread(als.fit)(matrix, show_progress=False)
    folded_in = partial(one_blas_thread(als.recommend), np.arange(1000), new, recalculate_user=True)
    yield "`FairRecommender.recommend_new`, 1,000 users", for_new, "ALS, folded in", folded_in

    users, items = pairs.T
    pl.DataFrame({"user": users, "item": items, "g": groups[users]}).write_csv(folder / "log.csv")
    ours = python(folder, "-m", "fairweave", "recommend", "log.csv", "--sensitive=g", "--out=.")
    yield "`fairweave recommend`", ours, ALS, python(folder, "-c", SCRIPT)
