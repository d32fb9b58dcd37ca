"""How much of a true gap the audit of scores shows, when groups are only probabilities.

Each node's chance of the first of two groups is drawn from a symmetric beta distribution, and
its true group from that chance. Run it with ``python benchmarks/uncertain_links.py``.
"""

import numpy as np

from fairweave import Probabilities, audit_links

N_NODES = 5000
N_PAIRS = 100_000
N_SEEDS = 5
CONCENTRATIONS = (0.02, 0.1, 0.3, 1.0, 5.0)


def measure(concentration: float, follows_true_groups: bool, seed: int) -> list[float | None]:
    """Return the share of right guesses, then four figures each for `ks` and for `fnr`."""
    rng = np.random.default_rng(seed)
    chance = rng.beta(concentration, concentration, N_NODES)
    groups = rng.random(N_NODES) < chance
    pairs = rng.integers(N_NODES, size=(N_PAIRS, 2))
    is_same = groups[pairs[:, 0]] == groups[pairs[:, 1]]
    is_link = rng.random(N_PAIRS) < np.where(is_same, 0.4, 0.1)
    first, second = chance[pairs.T]
    favored = is_same if follows_true_groups else first * second + (1 - first) * (1 - second)
    scores = 0.8 * rng.random(N_PAIRS) + 0.2 * favored

    true, expected = (
        audit_links(scores, pairs, sensitive_features=given, y_true=is_link, intervals=False)
        for given in (groups, Probabilities(np.c_[chance, 1 - chance]))
    )
    figures = [np.mean(groups == (chance > 0.5))]
    for name in ("ks", "fnr"):
        gap = getattr(expected, name)
        scaled = gap.value / gap.reliability
        figures += [gap.reliability, getattr(true, name).value, gap.value, scaled]
    return figures


def main() -> None:
    """Print the mean over the seeds, for each setting."""
    print("scores follow | right guesses | ks, then fnr: reliability, true, expected, scaled")
    for follows_true_groups in (True, False):
        for concentration in CONCENTRATIONS:
            runs = [measure(concentration, follows_true_groups, seed) for seed in range(N_SEEDS)]
            title = "true groups  " if follows_true_groups else "probabilities"
            print(title, *(f"{figure:.3f}" for figure in np.mean(runs, axis=0)), sep=" | ")


if __name__ == "__main__":
    main()
