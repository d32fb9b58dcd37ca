"""FairAdj beside its published rows and PyG's VGAE: python -m benchmarks.fairadj [PART ...]."""

import sys
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.preprocessing import scale

import fairweave
from benchmarks.networks import NAMES, network
from benchmarks.timing import heading, row, seconds

N_SPLITS = 10
MEASURES = ("auc", "ap", "ks", "dp", "true", "false", "fnr", "tnr")

# Li et al. 2021, with 20 fairness steps. They give no KS, and their Citeseer is misaligned.
PUBLISHED = {
    "Cora": (83.85, 86.08, "", 17.87, 5.40, 3.74, 16.75, 15.37),
    "Oklahoma97": (81.01, 80.79, "", 2.96, 0.38, 0.32, 5.61, 2.03),
    "UNC28": (87.04, 87.80, "", 1.57, 0.34, 0.42, 2.76, 2.16),
    "Facebook 1684": (94.63, 93.84, "", 1.77, 0.53, 0.92, 5.00, 4.86),
}


def quality():
    heading("Graph", f"Model, {N_SPLITS} splits", *MEASURES)
    for name in NAMES:
        data = network(name)
        runs = Parallel(-1)(delayed(measure)(*data, seed) for seed in range(N_SPLITS))
        objectives, figures = zip(*runs, strict=True)
        row(name, f"FairAdj, {' or '.join(set(objectives))}", *np.mean(figures, axis=0))
        if name in PUBLISHED:
            row(name, "published", *PUBLISHED[name])


def measure(graph, X, groups, seed):
    train, pairs, y_true = fairweave.split_edges(graph, random_state=seed)
    model = fairweave.FairAdj(n_jobs=1, random_state=seed).fit(train, X, sensitive_features=groups)
    audit = fairweave.audit_links(
        model.predict_proba(pairs), pairs, sensitive_features=groups, y_true=y_true, intervals=False
    )
    return model.objective_, [100 * abs(getattr(audit, name).value) for name in MEASURES]


def speed():
    heading("Graph", "FairAdj, s", "PyG's VGAE, s", "Times faster", "FairLinkPredictor, s")
    for name in ("Cora", "Citeseer", "Pubmed"):
        graph, X, groups = network(name)
        train = fairweave.split_edges(graph, random_state=0).train
        model = fairweave.FairAdj(device="cpu", random_state=0)
        ours = seconds(partial(model.fit, train, X, sensitive_features=groups), 2)
        pyg_vgae(train, X, n_epochs=2)
        theirs = seconds(partial(pyg_vgae, train, X), 1)
        simple = fairweave.FairLinkPredictor(k=None, random_state=0)
        simple_time = seconds(partial(simple.fit, train, X, sensitive_features=groups))
        row(name, ours, theirs, theirs / ours, simple_time)


def pyg_vgae(graph, X, n_epochs=200):
    """Train PyG's VGAE with widths 32 and 16, cached normalisation and its own sampled loss."""
    import torch
    from torch_geometric.nn import VGAE, GCNConv

    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.hidden = GCNConv(X.shape[1], 32, cached=True)
            self.heads = torch.nn.ModuleList(GCNConv(32, 16, cached=True) for _ in range(2))

        def forward(self, x, edge_index):
            hidden = self.hidden(x, edge_index).relu()
            return [head(hidden, edge_index) for head in self.heads]

    x = torch.tensor(scale(X.toarray()), dtype=torch.float32)
    edge_index = torch.tensor(np.array(graph.nonzero()), dtype=torch.long)
    model = VGAE(Encoder())
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(n_epochs):
        optimizer.zero_grad()
        z = model.encode(x, edge_index)
        (model.recon_loss(z, edge_index) + model.kl_loss() / len(x)).backward()
        optimizer.step()


if __name__ == "__main__":
    parts = {"quality": quality, "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
