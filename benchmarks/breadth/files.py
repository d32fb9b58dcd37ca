"""Reading, encoding, saving and generating."""

from functools import partial

import duckdb
import joblib
import networkx as nx
import numpy as np
import pandas as pd
from PIL import Image
from skimage.feature import hog
from sklearn import compose, preprocessing
from sklearn.datasets import make_classification

import fairweave as fw
from benchmarks.breadth.links import network
from benchmarks.inputs import segments
from fairweave import datasets, io
from fairweave.preprocessing import ImageEncoder, TableEncoder


def write_table(n, folder):
    """Write table.csv, with six numbers, a town and the group g, and return its frame."""
    X, groups = segments(n)
    towns = np.array(list("abcde"))[X[:, :5].argmax(axis=1)]
    frame = pd.DataFrame(X).add_prefix("x").assign(g=groups, town=towns)
    frame.to_csv(folder / "table.csv", index=False)
    return frame


def write_network(n, folder):
    """Write nodes.csv, edges.csv and scores.csv."""
    graph, groups, _, _ = network(n)
    _, pairs, y = fw.split_edges(graph, test_size=0.9, random_state=0)
    frame = pd.DataFrame(pairs, columns=["source", "target"])
    noise = np.random.default_rng(n)
    pd.DataFrame({"id": range(n), "g": groups}).to_csv(folder / "nodes.csv", index=False)
    frame[y == 1].to_csv(folder / "edges.csv", index=False)
    frame.assign(score=noise.beta(2 + y, 3), label=y).to_csv(folder / "scores.csv", index=False)


def jobs(n, folder):
    yield from _tables(n, folder)
    yield from _images(n // 10, folder)
    yield from _generators(n)


def _tables(n, folder):
    frame = write_table(n, folder)
    table = folder / "table.csv"
    edges = folder / "edges.csv"
    read = partial(io.read_table, table)
    yield "`read_table`", read, "DuckDB, which also sniffs", lambda: duckdb.read_csv(table).df()
    yield "`read_table`", read, "pandas, which does not", partial(pd.read_csv, table)
    write_network(n, folder)
    yield (
        "`read_graph`",
        partial(io.read_graph, edges),
        "pandas, NetworkX",
        lambda: nx.to_scipy_sparse_array(nx.from_pandas_edgelist(pd.read_csv(edges))),
    )
    np.save(vectors := folder / "vectors.npy", segments(n, 200)[0].astype(np.float32))
    yield (
        "`read_embeddings`",
        partial(io.read_embeddings, vectors, n),
        "np.load, as float64",
        lambda: np.asarray_chkfinite(np.load(vectors), np.float64),
    )
    encoder = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), ["town"]), remainder=preprocessing.StandardScaler()
    )
    encode = partial(TableEncoder().fit_transform, frame)
    yield "`TableEncoder`", encode, "ColumnTransformer", partial(encoder.fit_transform, frame)
    model = fw.FairSpectralClustering(5, n_neighbors=30)
    path = folder / "model"
    model.fit(frame.iloc[:, :6], sensitive_features=frame["g"])
    yield (
        "`save`, `load`",
        lambda: (fw.save(model, path), fw.load(path)),
        "joblib",
        lambda: (joblib.dump(model, path), joblib.load(path)),
    )


def _images(n, folder):
    images = np.random.default_rng(n).integers(256, size=(n, 32, 32), dtype=np.uint8)
    names = [f"{at}.png" for at in range(n)]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image).save(folder / name)
    yield (
        "`read_images`, a tenth as many",
        partial(io.read_images, folder, names),
        "Pillow",
        lambda: [np.asarray(Image.open(folder / name).convert("L")) for name in names],
    )
    yield (
        "`ImageEncoder`, a tenth as many",
        partial(ImageEncoder().fit_transform, images),
        "skimage hog",
        lambda: [hog(image, 9, (4, 4), (2, 2)) for image in images],
    )


def _generators(n):
    yield (
        "`make_biased_table`",
        partial(datasets.make_biased_table, n),
        "make_classification",
        partial(make_classification, n, 8),
    )
    yield (
        "`make_biased_graph`",
        partial(datasets.make_biased_graph, n),
        "barabasi_albert_graph",
        partial(nx.barabasi_albert_graph, n, 10),
    )
    size = n // 25 // 8 * 8
    yield (
        "`make_block_model`, a 25th as many",
        partial(datasets.make_block_model, size),
        "planted_partition_graph",
        partial(nx.planted_partition_graph, 4, size // 4, 0.5, 0.1),
    )
