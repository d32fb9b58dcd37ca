"""Re-ranking 50 candidates for each person, beside a plain top 10."""

from functools import partial

import numpy as np
import polars as pl

import fairweave as fw
from benchmarks.breadth.commands import python
from benchmarks.rerank import PLAIN_TOP_10, write_candidates

PEER = "A plain top 10 in polars"


def jobs(n, folder):
    write_candidates(folder, n, depth=50)
    candidates = pl.read_parquet(folder / "candidates.parquet")
    groups = pl.read_parquet(folder / "people.parquet")["group"].to_numpy()
    scores = candidates["score"].to_numpy()
    pairs = np.ascontiguousarray(candidates["source", "target"].to_numpy())
    best = pl.col("target", "score").top_k_by("score", 10)

    def plain():
        return candidates.group_by("source").agg(best).explode("target", "score")

    reranker = fw.FairReranker().fit(scores, pairs, sensitive_features=groups)
    fit = partial(reranker.fit_transform, scores, pairs, sensitive_features=groups)
    yield "`FairReranker.fit_transform`", fit, PEER, plain
    yield "`FairReranker.transform`", partial(reranker.transform, scores, pairs), PEER, plain
    options = "candidates.parquet --nodes people.parquet --sensitive group --out lists.parquet"
    ours = python(folder, "-m", "fairweave", "rerank", *options.split())
    yield "`fairweave rerank`", ours, PEER, python(folder, "-c", PLAIN_TOP_10)
