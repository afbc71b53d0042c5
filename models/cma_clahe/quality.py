"""How close enhanced images stay to their originals (Sec. 4.4.1)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from skimage.metrics import mean_squared_error, structural_similarity


@dataclass(frozen=True)
class Quality:
    ssim: float
    mse: float
    nrmse: float

    @property
    def psnr(self) -> float:
        """Of the mean MSE, as Table 7's rows are. Unchanged images give infinity."""
        return 10 * math.log10(255**2 / self.mse) if self.mse else math.inf


def measure(enhance: Callable[[np.ndarray], np.ndarray], images: Sequence[np.ndarray]) -> Quality:
    rows = []
    for image in images:
        enhanced = enhance(image)
        mse = mean_squared_error(image, enhanced)
        power = max(np.square(image, dtype=float).mean(), 1.0)  # a black image has none
        rows.append((structural_similarity(image, enhanced), mse, math.sqrt(mse / power)))
    return Quality(*np.mean(rows, axis=0).tolist())
