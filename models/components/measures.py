"""What a radiologist describes: a lesion's size, shape, margin and density."""

from typing import Any

import cv2
import numpy as np
import torch
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from datamodules.dataset import Batch
from datamodules.manifest import Units
from datamodules.module import NoduleData
from datamodules.readers.volume import luminance

RIM = np.ones((5, 5), np.uint8)
COUNT = 11
# The only measure that has a unit.
AREA = 0
REGRESSION_C = 0.3


def measure(image: np.ndarray, mask: np.ndarray, area: float) -> list[float]:
    """From a prepared image and mask. `area` is physical, which a resized crop no longer shows."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:  # too small to survive resizing
        return [np.log(area), *[np.nan] * (COUNT - 1)]
    outline = max(contours, key=len)
    hull = cv2.convexHull(outline)
    pixels, perimeter = cv2.contourArea(outline) + 1, cv2.arcLength(outline, True) + 1
    _, _, width, height = cv2.boundingRect(outline)
    short, long = sorted(cv2.minAreaRect(outline)[1])
    grey, inside = image / 255, mask > 0
    around = (cv2.dilate(mask, RIM, iterations=2) > 0) & ~inside
    edge = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, None) > 0  # type: ignore[call-overload]
    slope = np.hypot(*np.gradient(grey))
    return [
        np.log(area),
        np.log(perimeter**2 / pixels),
        pixels / (cv2.contourArea(hull) + 1),
        (cv2.arcLength(hull, True) + 1) / perimeter,
        (short + 1) / (long + 1),
        np.log(height / width),
        grey[inside].mean(),
        grey[inside].std(),
        np.mean(grey[inside] >= 0.99),  # calcium, on CT
        grey[around].mean() if around.any() else np.nan,
        slope[edge].mean() if edge.any() else np.nan,
    ]


def measure_batch(batch: Batch, trained_units: Units | None) -> np.ndarray:
    """One row per case. An area in other units is missing.

    Of three planes it takes the first, which is the only one that a flat mask or a box outlines.
    """
    is_comparable = [trained_units in (None, units) for units in batch.units]
    areas = np.where(is_comparable, batch.lesion_area.cpu().numpy(), np.nan)
    images, masks = batch.image.cpu().numpy(), batch.mask[:, 0].cpu().numpy()
    greys = luminance(np.moveaxis(images, 1, -1)) if batch.layout == "colour" else images[:, 0]
    return np.array(list(map(measure, greys, masks, areas)))


def fit_regressions(data: NoduleData) -> dict[str, Any]:
    """On the training part. The second serves cases whose areas are in other units."""
    train, units = data.parts.train, data.manifest.units
    values = np.concatenate([measure_batch(one, units) for one in data.evaluation_loader(train)])
    constant_area = np.where(np.arange(COUNT) == AREA, 0.0, values)
    return {
        "measures": _fit(constant_area if units == "mixed" else values, data.labels[train]),
        "without_area": _fit(constant_area, data.labels[train]),
    }


def log_odds(measures: Tensor, fitted: dict[str, Any]) -> Tensor:
    """Missing measures count as average."""
    # Runs of format 1 have no second regression.
    without_area = fitted.get("without_area", fitted["measures"])
    return torch.where(
        measures[:, AREA].isnan(),
        _apply(measures, without_area),
        _apply(measures, fitted["measures"]),
    )


def notes_on_area(trained_units: Units | None) -> list[str]:
    note = "Ran without the lesion's area: some images state no pixel spacing."
    return [note] if trained_units == "mixed" else []


def _apply(measures: Tensor, fitted: dict[str, Any]) -> Tensor:
    mean, scale, weights = (measures.new_tensor(fitted[x]) for x in ("mean", "scale", "weights"))
    return (((measures - mean) / scale).nan_to_num() * weights).sum(-1) + fitted["bias"]


def _fit(values: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    scaler, regression = StandardScaler(), LogisticRegression(C=REGRESSION_C)
    missing_as_mean = SimpleImputer(strategy="constant", fill_value=0, keep_empty_features=True)
    make_pipeline(scaler, missing_as_mean, regression).fit(values, labels)
    return {
        "mean": scaler.mean_,
        "scale": scaler.scale_,
        "weights": regression.coef_[0],
        "bias": regression.intercept_.item(),
    }
