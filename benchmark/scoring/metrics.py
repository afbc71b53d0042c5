"""Every metric, for any number of resamples at once. A ratio of 0 to 0 is NaN: undefined."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from benchmark.scoring.intervals import tally

METRICS = {
    "auroc": "AUROC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "npv": "NPV",
    "mcc": "MCC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "ece": "ECE",
}
# Of cross-validation alone. It ranks the logits of separately trained models together.
POOLED = {"auroc_pooled": "Pooled AUROC"}
# The sensitivities, in percent, that thresholds are fixed for on the validation part.
TARGETS = (90, 95)
OPERATING = {
    f"{metric}_at_{target}": f"{metric.capitalize()} at the {target}% point"
    for target in TARGETS
    for metric in ("specificity", "sensitivity")
}
CONFUSION = ("tn", "fp", "fn", "tp")
CALIBRATION_BINS = 10


def calibration_bins(probabilities: np.ndarray) -> np.ndarray:
    """Bins of equal width, closed above. Rounding keeps a saved 0.3 from straying over its edge."""
    return np.ceil(np.round(probabilities * CALIBRATION_BINS, 9)).clip(min=1).astype(int) - 1


def decision_metrics(
    tn: np.ndarray, fp: np.ndarray, fn: np.ndarray, tp: np.ndarray
) -> dict[str, np.ndarray]:
    sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
    return {
        "accuracy": (tp + tn) / (tp + tn + fp + fn),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "f1": 2 * tp / (2 * tp + fp + fn),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "precision": tp / (tp + fp),
        "npv": tn / (tn + fn),
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
    }


class Ranking:
    """Cases tallied by patient and level. Ranking changes only at the positives' scores.

    Level 0 is the highest of those. A negative goes to the first level that it reaches, or to a
    last one below them all.
    """

    def __init__(
        self, labels: np.ndarray, logits: np.ndarray, patients: np.ndarray, count: int
    ) -> None:
        positive = labels == 1
        levels = np.unique(-logits[positive])
        level = np.searchsorted(levels, -logits)
        tied = ~positive & np.isin(-logits, levels)
        shape = (len(levels) + 1, count)
        self.positives, self.negatives, self.ties = (
            tally(level[chosen], patients[chosen], shape) for chosen in (positive, ~positive, tied)
        )

    def totals(self, counts: np.ndarray) -> np.ndarray:
        """Misordered pairs, all pairs, the sum of the positives' precisions, and positives."""
        # In place, since fresh arrays of this size cost more than the arithmetic.
        positives, fp = self.positives @ counts, self.negatives @ counts
        tp = positives.cumsum(axis=0)
        fp.cumsum(axis=0, out=fp)
        misordered = np.einsum("lr,lr->r", positives, fp)
        if self.ties.nnz:
            misordered -= np.einsum("lr,lr->r", positives, self.ties @ counts) / 2
        pairs = tp[-1] * fp[-1]
        called = np.maximum(np.add(tp, fp, out=fp), 1, out=fp)
        precision = np.divide(tp, called, out=called)
        return np.array([misordered, pairs, np.einsum("lr,lr->r", positives, precision), tp[-1]])


def ranking_metrics(strata: Sequence[Ranking], counts: np.ndarray) -> dict[str, np.ndarray]:
    """Every pair within a stratum counts alike, and in average precision every positive."""
    misordered, pairs, precisions, positives = np.sum([one.totals(counts) for one in strata], 0)
    return {"auroc": 1 - misordered / pairs, "average_precision": precisions / positives}


class Tallies:
    """One model's cases summed by patient, so that a resample costs a few sparse products."""

    def __init__(
        self,
        labels: np.ndarray,
        logits: np.ndarray,
        decisions: np.ndarray,
        patients: np.ndarray,
        strata: np.ndarray,
        count: int,
    ) -> None:
        """`count` is the number of patients that a resample draws from."""
        members = [strata == stratum for stratum in np.unique(strata)]
        self.strata = [Ranking(labels[m], logits[m], patients[m], count) for m in members]
        self.confusion = tally(2 * labels + decisions, patients, (4, count))
        probabilities = expit(logits)
        errors = probabilities - labels
        self.squared_errors = np.bincount(patients, errors**2, count)
        self.calibration_errors = csr_array(
            (errors, (calibration_bins(probabilities), patients)), shape=(CALIBRATION_BINS, count)
        )

    @np.errstate(divide="ignore", invalid="ignore")
    def __call__(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        confusion = self.confusion @ counts
        total = confusion.sum(axis=0)
        return {
            **ranking_metrics(self.strata, counts),
            **decision_metrics(*confusion),
            "brier": self.squared_errors @ counts / total,
            "ece": np.abs(self.calibration_errors @ counts).sum(axis=0) / total,
            **dict(zip(CONFUSION, confusion, strict=True)),
        }
