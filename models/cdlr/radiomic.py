"""One lesion's radiomic features, by pyradiomics. Worker processes import this, so no torch."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

import numpy as np

from datamodules.readers.cases import Case, surroundings
from datamodules.utils.errors import InputError

FeatureSet = Literal["2d", "paper"]

# The images that each filter makes.
POINTWISE = {"Square": 1, "SquareRoot": 1, "Logarithm": 1, "Exponential": 1}
IMAGES = {
    "2d": {"Original": 1, "Wavelet": 4, "LoG": 3, **POINTWISE, "Gradient": 1},
    "paper": {"Original": 1, "Wavelet": 8, "LBP3D": 3, **POINTWISE, "Gradient": 1},
}
SHAPE_FEATURES = {"2d": 9, "paper": 14}
FEATURES_PER_IMAGE = {"2d": 93, "paper": 91}
NOT_IN_THE_PAPER = {"MCC", "SumAverage"}
LOG_SIGMAS = [1.0, 2.0, 3.0]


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
        return SHAPE_FEATURES[self.feature_set] + self.images * FEATURES_PER_IMAGE[self.feature_set]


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

    from models.cdlr import calculators

    as_volume = settings.feature_set == "paper"
    left_out = NOT_IN_THE_PAPER if as_volume else set()

    def to_image(array: np.ndarray) -> Any:
        image = sitk.GetImageFromArray(array)
        image.SetSpacing([*map(float, case.pixel_size[::-1]), 1.0][: array.ndim])
        return image

    frame = ..., *surroundings(mask, margin=1)
    # Integer pixels would overflow inside the filters.
    pixels = case.pixels.astype(np.float32)
    if as_volume:
        pixels, mask = pixels[None], mask[None]
    image, region = to_image(pixels), to_image(mask.astype(np.uint8))
    lesion = to_image(mask[frame].astype(np.uint8))

    for name, value in calculators.shape(lesion):
        yield f"original_{name}", value
    for kind in settings.filters:
        for filtered, source in calculators.filtered(kind, image, region, sigma=LOG_SIGMAS):
            values = np.nan_to_num(sitk.GetArrayViewFromImage(filtered)[frame])  # of a black image
            for name, value in calculators.grey(to_image(values), lesion, settings.bins, left_out):
                yield f"{source}_{name}", value
