"""Learn how to scale a column of amounts."""

import math
from dataclasses import dataclass

import numpy as np

from fairweave._inputs.people import MIN_PEOPLE
from fairweave._inputs.wording import counted
from fairweave.preprocessing._recipes import Recipe
from fairweave.preprocessing._tails import find_ends, log_unit


@dataclass(frozen=True, eq=False)
class Scaling:
    """A recipe, what it does beyond standardising in words, and which values are outliers."""

    recipe: Recipe
    remarks: tuple[str, ...] = ()
    is_outlier: np.ndarray | None = None


def plain_scaling(values: np.ndarray, ordered: np.ndarray) -> Scaling:
    """Standardise finite `values`, of which at least two differ. `ordered` are the same, sorted."""
    center, scale = _center_and_scale(values)
    return Scaling({"center": center, "scale": scale, "fill": _median(ordered)})


def robust_scaling(
    values: np.ndarray, ordered: np.ndarray, people: np.ndarray | None, *, tame: bool
) -> Scaling:
    """Standardise, with a recipe that holds nobody's value. If `tame`, tails and outliers shrink.

    `values` and `ordered` are as for `plain_scaling`. `people` holds each value's person.
    """
    recipe: Recipe = {}
    remarks = []
    if _rests_on_few(values != ordered[len(ordered) // 2], people):
        # The mean and the variance would give those few values away.
        values = _round_to_two_digits(values)
        ordered = np.sort(values)
    if tame and (unit := log_unit(ordered)):
        recipe["log_unit"] = unit
        remarks.append("a long tail, so on a log scale")
        values = np.arcsinh(values / unit)
        ordered = np.arcsinh(ordered / unit)

    low, high = find_ends(ordered) if tame else (None, None)
    is_outlier = None
    if low is None or high is None or (math.isinf(low.limit) and math.isinf(high.limit)):
        center, scale = _center_and_scale(values)
    else:
        is_outlier = np.zeros(len(values), bool)
        in_segment = np.zeros(len(values), bool)
        for end, is_beyond in ((low, values < low.limit), (high, values > high.limit)):
            (in_segment if end.segment_share else is_outlier)[is_beyond] = True
        center, scale = _center_and_scale(values[~in_segment].clip(low.limit, high.limit))
        for key, end, sign in (("lowest", low, -1), ("highest", high, 1)):
            distance = sign * (end.limit - center) / scale
            if end.segment_share:
                distance = max(distance, end.segment_distance)
            if math.isfinite(distance):
                recipe[key] = sign * math.ceil(10 * distance) / 10
        if n_outliers := int(is_outlier.sum()):
            remarks.append(f"{counted(n_outliers, 'outlier')} capped")
        if n_distant := int(in_segment.sum()):
            remarks.append(f"{n_distant:,} rows lie far from the rest, and are kept apart")

    fill = _median(ordered)
    if _rests_on_few(values == fill, people):
        fill = center + round((fill - center) / scale, 1) * scale
    recipe |= {"center": center, "scale": scale, "fill": fill}
    return Scaling(recipe, tuple(remarks), is_outlier)


def _center_and_scale(values: np.ndarray) -> tuple[float, float]:
    lowest, highest = values.min(), values.max()
    unit = max(-lowest, highest)  # Squares of the values themselves may overflow.
    if lowest == highest:
        return float(lowest), float(abs(lowest)) or 1.0
    if np.count_nonzero(values == lowest) + np.count_nonzero(values == highest) == len(values):
        # A flag is a category in all but type. Standardising would blow up a rare one.
        pair = np.array([lowest, highest]) / unit
        return float(pair.mean() * unit), float(np.ptp(pair) / math.sqrt(2) * unit)
    shrunk = values / unit
    return float(shrunk.mean() * unit), float(shrunk.std() * unit)


def _median(ordered: np.ndarray) -> float:
    return float(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1].mean())


def _rests_on_few(is_chosen: np.ndarray, people: np.ndarray | None) -> bool:
    """Tell whether the chosen rows belong to fewer than `MIN_PEOPLE` people."""
    is_holder = is_chosen if people is None else np.bincount(people[is_chosen])
    return bool(np.count_nonzero(is_holder) < MIN_PEOPLE)


def _round_to_two_digits(values: np.ndarray) -> np.ndarray:
    """Round at the second digit of the values' range."""
    distinct, positions = np.unique(values, return_inverse=True)
    digits = 1 - math.floor(math.log10(float(distinct[-1]) - float(distinct[0])))
    return np.array([round(value, digits) for value in distinct.tolist()])[positions]
