"""What a radiologist describes: a lesion's size, shape, margin and density."""

import cv2
import numpy as np

RIM = np.ones((5, 5), np.uint8)
COUNT = 11
# The only measure that has a unit.
AREA = 0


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
