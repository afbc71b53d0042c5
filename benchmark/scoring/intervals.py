"""The bootstrap over patients: a resample is a column that counts how often each was drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, stdtrit

RESAMPLES = 5000
TAIL = 0.025
# With this many patients, expanded percentiles are the plain ones.
MANY = 1e9
# Resamples are drawn in blocks of about this many counts, so memory does not grow with the data.
BLOCK = 2**18

# Counts (patients x resamples) -> each metric's value in every resample.
Statistic = Callable[[np.ndarray], dict[str, np.ndarray]]


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. What is undefined is NaN."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def __neg__(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low)


def tally(bins: np.ndarray, patients: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """How many cases each patient has in each bin. Times counts, it gives a resample's totals."""
    return csr_array((np.ones(len(bins)), (bins, patients)), shape=shape)


@lru_cache(maxsize=400)
def draw(patients: int, start: int, size: int) -> np.ndarray:
    """The draws depend on the number of patients alone, so every model meets the same ones.

    They are bytes, so that all the blocks of 20,000 patients are kept in 100 MB.
    """
    drawn = np.random.default_rng(start).integers(patients, size=(size, patients))
    cells = drawn * size + np.arange(size)[:, None]
    counts = np.bincount(cells.ravel(), minlength=drawn.size)
    return counts.reshape(patients, size).astype(np.uint8)


def observe(statistic: Statistic, patients: int) -> dict[str, float]:
    return {name: float(value[0]) for name, value in statistic(np.ones((patients, 1))).items()}


def resample(statistic: Statistic, patients: int) -> dict[str, np.ndarray]:
    size = max(BLOCK // patients, 8)
    blocks = (
        draw(patients, start, min(size, RESAMPLES - start)) for start in range(0, RESAMPLES, size)
    )
    # With whole blocks, malloc hands the arrays back to the kernel after each one.
    half = size // 2
    pieces = [
        statistic(block[:, start : start + half].astype(float))
        for block in blocks
        for start in range(0, block.shape[1], half)
    ]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def percentile_interval(value: float, resampled: np.ndarray, patients: float = MANY) -> Estimate:
    """Hesterberg's expanded percentiles: plain ones are too narrow with few `patients`.

    Resamples in which the metric is undefined, such as those with one class, are left out.
    """
    defined = resampled[~np.isnan(resampled)]
    if np.isnan(value) or not len(defined):
        return Estimate(value)
    df = max(patients - 1, 1)
    tail = ndtr(stdtrit(df, TAIL) * np.sqrt(1 + 1 / df))
    low, high = np.quantile(defined, [tail, 1 - tail])
    return Estimate(value, float(low), float(high))
