"""Two-sided paired tests. They use scipy.special, as scipy.stats takes a second to import."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, chdtrc, ndtr, stdtr


@dataclass(frozen=True)
class Significance:
    """A test's result, NaN where undefined. `note` names an assumption that these data break."""

    statistic: float = np.nan
    p: float = np.nan
    df: int | None = None
    note: str = ""


def standardised(difference: float, standard_error: float) -> float:
    """No difference is no evidence; a difference with no spread to measure it by is undefined."""
    if abs(difference) < 1e-12:
        return 0.0
    return float(difference / standard_error) if standard_error > 1e-12 else np.nan


def z_test(difference: float, standard_error: float) -> Significance:
    z = standardised(difference, standard_error)
    return Significance(z, float(2 * ndtr(-abs(z))))


def share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    ordered = np.sort(others)
    ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return ranks / (2 * len(others))


def placements(labels: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The share of the other class that each case ranks rightly against (DeLong et al. 1988)."""
    positive = labels == 1
    shares = np.full(len(labels), np.nan)
    if positive.any() and not positive.all():
        shares[positive] = share_below(logits[positive], logits[~positive])
        shares[~positive] = 1 - share_below(logits[~positive], logits[positive])
    return shares


def delong_variance(labels: np.ndarray, shares: np.ndarray) -> float:
    """The variance of an AUROC from its placements, or of a difference from their differences."""
    return sum(
        np.var(shares[labels == label], ddof=1) / np.sum(labels == label) for label in (0, 1)
    )


def delong(labels: np.ndarray, first: np.ndarray, second: np.ndarray) -> Significance:
    """Whether two models' AUROCs differ, from their placements."""
    if np.bincount(labels, minlength=2).min() < 2:
        return Significance()
    shift = first - second
    return z_test(shift[labels == 1].mean(), np.sqrt(delong_variance(labels, shift)))


def mcnemar(first_right: np.ndarray, second_right: np.ndarray) -> Significance:
    """The exact test. Its statistic is the smaller count of cases right in one model alone."""
    fewer, more = sorted([np.sum(first_right & ~second_right), np.sum(second_right & ~first_right)])
    return Significance(float(fewer), min(1.0, 2 * float(bdtr(fewer, fewer + more, 0.5))))


def cochran_q(right: np.ndarray) -> Significance:
    """Whether models (rows) get the same share of the cases (columns) right."""
    models, by_model, by_case = len(right), right.sum(axis=1), right.sum(axis=0)
    disagreement = np.sum(by_case * (models - by_case))
    q = models**2 * (models - 1) * by_model.var() / disagreement if disagreement else 0.0
    return Significance(float(q), float(chdtrc(models - 1, q)), models - 1)


def paired_t(differences: np.ndarray) -> Significance:
    if len(differences) < 2:
        return Significance()
    df = len(differences) - 1
    t = standardised(differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences)))
    return Significance(t, float(2 * stdtr(df, -abs(t))), df)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given. Undefined ones are no part of the family."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.sum(~np.isnan(p))]
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return p.tolist()
