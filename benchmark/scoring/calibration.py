"""The calibration line (Cox 1958; Van Calster et al. 2019), for any number of resamples."""

import numpy as np
from scipy.special import expit

CALIBRATION = {
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
NEWTON_STEPS = 40


class CalibrationLine:
    """The slope of the labels' log-odds on the logits, and the intercept at a slope of 1.

    A resample takes one Newton step from the whole sample's fit, which is linear in its counts.
    """

    def __init__(
        self, labels: np.ndarray, logits: np.ndarray, patients: np.ndarray, count: int
    ) -> None:
        ones = np.ones((len(labels), 1))
        fits = _fit(np.c_[ones, logits], labels, 0 * logits), _fit(ones, labels, logits)
        self.lines = {
            name: (value, np.bincount(patients, influences, count))
            for name, (value, influences) in zip(CALIBRATION, fits, strict=True)
        }

    def __call__(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        return {name: value + shifts @ counts for name, (value, shifts) in self.lines.items()}


def _fit(design: np.ndarray, labels: np.ndarray, offset: np.ndarray) -> tuple[float, np.ndarray]:
    """The last coefficient, and each case's influence on it. NaN where the classes separate."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        fitted = expit(design @ coefficients + offset)
        information = design.T * (fitted * (1 - fitted)) @ design
        if np.linalg.matrix_rank(information) < len(information):
            break
        influences = design * (labels - fitted)[:, None] @ np.linalg.inv(information)
        step = influences.sum(axis=0)
        # A full step can overshoot where the logits are far off.
        coefficients += step / max(1, np.abs(design @ step).mean() / 2)
        if np.abs(step).max() < 1e-9 and np.abs(labels - fitted).max() > 1e-6:
            return float(coefficients[-1]), influences[:, -1]
    return np.nan, np.zeros(len(labels))
