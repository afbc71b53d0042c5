"""The variation between training seeds, which resampling patients does not see."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from benchmark.scoring.intervals import TAIL, Estimate


@dataclass(frozen=True)
class SeedVariance:
    """What seeds add to the variance of a mean over them."""

    variance: float = 0.0
    # That estimate's term in Satterthwaite's degrees of freedom.
    roughness: float = 0.0

    @classmethod
    def of(cls, observed: np.ndarray, resampled: np.ndarray) -> Self:
        """From each seed's value, and its values in the resamples (seeds x resamples).

        Seeds also differ in which test cases they get right. The resamples hold that part already.
        """
        seeds, defined = len(observed), ~np.isnan(resampled).any(axis=0)
        if seeds < 2 or np.isnan(observed).any() or not defined.any():
            return cls()
        between = observed.var(ddof=1)
        by_case = (resampled[:, defined] - observed[:, None]).var(axis=0, ddof=1).mean()
        if between <= by_case:
            return cls()
        return cls((between - by_case) / seeds, (between / seeds) ** 2 / (seeds - 1))

    def __add__(self, other: "SeedVariance") -> "SeedVariance":
        return SeedVariance(self.variance + other.variance, self.roughness + other.roughness)

    def total(self, sampling: float, df: float = np.inf) -> tuple[float, float]:
        """The variance with that of sampling, and its degrees of freedom."""
        if not self.variance:
            return sampling, df
        variance = sampling + self.variance
        return variance, variance**2 / (self.roughness + sampling**2 / df)

    def widen(self, estimate: Estimate, least: float = -np.inf, most: float = np.inf) -> Estimate:
        if not self.variance or np.isnan(estimate.low):
            return estimate
        z = ndtri(1 - TAIL)
        sides = np.array([estimate.value - estimate.low, estimate.high - estimate.value]) / z
        _, df = self.total(float(sides.mean() ** 2))
        below, above = stdtrit(df, 1 - TAIL) * np.sqrt(sides**2 + self.variance)
        low, high = max(estimate.value - below, least), min(estimate.value + above, most)
        return Estimate(estimate.value, float(low), float(high))
