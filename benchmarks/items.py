"""FairRecommender's quality, speed and size.

python -m benchmarks.items gowalla
python -m benchmarks.items lastfm [N_SPLITS]
python -m benchmarks.items scale [N_USERS N_ITEMS N_INTERACTIONS]
"""

import lzma
import sys
import warnings

import numpy as np
import polars as pl
from scipy import sparse
from threadpoolctl import threadpool_limits

import fairweave
from benchmarks.reference import FOLDER
from benchmarks.timing import heading, peak_gigabytes, row, timed

EASE_PENALTIES = (10, 30, 100, 200, 300, 500, 1000)
MIN_SHOWN = 100


def interactions(n_users, n_items, n_interactions):
    """Return distinct (user, item) pairs, and two groups of users whose tastes differ.

    Items lie on a circle and have heavy-tailed popularity. A user takes half of their items near
    their own place on it, a quarter near a second place, and a quarter anywhere.
    """
    rng = np.random.default_rng(0)
    popularity = rng.permutation((np.arange(n_items) + 20.0) ** -0.8)
    cumulative = np.cumsum(popularity / popularity.sum())
    places = rng.random((n_users, 2))
    groups = np.where(
        rng.random(n_users) < 0.35 + 0.2 * np.sin(20 * np.pi * places[:, 0]), "f", "m"
    )
    activity = rng.lognormal(sigma=0.9, size=n_users)
    activity /= activity.sum()
    width = max(0.002, 20 / n_items)
    keys = np.empty(0, np.int64)
    while (n_missing := n_interactions - len(keys)) > 0:
        users = np.repeat(np.arange(n_users), rng.multinomial(n_missing, activity))
        kinds = rng.choice(3, n_missing, p=[0.5, 0.25, 0.25])
        points = places[users, kinds % 2] + rng.laplace(size=n_missing) * np.where(
            kinds < 2, width, 9
        )
        items = np.searchsorted(cumulative, points % 1).clip(max=n_items - 1)
        keys = np.sort(np.append(keys, users * n_items + items))
        keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.column_stack(np.divmod(keys, n_items)).astype(np.int32), groups


def as_matrix(pairs, shape):
    """Return the matrix with a 1 for each pair, in the form that implicit takes."""
    return sparse.csr_matrix((np.ones(len(pairs), np.float32), tuple(pairs.T)), shape)


def als_lists(matrix, k):
    """Return all lists of implicit's ALS with 128 factors, a confidence of 20 and 15 rounds."""
    from implicit.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):  # As implicit asks: it has threads of its own.
        model = AlternatingLeastSquares(factors=128, alpha=20, random_state=0, use_gpu=False)
        model.fit(matrix, show_progress=False)
        return model.recommend(np.arange(matrix.shape[0]), matrix, N=k)[0]


def ease_lists(train, penalty, k):
    """Return the lists of EASE (Steck, 2019), which inverts a dense items x items matrix."""
    gram = (train.T @ train).toarray().astype(float)
    inverse = np.linalg.inv(gram + penalty * np.eye(len(gram)))
    scores = train @ (-inverse / np.diag(inverse))
    scores[train.nonzero()] = -np.inf
    return np.argsort(-scores, axis=1)[:, :k]


def accuracy(lists, test):
    """Return the mean recall and NDCG of (user, rank) lists, over the users with test items."""
    n_users, k = lists.shape
    hits = (
        sparse.csr_array(test)[np.repeat(np.arange(n_users), k), lists.ravel()].reshape(-1, k) > 0
    )
    n_wanted = np.diff(test.indptr)
    hits, n_wanted = hits[n_wanted > 0], n_wanted[n_wanted > 0]
    gains = 1 / np.log2(np.arange(k) + 2)
    best = gains.cumsum()[np.minimum(n_wanted, k) - 1]
    return np.mean(hits.sum(axis=1) / n_wanted), np.mean(hits @ gains / best)


def audience_gap(lists, is_member):
    """Return the largest gap, in points, between the users' mix and that of a much-shown item."""
    shown = np.bincount(lists.ravel())
    to_members = np.bincount(lists.ravel(), np.repeat(is_member, lists.shape[1]))
    is_counted = shown >= MIN_SHOWN
    return 100 * abs(to_members[is_counted] / shown[is_counted] - is_member.mean()).max()


def all_lists(model):
    return model.recommend().pairs[:, 1].reshape(len(model.groups_), -1)


def gowalla():
    """LightGCN's split. It has no groups, so users get random ones, which strength 0 ignores."""
    train, test = (
        sparse.csr_matrix(sparse.load_npz(FOLDER / f"gowalla/gowalla_{part}.npz"), dtype=np.float32)
        for part in ("train", "test")
    )
    groups = np.random.default_rng(0).integers(2, size=train.shape[0])

    def ours(matrix, seed):
        model = fairweave.FairRecommender(k=20, strength=0, random_state=seed)
        return all_lists(model.fit(matrix, sensitive_features=groups[: matrix.shape[0]]))

    ours(train[:200], 0)  # Loads the kernels.
    heading("Gowalla", "Recall@20", "NDCG@20", "Seconds for the fit and all lists")
    jobs = {f"FairRecommender, seed {seed}": lambda s=seed: ours(train, s) for seed in range(3)}
    jobs["implicit's ALS, 128 factors"] = lambda: als_lists(train, 20)
    for name, job in jobs.items():
        lists, seconds = timed(job)
        row(name, *(f"{value:.4f}" for value in accuracy(lists, test)), seconds)


def lastfm(n_splits=3):
    """Hold out a random fifth. EASE's penalty is chosen on a fifth of the rest."""
    table = pl.read_csv(lzma.decompress((FOLDER / "lastfm_15k/lastfm.csv.xz").read_bytes()))
    table = table.unique(["user", "artist"], maintain_order=True)
    pairs = table.select(pl.col("user", "artist").rank("dense").cast(int) - 1).to_numpy()
    shape = tuple(pairs.max(axis=0) + 1)
    sexes = table.unique("user").sort("user")["sex"].to_numpy()

    def split(pairs, rng):
        is_test = rng.random(len(pairs)) < 0.2
        return pairs[~is_test], as_matrix(pairs[~is_test], shape), as_matrix(pairs[is_test], shape)

    recall_titles = ("Recall@10", "Of women", "Of men", "Share of strength 0's")
    heading("LastFM 15K", "Split", *recall_titles, "Largest audience gap, points")
    for seed in range(n_splits):
        rng = np.random.default_rng(seed)
        train_pairs, train, test = split(pairs, rng)
        _, inner, validation = split(train_pairs, rng)
        penalty = max(EASE_PENALTIES, key=lambda p: accuracy(ease_lists(inner, p, 10), validation))
        model = fairweave.FairRecommender(random_state=seed).fit(train, sensitive_features=sexes)
        found = {
            f"EASE, penalty {penalty}": ease_lists(train, penalty, 10),
            "FairRecommender, strength 0": all_lists(model.with_strength(0)),
            "FairRecommender, strength 1": all_lists(model),
        }
        unrepaired = accuracy(found["FairRecommender, strength 0"], test)[0]
        for name, lists in found.items():
            among = (slice(None), sexes == "f", sexes == "m")
            recalls = (f"{accuracy(lists[users], test[users])[0]:.4f}" for users in among)
            share = f"{accuracy(lists, test)[0] / unrepaired:.1%}"
            row(name, seed, *recalls, share, audience_gap(lists, sexes == "f"))


def scale(n_users=1_000_000, n_items=100_000, n_interactions=20_000_000):
    """Fit at strength 1 and make all top-10 lists. The peak includes the generated input."""
    pairs, groups = interactions(n_users, n_items, n_interactions)
    model = fairweave.FairRecommender(random_state=0)
    lists, seconds = timed(lambda: all_lists(model.fit(pairs, sensitive_features=groups)))
    peak = peak_gigabytes()
    gaps = (
        audience_gap(each, groups == "f") for each in (all_lists(model.with_strength(0)), lists)
    )
    heading("Users", "Items", "Interactions", "Seconds", "Peak GB", "Audience gap before", "After")
    row(*(f"{size:,}" for size in (n_users, n_items, len(pairs))), seconds, peak, *gaps)


if __name__ == "__main__":
    warnings.simplefilter("always", fairweave.FairweaveWarning)
    part, *sizes = sys.argv[1:] or [""]
    parts = {"gowalla": gowalla, "lastfm": lastfm, "scale": scale}
    if part not in parts:
        sys.exit(__doc__)
    parts[part](*map(int, sizes))
