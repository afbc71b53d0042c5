"""The enhancers of Sec. 3.3. Each maps an 8-bit grey image to another of its size."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

DETAIL_GAIN = 1.2
RETINEX_SCALE = 1 / 8  # of the image's side


@dataclass(frozen=True)
class Clahe:
    """Eq. 3 and 4, in OpenCV's terms: `tile` tiles per side, `clip` times a bin's mean count."""

    clip: float
    tile: int

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return cv2.createCLAHE(self.clip, (self.tile, self.tile)).apply(image)

    def effective_clip(self, shape: tuple[int, ...]) -> int:
        """The count that OpenCV cuts each bin at. Clips that share it give the same image."""
        padded = any(side % self.tile for side in shape)
        area = np.prod([side // self.tile + padded for side in shape])
        return max(1, int(self.clip * area / 256))


def _to_bytes(image: np.ndarray) -> np.ndarray:
    return image.round().clip(0, 255).astype(np.uint8)


def _stretch(image: np.ndarray) -> np.ndarray:
    low, high = np.percentile(image, [1, 99])
    return _to_bytes((image - low) * 255 / max(high - low, 1e-6))


def wavelet(image: np.ndarray) -> np.ndarray:
    """The finest Haar details, amplified."""
    import pywt

    coarse, details = pywt.dwt2(image.astype(np.float32), "haar")
    sharpened = pywt.idwt2((coarse, tuple(DETAIL_GAIN * band for band in details)), "haar")
    return _to_bytes(sharpened[: image.shape[0], : image.shape[1]])


def retinex(image: np.ndarray) -> np.ndarray:
    """Single-scale Retinex: the image's logarithm less that of its surround."""
    light = image.astype(np.float32) + 1
    surround = cv2.GaussianBlur(light, (0, 0), RETINEX_SCALE * min(image.shape))
    return _stretch(np.log(light / surround))


def cepin(image: np.ndarray) -> np.ndarray:
    """The paper does not define it. Here, the 1st to 99th percentile fills the grey scale."""
    return _stretch(image.astype(np.float32))


def gaussian(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (5, 5), 1.0)


def nsap(image: np.ndarray) -> np.ndarray:
    """The paper does not define it. Here, a bilateral filter, which smooths but keeps edges."""
    return cv2.bilateralFilter(image, 5, 50, 2)


def histogram_equalization(image: np.ndarray) -> np.ndarray:
    return cv2.equalizeHist(image)


FIXED: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": np.asarray,
    "wavelet": wavelet,
    "retinex": retinex,
    "cepin": cepin,
    "gaussian": gaussian,
    "nsap": nsap,
    "histogram_equalization": histogram_equalization,
}
