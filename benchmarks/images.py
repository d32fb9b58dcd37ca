"""Cluster images whose two groups are of equal size: python -m benchmarks.images [--development].

The encoder's defaults were chosen on the training files. The figures come from the test files,
unless --development is given.
"""

import sys

import numpy as np

from benchmarks.reference import FOLDER
from benchmarks.timing import heading, row, seconds
from fairweave.cluster import FairSpectralClustering
from fairweave.datasets import load_images, load_mnist
from fairweave.metrics import balance, matched_accuracy
from fairweave.preprocessing import ImageEncoder

SEEDS = range(5)


def mnist(development: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the images and the digits."""
    return load_mnist("train" if development else "test", folder=FOLDER)


def sample(name: str, seed: int, development: bool) -> tuple[list[np.ndarray], np.ndarray]:
    """Return images and classes. The first half is one group, and no image occurs twice."""
    part = "train" if development else "test"
    images, _, classes = load_images(name, part=part, random_state=seed, folder=FOLDER)
    return images, classes


def accuracy(development: bool) -> None:
    """Print accuracy and Balance. The classes are used for scoring alone."""
    heading("Data", "Images", "Clusters", "Accuracy", "Lowest", "Highest", "Lowest Balance")
    for name, n_clusters in (("Reverse MNIST", 10), ("MNIST-USPS", 10), ("MTFL", 2)):
        scores = []
        balances = []
        for seed in SEEDS:
            images, classes = sample(name, seed, development)
            groups = np.repeat([0, 1], len(images) // 2)
            model = FairSpectralClustering(n_clusters, random_state=seed)
            labels = model.fit_predict(
                ImageEncoder().fit_transform(images), sensitive_features=groups
            )
            scores.append(matched_accuracy(classes, labels))
            balances.append(balance(labels, sensitive_features=groups))
        row(name, len(images), n_clusters, np.mean(scores), min(scores), max(scores), min(balances))


def speed() -> None:
    """Time the encoder on all of MNIST, and scikit-image's histograms on a part."""
    from skimage.feature import hog

    images = np.concatenate([mnist(True)[0], mnist(False)[0]])
    ours = seconds(lambda: ImageEncoder().fit_transform(images), 1)
    theirs = seconds(lambda: [hog(image, 9, (4, 4), (2, 2)) for image in images[:2000]], 1)
    heading("Job", "Images", "Seconds", "Images a second")
    row("ImageEncoder.fit_transform", len(images), ours, round(len(images) / ours))
    row("skimage.feature.hog", 2000, theirs, round(2000 / theirs))


if __name__ == "__main__":
    accuracy("--development" in sys.argv)
    speed()
