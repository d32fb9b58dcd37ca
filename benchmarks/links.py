"""FairLinkPredictor's quality: python -m benchmarks.links [PART ...]."""

import sys

import numpy as np

import fairweave
from benchmarks.networks import NAMES, network
from benchmarks.timing import heading, row

N_SPLITS = 10
STRENGTHS = (0, 0.25, 0.5, 0.8, 1)


def splits(name):
    graph, X, groups = network(name)
    for seed in range(N_SPLITS):
        split = fairweave.split_edges(graph, random_state=seed)

        def fit(model, split=split, seed=seed):
            return model.set_params(random_state=seed).fit(
                split.train, X, sensitive_features=groups
            )

        yield split, groups, fit


def percent(model, split, groups, *measures):
    scores = model.predict_proba(split.pairs)
    options = {"y_true": split.y_true, "intervals": False}
    audit = fairweave.audit_links(scores, split.pairs, sensitive_features=groups, **options)
    return [100 * getattr(audit, measure).value for measure in measures]


def curves():
    heading("AUC / KS", *(f"Strength {s}" for s in STRENGTHS), "Separation: AUC / fnr / tnr")
    for name in NAMES:
        points = []
        separated = []
        for split, groups, fit in splits(name):
            model = fit(fairweave.FairLinkPredictor(k=None))
            points.append(
                [percent(model.with_strength(s), split, groups, "auc", "ks") for s in STRENGTHS]
            )
            model = fit(fairweave.FairLinkPredictor(k=None, criterion="separation"))
            separated.append(percent(model, split, groups, "auc", "fnr", "tnr"))
        means = [*np.mean(points, axis=0), np.mean(separated, axis=0)]
        row(name, *(" / ".join(f"{value:.1f}" for value in mean) for mean in means))


def against_fairadj():
    """At each of FairAdj's points, give the AUC of the predictor's curve at the same KS."""
    strengths = (0, 0.5, 1)
    heading("KS: FairAdj's AUC, the predictor's", *(f"FairAdj at {s}" for s in strengths))
    for name in NAMES:
        ours = []
        theirs = []
        for split, groups, fit in splits(name):
            model = fit(fairweave.FairLinkPredictor(k=None))
            models = [model.with_strength(s) for s in np.linspace(1, 0, 11)]
            ours.append([percent(m, split, groups, "ks", "auc") for m in models])
            models = [fit(fairweave.FairAdj(strength=s)) for s in strengths]
            theirs.append([percent(m, split, groups, "ks", "auc") for m in models])
        curve = np.array(sorted(np.mean(ours, axis=0).tolist())).T
        points = [
            (ks, auc, np.interp(ks, *curve, left=np.nan)) for ks, auc in np.mean(theirs, axis=0)
        ]
        row(name, *("{:.1f}: {:.1f}, {:.1f}".format(*point) for point in points))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["curves", "against_fairadj"]:
        globals()[part]()
