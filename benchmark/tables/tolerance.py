"""The values that a paper could print if its model were the rerun's.

Its test set is a sample too, so this range is wider than the rerun's own interval.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmark.scoring import Estimate, Score
from benchmark.tables.measures import CONFUSION, Column
from benchmark.tables.schema import TableRow, Tested

# Each count's rate, and the count that makes up its class with it.
RATES = {
    "tp": ("sensitivity", "fn"),
    "fn": ("sensitivity", "tp"),
    "tn": ("specificity", "fp"),
    "fp": ("specificity", "tn"),
}
# Where the paper's test set is of unknown size, it is taken to be as large as the rerun's.
EQUAL_SIZES = math.sqrt(2)


class Classes(NamedTuple):
    negatives: float
    positives: float

    def variance(self, metric: str) -> float:
        """Up to a factor that two test sets share. 0 where it is unknown."""
        counts = {"sensitivity": [self.positives], "specificity": [self.negatives]}.get(metric)
        counts = counts or ([sum(self)] if metric in ("accuracy", "brier", "ece") else [*self])
        return sum(1 / count for count in counts) if all(counts) else 0


def of_score(column: Column, score: Score, row: TableRow, tested: Tested | None) -> Estimate | None:
    """Counts are judged as rates, out of the paper's own total."""
    if column.measure not in CONFUSION:
        if not (rerun := score.metrics.get(column.measure)):
            return None
        return of_share(rerun, stretch(column.measure, score, tested), column.measure == "mcc")
    metric, partner = RATES[column.measure]
    pair = [row.printed.get(Column(name, column.scope)) for name in (column.measure, partner)]
    ours, side = _classes(score), "positives" if metric == "sensitivity" else "negatives"
    total = sum(float(one.value) for one in pair if one) if all(pair) else getattr(tested, side, 0)
    total = total or getattr(ours, side)
    rate = of_share(score.metrics[metric], math.sqrt(1 + getattr(ours, side) / (total or 1)))
    if column.measure in ("fn", "fp"):
        rate = Estimate(1 - rate.value, 1 - rate.high, 1 - rate.low)
    return Estimate(rate.value * total, rate.low * total, rate.high * total)


def stretch(metric: str, score: Score, tested: Tested | None) -> float:
    """The standard error of the difference between the two test sets, over the rerun's own."""
    if not tested:
        return EQUAL_SIZES
    ours, theirs = _classes(score), Classes(tested.negatives, tested.positives)
    if tested.cases:
        theirs = Classes(*(tested.cases * count / sum(ours) for count in ours))
    if not (ours.variance(metric) and theirs.variance(metric)):
        return EQUAL_SIZES
    return math.sqrt(1 + theirs.variance(metric) / ours.variance(metric))


def _classes(score: Score) -> Classes:
    return Classes(*np.bincount(score.predictions.labels, minlength=2).tolist())


def of_share(rerun: Estimate, factor: float, is_signed: bool = False) -> Estimate:
    """On the arcsine scale, where a share's error is the same near 1 as near one half."""
    least = -1 if is_signed else 0

    def to_angle(share: np.ndarray) -> np.ndarray:
        return np.arcsin(np.sqrt(((share - least) / (1 - least)).clip(0, 1)))

    def to_share(angle: np.ndarray) -> np.ndarray:
        return least + (1 - least) * np.sin(angle.clip(0, np.pi / 2)) ** 2

    return _stretched(rerun, factor, to_angle, to_share)


def of_spread(rerun: Estimate) -> Estimate:
    return _stretched(rerun, EQUAL_SIZES, np.log, np.exp) if rerun.value > 0 else rerun


def of_mean(rerun: Estimate, factor: float = EQUAL_SIZES) -> Estimate:
    return _stretched(rerun, factor, np.asarray, np.asarray)


def _stretched(rerun: Estimate, factor: float, to_scale: Callable, back: Callable) -> Estimate:
    if math.isnan(rerun.low):
        return rerun
    centre, *ends = to_scale(np.array([rerun.value, rerun.low, rerun.high]))
    return Estimate(rerun.value, *back(centre + factor * (np.array(ends) - centre)).tolist())
