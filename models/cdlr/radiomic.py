"""One lesion's radiomic features, by pyradiomics. Worker processes import this, so no torch."""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self
from unittest.mock import patch

import numpy as np
import scipy.special
from scipy import ndimage

from datamodules.cases import Box, Case
from datamodules.errors import InputError

FeatureSet = Literal["2d", "paper"]

# The images that each filter makes.
POINTWISE = {"Square": 1, "SquareRoot": 1, "Logarithm": 1, "Exponential": 1}
IMAGES = {
    "2d": {"Original": 1, "Wavelet": 4, "LoG": 3, **POINTWISE, "Gradient": 1},
    "paper": {"Original": 1, "Wavelet": 8, "LBP3D": 3, **POINTWISE, "Gradient": 1},
}
SHAPE_FEATURES = {"2d": 9, "paper": 14}
FEATURES_AN_IMAGE = {"2d": 93, "paper": 91}
NOT_IN_THE_PAPER = {"MCC", "SumAverage"}
FAMILIES = ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")
LOG_SIGMAS = [1.0, 2.0, 3.0]
FLOAT32_NOISE = 1e-4


@dataclass(frozen=True)
class Radiomics:
    """Which features to extract. The paper's set treats the image as a volume of one slice."""

    feature_set: FeatureSet
    filters: tuple[str, ...]
    bins: int

    @classmethod
    def within(cls, feature_set: FeatureSet, bins: int, allowed: list[str] | None) -> Self:
        """The set's filters that a budget allows."""
        filters = tuple(IMAGES[feature_set])
        if allowed is None:
            return cls(feature_set, filters, bins)
        wanted = {name.lower() for name in allowed}
        known = {name.lower() for images in IMAGES.values() for name in images}
        chosen = tuple(name for name in filters if name.lower() in wanted)
        if wanted - known or not chosen:
            raise InputError(
                f"budget.radiomics_filters is {allowed}. "
                f"Choose from {', '.join(filters).lower()}, or give null for all."
            )
        return cls(feature_set, chosen, bins)

    @property
    def images(self) -> int:
        return sum(IMAGES[self.feature_set][name] for name in self.filters)

    @property
    def count(self) -> int:
        return SHAPE_FEATURES[self.feature_set] + self.images * FEATURES_AN_IMAGE[self.feature_set]


def extract(case: Case, settings: Radiomics) -> dict[str, float]:
    """Features by name. One that this lesion leaves undefined is NaN."""
    assert case.mask is not None
    with warnings.catch_warnings(action="ignore"):
        features = dict(_features(case, case.mask != 0, settings))
    # pyradiomics drops a filter that it cannot apply, and only logs it.
    if len(features) != settings.count:
        raise InputError(
            f"pyradiomics gave {len(features)} features, not {settings.count}. LoG needs an image "
            f"over {max(LOG_SIGMAS):g} mm and 4 pixels wide, and LBP3D needs trimesh. "
            "Check the spacing, or leave the filter out of budget.radiomics_filters"
        )
    return {name: value if np.isfinite(value) else np.nan for name, value in features.items()}


@cache
def feature_names(settings: Radiomics) -> list[str]:
    ramp = np.arange(64.0).reshape(8, 8)
    return list(extract(Case(ramp, mask=ramp > 20), settings))


def _features(case: Case, mask: np.ndarray, settings: Radiomics) -> Iterator[tuple[str, float]]:
    """pyradiomics' own extractor refuses a lesion one pixel wide, and fails on a flat one."""
    import SimpleITK as sitk

    radiomics = _library()
    as_volume = settings.feature_set == "paper"

    def to_image(array: np.ndarray) -> Any:
        image = sitk.GetImageFromArray(array)
        image.SetSpacing([*map(float, case.spacing[::-1]), 1.0][: array.ndim])
        return image

    x, y, width, height = map(int, Box.around(mask))
    frame = np.s_[..., max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    # Integer pixels would overflow inside the filters.
    pixels = case.pixels.astype(np.float32)
    if as_volume:
        pixels, mask = pixels[None], mask[None]
    image, region = to_image(pixels), to_image(mask.astype(np.uint8))
    lesion = to_image(mask[frame].astype(np.uint8))

    def measure(source: str, family: str, values: np.ndarray) -> dict[str, float]:
        bins = _binning(values[mask[frame]], settings.bins)
        calculator = radiomics.getFeatureClasses()[family](to_image(values), lesion, **bins)
        for name, deprecated in calculator.featureNames.items():
            if not (deprecated or (as_volume and name in NOT_IN_THE_PAPER)):
                calculator.enableFeatureByName(name)
        return {f"{source}_{family}_{k}": float(v) for k, v in calculator.execute().items()}

    with patch.object(radiomics.shape, "cShape", Slab(radiomics.cShape)):
        yield from measure("original", "shape" if as_volume else "shape2D", pixels[frame]).items()
    for name in settings.filters:
        apply = getattr(radiomics.imageoperations, f"get{name}Image")
        for filtered, source, _ in apply(image, region, sigma=LOG_SIGMAS):
            values = np.nan_to_num(sitk.GetArrayFromImage(filtered)[frame])  # of a black image
            for family in FAMILIES:
                yield from measure(source, family, values).items()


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


def _binning(values: np.ndarray, bins: int) -> dict[str, float]:
    """A fixed count suits any unit of intensity, but a flat lesion has no range to divide."""
    scale = float(np.abs(values).max())
    flat = np.ptp(values) <= FLOAT32_NOISE * scale
    return {"binWidth": 2 * scale or 1.0} if flat else {"binCount": bins}


@cache
def _library() -> Any:
    import radiomics.shape

    radiomics.logger.setLevel(logging.ERROR)
    if not hasattr(scipy.special, "sph_harm"):  # LBP3D imports it, and scipy 1.17 renamed it
        scipy.special.sph_harm = lambda m, n, azimuth, polar: scipy.special.sph_harm_y(
            n, m, polar, azimuth
        )
    return radiomics
