"""The list policy on real graphs: python -m benchmarks.lists [rules] [optimum]."""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import fairweave
from benchmarks.adamic_adar import adamic_adar
from benchmarks.networks import network
from benchmarks.reference import FOLDER
from benchmarks.timing import heading, row
from fairweave.datasets import make_biased_graph
from fairweave.io import read_graph

N_SPLITS = 5
K = 10
COLLEGE_COLUMNS = {"year": ["year"], "gender": ["gender"], "both": ["year", "gender"]}


def graphs():
    """Yield each graph's name, adjacency and features, and its groups under one or more names."""
    for name in "Cora", "Citeseer", "Pubmed", "LastFM Asia":
        adjacency, X, groups = network(name)
        yield adjacency, X, {name: groups}
    college = read_graph(next(Path(FOLDER, "facebook100").glob("Oklahoma97.mat*")))
    table = college.nodes.table.frame
    by_name = {f"Oklahoma97, {name}": table[columns] for name, columns in COLLEGE_COLUMNS.items()}
    yield college.adjacency, None, by_name


def times_shown(lists, n_nodes):
    return np.bincount(lists.pairs[:, 1], minlength=n_nodes)


def measure_split(adjacency, X, groups, seed):
    """Return the links found by a baseline, before and after, and how far each rule is off."""
    train, pairs, y_true = fairweave.split_edges(adjacency, random_state=seed)
    model = fairweave.FairLinkPredictor(random_state=seed).fit(train, X, sensitive_features=groups)
    fair = model.recommend()
    plain = model.with_strength(0).recommend()
    before, after = (
        fairweave.audit_recommendations(
            lists.pairs,
            lists.ranks,
            sensitive_features=groups,
            adjacency=train,
            held_out=pairs[y_true == 1],
        )
        for lists in (plain, fair)
    )
    n_nodes = train.shape[0]
    caps = np.maximum(times_shown(plain, n_nodes), 10 * K)
    links = pairs[y_true == 1]
    by_common_neighbors = adamic_adar(train, np.arange(n_nodes)) @ [n_nodes, 1]
    return (
        np.isin([links @ [n_nodes, 1], links @ [1, n_nodes]], by_common_neighbors).mean(),
        before.accuracy.found,
        after.accuracy.found,
        np.sum(fair.pairs[fair.ranks == 1] != plain.pairs[plain.ranks == 1]),
        max(attribute.cross_gap.value for attribute in after.attributes),
        max(attribute.exposure_gap.value for attribute in after.attributes),
        np.sum(times_shown(fair, n_nodes) > caps),
    )


def rules():
    """Links found are means over the splits. The rules' figures are the worst of any split."""
    heading(
        "Top 10",
        "Links found: Adamic-Adar",
        "Unrepaired",
        "With the rules",
        "First places changed",
        "Share off, points",
        "Exposure off",
        "Over the cap",
    )
    for adjacency, X, groupings in graphs():
        for name, groups in groupings.items():
            results = [measure_split(adjacency, X, groups, seed) for seed in range(N_SPLITS)]
            baseline, before, after, *_ = np.mean(results, axis=0)
            *_, n_changed, share, exposure, n_over = np.max(results, axis=0)
            found = f"{baseline:.1%}", f"{before:.1%}", f"{after:.1%}"
            off = f"{n_changed:.0f}", f"{100 * share:.1f}", f"{exposure:.1%}", f"{n_over:.0f}"
            row(name, *found, *off)


def best_expected_hits(chances, pairs, groups, plain):
    """Solve the four rules as a linear program, with exposure counted in entries."""
    n_nodes = len(groups)

    def sums(codes, weights=1.0):
        entries = (weights * np.ones(len(codes)), (codes, np.arange(len(codes))))
        return sparse.csr_array(entries)

    sizes = np.bincount(groups)
    keys = pairs @ [n_nodes, 1]
    is_first = np.isin(keys, plain.pairs[plain.ranks == 1] @ [n_nodes, 1])
    crossing = sums(groups[pairs[:, 0]], groups[pairs[:, 0]] != groups[pairs[:, 1]])
    n_same_firsts = sizes - crossing @ is_first
    n_cross = np.minimum(K * sizes * (n_nodes - sizes) / (n_nodes - 1), K * sizes - n_same_firsts)
    shown = sums(groups[pairs[:, 1]])[sizes >= 50]
    due = K * sizes[sizes >= 50]
    caps = np.maximum(times_shown(plain, n_nodes), 10 * K)
    result = linprog(
        -chances,
        A_ub=sparse.vstack([-crossing, shown, -shown, sums(pairs[:, 1])]),
        b_ub=np.r_[0.005 * K * sizes - n_cross, 1.05 * due, -0.95 * due, caps],
        A_eq=sums(pairs[:, 0]),
        b_eq=np.full(n_nodes, K),
        bounds=np.c_[is_first, np.ones(len(pairs))],
    )
    return -result.fun


def optimum():
    """All pairs of generated graphs, with the predictor's odds as chances.

    The program may be half a point short of each share, which is where the policy aims.
    """
    heading("300 nodes", "Expected hits over the linear program's: lowest", "Mean")
    for n_groups in 2, 4:
        ratios = []
        for seed in range(N_SPLITS):
            graph, groups, _, X = make_biased_graph(300, n_groups=n_groups, random_state=seed)
            groups = np.unique(groups, return_inverse=True)[1]
            model = fairweave.FairLinkPredictor(k=None, strength=0, random_state=seed)
            pairs = np.argwhere(~np.eye(300, dtype=bool))
            logits = model.fit(graph, X, sensitive_features=groups).decision_function(pairs)
            chances = 1 / (1 + np.exp(5 - logits))
            plain, fair = (
                fairweave.FairReranker(strength=strength).fit_transform(
                    chances, pairs, sensitive_features=groups
                )
                for strength in (0, 1)
            )
            ratios.append(fair.scores.sum() / best_expected_hits(chances, pairs, groups, plain))
        row(f"{n_groups} groups", f"{min(ratios):.2%}", f"{np.mean(ratios):.2%}")


if __name__ == "__main__":
    warnings.simplefilter("always", fairweave.FairweaveWarning)
    for part in sys.argv[1:] or ["rules", "optimum"]:
        globals()[part]()
