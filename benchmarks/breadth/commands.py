"""Each command in a new process, beside the shortest script for its job, which draws no report."""

import compileall
import subprocess
import sys
from functools import partial

import fairweave
from benchmarks.breadth.files import write_network, write_table

ENCODE = """
import joblib, pandas as pd
table = pd.read_csv("table.csv")
X = pd.get_dummies(table.drop(columns="g")).astype(float)
X = ((X - X.mean()) / X.std()).to_numpy()
"""
KMEANS = f"""{ENCODE}
from sklearn.cluster import KMeans
model = KMeans(5, n_init=10).fit(X)
pd.Series(model.labels_).to_csv("peer.csv")
joblib.dump(model, "peer.model")
"""
SPECTRAL = f"""{ENCODE}
from sklearn.cluster import SpectralClustering
from sklearn.neighbors import KNeighborsClassifier
options = dict(affinity="nearest_neighbors", n_neighbors=30, eigen_solver="lobpcg", n_jobs=-1)
labels = SpectralClustering(5, **options).fit_predict(X)
pd.Series(labels).to_csv("peer.csv")
joblib.dump(KNeighborsClassifier(n_jobs=-1).fit(X, labels), "peer.model")
"""
ASSIGN = f"""{ENCODE}
pd.Series(joblib.load("peer.model").predict(X)).to_csv("peer.csv")
"""
GRAPH = f"""{ENCODE}
import numpy as np
from scipy.spatial import cKDTree
np.savez_compressed("peer.npz", cKDTree(X).query(X, 31, workers=-1)[1])
"""
AUDIT_CLUSTERS = """
import pandas as pd
table = pd.read_csv("table.csv")
print(pd.crosstab(table.town, table.g), table.groupby("town").mean())
"""
LINKS = """
import networkx as nx, numpy as np, pandas as pd
from benchmarks.adamic_adar import adamic_adar
graph = nx.to_scipy_sparse_array(nx.from_pandas_edgelist(pd.read_csv("edges.csv")), dtype=float)
pd.DataFrame(adamic_adar(graph, np.arange(graph.shape[0]))).to_csv("peer.csv")
"""
SCORES = """
import pandas as pd
pairs, groups = pd.read_csv("scores.csv"), pd.read_csv("nodes.csv").g.to_numpy()
is_cross = groups[pairs.source] != groups[pairs.target]
"""
AUDIT_LINKS = f"""{SCORES}
from scipy.stats import ks_2samp
from sklearn.metrics import average_precision_score, roc_auc_score
for among in (True, pairs.label == 0, pairs.label == 1):
    print(ks_2samp(pairs.score[is_cross & among], pairs.score[~is_cross & among], method="asymp"))
print(roc_auc_score(pairs.label, pairs.score), average_precision_score(pairs.label, pairs.score))
"""
REPAIR = f"""{SCORES}
from sklearn.preprocessing import quantile_transform
for part in (is_cross, ~is_cross):
    pairs.loc[part, "score"] = quantile_transform(pairs.loc[part, ["score"]])
pairs.to_csv("peer.csv")
"""

ROWS = "table.csv --sensitive g"
NODES = "--nodes nodes.csv --sensitive g"
COMMANDS = {
    "cluster": (f"{ROWS} --clusters 5 --out .", "KMeans, 10 starts", KMEANS),
    "cluster --method spectral": (
        f"{ROWS} --neighbors 30 --clusters 5 --out .",
        "SpectralClustering",
        SPECTRAL,
    ),
    "assign": ("model.fairweave table.csv --out new.csv", "KNeighborsClassifier", ASSIGN),
    "graph": (f"{ROWS} --neighbors 30 --out graph.npz", "cKDTree", GRAPH),
    "audit clusters": (f"{ROWS} --cluster town", "crosstab, groupby", AUDIT_CLUSTERS),
    "links": (f"edges.csv {NODES} --out .", "Adamic-Adar", LINKS),
    "audit links": (f"scores.csv {NODES}", "AUC, AP, ks_2samp", AUDIT_LINKS),
    "repair": (f"scores.csv {NODES} --out fair.csv", "quantile_transform", REPAIR),
}


def compile_bytecode():
    """Give the checkout the bytecode that pip gives an installed package, and so the peers."""
    compileall.compile_dir(fairweave.__path__[0], quiet=1)


def python(folder, *arguments):
    """Return a job that runs Python in a new process."""
    command = [sys.executable, *arguments]
    return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)


def jobs(n, folder):
    compile_bytecode()
    write_table(n, folder)
    write_network(n, folder)
    for name, (options, peer, script) in COMMANDS.items():
        ours = python(folder, "-m", "fairweave", *f"{name} {options}".split())
        theirs = python(folder, "-c", f"import sys; sys.path.append({sys.path[0]!r})\n{script}")
        yield f"`fairweave {name}`", ours, peer, theirs
