"""What happens as the threshold moves: Youden's choice, and the curves that the report draws."""

import numpy as np
from scipy.special import expit, logit

from benchmark.scoring.intervals import TAIL, draw, tally

Points = tuple[np.ndarray, np.ndarray]
GRID = np.linspace(0, 1, 801)
BAND_GRID, BAND_RESAMPLES = np.linspace(0, 1, 101), 400


def operating_points(
    labels: np.ndarray, logits: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct logit, falling, with the true and false positives at or above it."""
    levels, level = np.unique(-logits, return_inverse=True)
    return -levels, np.bincount(level, labels).cumsum(), np.bincount(level, 1 - labels).cumsum()


def youden(labels: np.ndarray, logits: np.ndarray) -> float | None:
    """The logit with the largest sensitivity + specificity, midway between two cases.

    Of equally good cuts the highest is taken. There is none with one class or one score.
    """
    if len(np.unique(labels)) < 2 or len(np.unique(logits)) < 2:
        return None
    levels, tp, fp = operating_points(labels, logits)
    best = np.argmax((tp * fp[-1] - fp * tp[-1])[:-1])
    return float(levels[best : best + 2].mean())


def cut_for_sensitivity(labels: np.ndarray, logits: np.ndarray, percent: int) -> float | None:
    """The highest logit at which at least this share of the positives is found."""
    positives = np.sort(logits[labels == 1])
    return float(positives[len(positives) * (100 - percent) // 100]) if len(positives) else None


def roc(labels: np.ndarray, logits: np.ndarray) -> Points:
    from sklearn.metrics import roc_curve

    return roc_curve(labels, logits, drop_intermediate=False)[:2]


def precision_recall(labels: np.ndarray, logits: np.ndarray) -> Points:
    from sklearn.metrics import precision_recall_curve

    precision, recall, _ = precision_recall_curve(labels, logits)
    # scikit-learn ends on a precision of 1, which no threshold need reach.
    return recall[::-1], np.r_[precision[-2], precision[-2::-1]]


def roc_within(labels: np.ndarray, logits: np.ndarray, strata: np.ndarray) -> Points:
    """The strata's curves averaged by their pairs, so that the area is the reported AUROC."""
    if not strata.any():
        return roc(labels, logits)
    own = [(labels[m], logits[m]) for m in _with_both_classes(labels, strata)]
    heights = [np.interp(GRID, *roc(*cases)) for cases in own]
    pairs = [np.bincount(cases[0]).prod() for cases in own]
    return np.r_[0, GRID], np.r_[0, np.average(heights, axis=0, weights=pairs)]


def roc_band(
    labels: np.ndarray, logits: np.ndarray, strata: np.ndarray, patients: np.ndarray
) -> np.ndarray:
    """The lowest and highest sensitivity along BAND_GRID, as 95% intervals over patients."""
    counts = draw(int(patients.max()) + 1, 0, BAND_RESAMPLES).astype(float)
    heights, pairs = np.zeros((len(BAND_GRID), BAND_RESAMPLES)), np.zeros(BAND_RESAMPLES)
    for members in _with_both_classes(labels, strata):
        level = np.unique(-logits[members], return_inverse=True)[1] + 1
        fp, tp = (
            (
                tally(level[own], patients[members][own], (level.max() + 1, len(counts))) @ counts
            ).cumsum(axis=0)
            for own in (labels[members] == 0, labels[members] == 1)
        )
        for r in np.flatnonzero(fp[-1] * tp[-1]):
            heights[:, r] += fp[-1, r] * np.interp(BAND_GRID * fp[-1, r], fp[:, r], tp[:, r])
        pairs += fp[-1] * tp[-1]
    return np.quantile(heights[:, pairs > 0] / pairs[pairs > 0], [TAIL, 1 - TAIL], axis=1)


def precision_recall_within(labels: np.ndarray, logits: np.ndarray, strata: np.ndarray) -> Points:
    """The strata's curves averaged by their positives, as average precision is."""
    if not strata.any():
        return precision_recall(labels, logits)
    members = [m for stratum in np.unique(strata) if labels[m := strata == stratum].any()]
    lines = [precision_recall(labels[m], logits[m]) for m in members]
    heights = [precision[np.searchsorted(recall, GRID)] for recall, precision in lines]
    return GRID, np.average(heights, axis=0, weights=[labels[m].sum() for m in members])


def _with_both_classes(labels: np.ndarray, strata: np.ndarray) -> list[np.ndarray]:
    return [m for stratum in np.unique(strata) if np.ptp(labels[m := strata == stratum])]


def calibration(labels: np.ndarray, logits: np.ndarray) -> Points:
    """Mean probability and share of positives in five bins of about as many cases each."""
    from sklearn.calibration import calibration_curve

    return calibration_curve(labels, expit(logits), n_bins=5, strategy="quantile")[::-1]


def net_benefit(labels: np.ndarray, logits: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """The decision curve (Vickers and Elkin 2006): treat those at or above each risk."""
    levels, tp, fp = operating_points(labels, logits)
    treated = np.searchsorted(-levels, -logit(risks), side="right")
    return (np.r_[0, tp][treated] - np.r_[0, fp][treated] * risks / (1 - risks)) / len(labels)
