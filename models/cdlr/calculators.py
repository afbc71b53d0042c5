"""pyradiomics' filters and feature classes, called one by one. A test compares every feature with
that of the library's own extractor."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import radiomics
import scipy.special
import SimpleITK as sitk
from radiomics import imageoperations
from scipy import ndimage

Features = Iterator[tuple[str, float]]

GREY_FAMILIES = ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")
FLOAT32_NOISE = 1e-4

radiomics.logger.setLevel(logging.ERROR)


def filtered(name: str, image: sitk.Image, region: sitk.Image, **settings: Any) -> Iterator[Any]:
    """The images that one filter makes, each with its name."""
    with _spherical_harmonics():
        for result, label, _ in getattr(imageoperations, f"get{name}Image")(
            image, region, **settings
        ):
            yield result, label


@contextmanager
def _spherical_harmonics() -> Iterator[None]:
    """LBP3D imports a function that scipy 1.17 renamed, and without it silently yields nothing."""
    if hasattr(scipy.special, "sph_harm"):
        yield
        return
    scipy.special.sph_harm = lambda m, n, azimuth, polar: scipy.special.sph_harm_y(
        n, m, polar, azimuth
    )
    try:
        yield
    finally:
        del scipy.special.sph_harm


def shape(lesion: sitk.Image) -> Features:
    if lesion.GetDimension() == 2:
        return _run("shape2D", radiomics.getFeatureClasses()["shape2D"](lesion, lesion))
    return _run("shape", _slab_calculator(lesion))


def grey(image: sitk.Image, lesion: sitk.Image, bins: int, left_out: Collection[str]) -> Features:
    """The first-order and texture features."""
    inside = sitk.GetArrayViewFromImage(image)[sitk.GetArrayViewFromImage(lesion) > 0]
    scale = float(np.abs(inside).max())
    # A fixed count suits any unit of intensity, but a flat lesion has no range to divide.
    is_flat = np.ptp(inside) <= FLOAT32_NOISE * scale
    rule = {"binWidth": 2 * scale or 1.0} if is_flat else {"binCount": bins}
    for family in GREY_FAMILIES:
        calculator = radiomics.getFeatureClasses()[family](image, lesion, **rule)
        yield from _run(family, calculator, left_out)


def _run(family: str, calculator: Any, left_out: Collection[str] = ()) -> Features:
    for name, deprecated in calculator.featureNames.items():
        if not deprecated and name not in left_out:
            calculator.enableFeatureByName(name)
    return ((f"{family}_{name}", float(value)) for name, value in calculator.execute().items())


def _slab_calculator(lesion: sitk.Image) -> Any:
    """The shape calculator of a one-slice volume, in a fraction of its time.

    For diameters it compares all pairs of the mesh's corners, and here every pixel has two. But
    the farthest lie on the rim, and area and volume add up over pairs of rows, less the rows that
    are counted twice.
    """
    mask, spacing = sitk.GetArrayFromImage(lesion) > 0, np.array(lesion.GetSpacing()[::-1])
    edge = mask & ~ndimage.binary_erosion(mask, np.ones((1, 3, 3)))
    rim = sitk.GetImageFromArray(edge.astype(np.uint8))
    rim.CopyInformation(lesion)
    calculator, padded = radiomics.getFeatureClasses()["shape"](rim, rim), np.pad(mask, 1)

    def over_strips(rows: int) -> np.ndarray:
        strips = (padded[:, top : top + rows] for top in range(padded.shape[1] - rows + 1))
        meshes = (np.pad(strip, ((0, 0), (1, 1), (0, 0))) for strip in strips)
        return np.sum([radiomics.cShape.calculate_coefficients(m, spacing)[:2] for m in meshes], 0)

    calculator.SurfaceArea, calculator.Volume = over_strips(2) - over_strips(1)
    calculator.labelledVoxelCoordinates = mask.nonzero()
    covariance = np.cov((np.argwhere(mask) * spacing).T, bias=True)
    calculator.eigenValues = np.linalg.eigvalsh(covariance).clip(0)
    return calculator
