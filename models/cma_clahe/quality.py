"""How close enhanced images stay to their originals (Sec. 4.4.1)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from datamodules.utils.errors import InputError

WINDOW = 7
STABILISERS = (0.01 * 255) ** 2, (0.03 * 255) ** 2


@dataclass(frozen=True)
class Quality:
    ssim: float
    mse: float
    nrmse: float

    @property
    def psnr(self) -> float:
        """Of the mean MSE, as Table 7's rows are."""
        return float(psnr(np.array(self.mse)))


@np.errstate(divide="ignore")
def psnr(mse: np.ndarray) -> np.ndarray:
    """Unchanged images give infinity."""
    return 10 * np.log10(255**2 / mse)


def measure(enhance: Callable[[np.ndarray], np.ndarray], images: Sequence[np.ndarray]) -> Quality:
    rows = []
    for image in images:
        enhanced = enhance(image)
        mse = cv2.norm(image, enhanced, cv2.NORM_L2SQR) / image.size
        power = max(cv2.norm(image, cv2.NORM_L2SQR) / image.size, 1.0)  # a black image has none
        rows.append((structural_similarity(image, enhanced), mse, math.sqrt(mse / power)))
    return Quality(*np.mean(rows, axis=0).tolist())


def structural_similarity(first: np.ndarray, second: np.ndarray) -> float:
    """scikit-image's default SSIM, from integer window sums. A search spends its time here."""
    if min(first.shape) < WINDOW:
        raise InputError(f"SSIM needs images of {WINDOW} px per side or more, not {first.shape}.")
    count, inner = WINDOW**2, slice(WINDOW // 2, -(WINDOW // 2))

    def sums(values: np.ndarray) -> np.ndarray:
        return cv2.boxFilter(values, cv2.CV_32S, (WINDOW, WINDOW), normalize=False)[inner, inner]

    def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return count * sums(np.multiply(left, right, dtype=np.uint16))

    def ratio(cross: np.ndarray, squares: np.ndarray, stabiliser: float) -> np.ndarray:
        return (2 * cross.astype(np.float32) + stabiliser) / (
            squares.astype(np.float32) + stabiliser
        )

    a, b = sums(first), sums(second)
    cross, squares = a * b, a * a + b * b
    luminance = ratio(cross, squares, STABILISERS[0] * count**2)
    covariance = products(first, second) - cross
    variances = products(first, first) + products(second, second) - squares
    structure = ratio(covariance, variances, STABILISERS[1] * count * (count - 1))
    return float((luminance * structure).mean(dtype=np.float64))
