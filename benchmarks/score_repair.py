"""The gaps of held-out scores before and after `ScoreRepair`, on two real data sets.

Run it with ``python benchmarks/score_repair.py Oklahoma97.mat lastfm.csv.xz``. The first is a
Facebook100 network, scored by Adamic-Adar and repaired by year and gender together. The second
has the columns user, artist and sex, and is scored by EASE. Each repair is learned on one half
of the pairs (of the users, for artists), and measured on the other.
"""

import sys

import numpy as np
import pandas as pd
import scipy.io

from fairweave import ScoreRepair, audit_links, split_edges

REPAIRS = [("independence", 0.5), ("independence", 1), ("separation", 1), ("sufficiency", 1)]
GAPS = ("ks", "fnr", "tnr", "sufficiency")
EASE_PENALTY = 500
NON_LINKS_FOR_EACH_USER = 100


def compare(scores, pairs, y_true, is_fitted, **groups):
    """Yield a title and the audit of the other pairs: unrepaired, and after each repair."""
    tested = scores[~is_fitted], pairs[~is_fitted]
    yield "unrepaired", audit_links(*tested, y_true=y_true[~is_fitted], **groups)
    for criterion, strength in REPAIRS:
        repair = ScoreRepair(criterion=criterion, strength=strength)
        repair.fit(scores[is_fitted], pairs[is_fitted], y_true=y_true[is_fitted], **groups)
        repaired = repair.transform(*tested, **groups)
        audit = audit_links(repaired, tested[1], y_true=y_true[~is_fitted], **groups)
        yield f"{criterion} {strength}", audit


def college(path: str, rng: np.random.Generator) -> None:
    """Print each attribute's gaps, on held-out edges and as many random non-edges."""
    network = scipy.io.loadmat(path)
    columns = network["local_info"][:, [5, 1]]
    people = pd.DataFrame(np.where(columns > 0, columns, np.nan), columns=["year", "gender"])
    split = split_edges(network["A"], random_state=0)
    weighted = split.train.multiply(1 / np.log(np.maximum(split.train.sum(axis=0), 2))).tocsr()
    scores = (weighted[split.pairs[:, 0]] * split.train[split.pairs[:, 1]]).sum(axis=1)
    is_fitted = rng.random(len(scores)) < 0.5
    print("repair | AUC | year, then gender:", *GAPS)
    for title, audit in compare(
        scores, split.pairs, split.y_true, is_fitted, sensitive_features=people
    ):
        gaps = [getattr(each, name).value for each in audit.attributes for name in GAPS]
        print(title, *(f"{figure:.3f}" for figure in [audit.auc.value, *gaps]), sep=" | ")


def artists(path: str, rng: np.random.Generator) -> None:
    """Print the gaps between women and men, on held-out plays and random other artists."""
    plays = pd.read_csv(path)
    users, _ = pd.factorize(plays["user"])
    items, _ = pd.factorize(plays["artist"])
    sex = plays.groupby(users)["sex"].first().to_numpy()
    is_held_out = rng.random(len(plays)) < 0.2
    train, test = np.zeros((2, users.max() + 1, items.max() + 1), np.float32)
    train[users[~is_held_out], items[~is_held_out]] = 1
    test[users[is_held_out], items[is_held_out]] = 1
    inverse = np.linalg.inv(train.T @ train + EASE_PENALTY * np.eye(train.shape[1]))
    all_scores = train @ (np.eye(len(inverse)) - inverse / np.diag(inverse))

    is_drawn = rng.random(train.shape) < NON_LINKS_FOR_EACH_USER / train.shape[1]
    is_scored = (is_drawn | (test > 0)) & (train == 0)
    pairs = np.argwhere(is_scored)
    is_fitted = (rng.random(len(sex)) < 0.5)[pairs[:, 0]]
    groups = {"sensitive_features": sex, "item_groups": "each"}
    print("repair | AUC | with intervals:", *GAPS, "| artists whose ks stands out")
    for title, audit in compare(all_scores[is_scored], pairs, test[is_scored], is_fitted, **groups):
        gaps = (getattr(audit, name) for name in GAPS)
        figures = (f"{gap.value:.3f} ({gap.low:.3f}-{gap.high:.3f})" for gap in gaps)
        print(title, f"{audit.auc.value:.3f}", *figures, audit.ks.n_standouts, sep=" | ")


if __name__ == "__main__":
    college(sys.argv[1], np.random.default_rng(0))
    artists(sys.argv[2], np.random.default_rng(0))
