"""pyradiomics' feature classes, spared the work that they repeat.

This overrides private methods of one pinned release. A test compares every feature with that of
the library's own extractor.
"""

import logging
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any
from unittest.mock import patch

import numpy as np
import radiomics.shape
import scipy.special
import SimpleITK as sitk
from radiomics import imageoperations
from scipy import ndimage

Features = Iterator[tuple[str, float]]

GREY_FAMILIES = ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")
FLOAT32_NOISE = 1e-4

radiomics.logger.setLevel(logging.ERROR)
if not hasattr(scipy.special, "sph_harm"):  # LBP3D imports it, and scipy 1.17 renamed it
    scipy.special.sph_harm = lambda m, n, azimuth, polar: scipy.special.sph_harm_y(
        n, m, polar, azimuth
    )


def image_filter(name: str) -> Callable[..., Iterator[tuple[sitk.Image, str, Any]]]:
    return getattr(imageoperations, f"get{name}Image")


def shape(lesion: sitk.Image) -> Features:
    family = "shape" if lesion.GetDimension() == 3 else "shape2D"
    with patch.object(radiomics.shape, "cShape", Slab(radiomics.cShape)):
        calculator = _calculator(family)(lesion, lesion)
    return _run(family, calculator)


def grey(image: sitk.Image, lesion: sitk.Image, bins: int, left_out: Collection[str]) -> Features:
    """The first-order and texture features."""
    binned = Binned.of(
        sitk.GetArrayViewFromImage(image), sitk.GetArrayViewFromImage(lesion) > 0, bins
    )
    for family in GREY_FAMILIES:
        yield from _run(family, _calculator(family)(image, lesion, binned=binned), left_out)


def _run(family: str, calculator: Any, left_out: Collection[str] = ()) -> Features:
    for name, deprecated in calculator.featureNames.items():
        if not deprecated and name not in left_out:
            calculator.enableFeatureByName(name)
    return ((f"{family}_{name}", float(value)) for name, value in calculator.execute().items())


@dataclass(frozen=True)
class Binned:
    """A lesion's grey levels, which each of the six families would work out for itself."""

    image: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, mask: np.ndarray, bins: int) -> "Binned":
        inside = values[mask]
        scale = float(np.abs(inside).max())
        # A fixed count suits any unit of intensity, but a flat lesion has no range to divide.
        flat = np.ptp(inside) <= FLOAT32_NOISE * scale
        rule = {"binWidth": 2 * scale or 1.0} if flat else {"binCount": bins}
        image, _ = imageoperations.binImage(values, mask, **rule)
        return cls(image, np.flatnonzero(np.bincount(image[mask])))


class Thrifty:
    """Goes before a feature class. Its `binned` setting stands in for the class's own binning."""

    settings: dict[str, Any]
    coefficients: dict[str, Any]
    targetVoxelArray: np.ndarray

    def _applyBinning(self, _: np.ndarray) -> np.ndarray:
        binned = self.settings["binned"]
        self.coefficients |= {"grayLevels": binned.levels, "Ng": int(binned.levels[-1])}
        return binned.image

    @staticmethod
    def _moment(values: np.ndarray, moment: int) -> np.ndarray:
        """By multiplying, since numpy's power is slow on negative numbers."""
        return np.mean(math.prod([values - values.mean(1, keepdims=True)] * moment), axis=1)

    @cached_property
    def percentiles(self) -> dict[int, np.ndarray]:
        ranks = (10, 25, 75, 90)
        values = np.percentile(np.sort(self.targetVoxelArray), ranks, axis=1)
        return dict(zip(ranks, values, strict=True))

    def get10PercentileFeatureValue(self) -> np.ndarray:
        return self.percentiles[10]

    def get90PercentileFeatureValue(self) -> np.ndarray:
        return self.percentiles[90]

    def getInterquartileRangeFeatureValue(self) -> np.ndarray:
        return self.percentiles[75] - self.percentiles[25]


@cache
def _calculator(family: str) -> type:
    original = radiomics.getFeatureClasses()[family]
    names = original.getFeatureNames()  # which every instance would look up by introspection
    # A calculator logs under its module's name.
    members = {"getFeatureNames": lambda _: names, "__module__": original.__module__}
    return type(original.__name__, (Thrifty, original), members)


class Slab:
    """pyradiomics' mesh measures of a one-slice volume, in a fraction of its time.

    It compares all pairs of the mesh's corners, and here every pixel has two. But the farthest
    lie on the rim, and area and volume add up over pairs of rows, less the rows counted twice.
    """

    def __init__(self, extension: Any) -> None:
        self.mesh = extension.calculate_coefficients

    def calculate_coefficients(self, padded: np.ndarray, spacing: np.ndarray) -> tuple[Any, ...]:
        def over_strips(rows: int) -> np.ndarray:
            strips = (padded[:, top : top + rows] for top in range(padded.shape[1] - rows + 1))
            margins = (0, 0), (1, 1), (0, 0)
            return np.sum([self.mesh(np.pad(s, margins), spacing)[:2] for s in strips], axis=0)

        rim = padded & ~ndimage.binary_erosion(padded, np.ones((1, 3, 3)))
        return *(over_strips(2) - over_strips(1)), self.mesh(rim, spacing)[2]
