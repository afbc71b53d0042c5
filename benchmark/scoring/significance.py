"""Two-sided paired tests. statsmodels is imported on use, as that takes a second."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtr

from datamodules.utils.ranks import share_below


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
    from statsmodels.stats.contingency_tables import mcnemar as exact_test

    table = np.bincount(2 * first_right + second_right, minlength=4).reshape(2, 2)
    result = exact_test(table, exact=True)
    return Significance(float(result.statistic), float(result.pvalue))


def cochran_q(right: np.ndarray) -> Significance:
    """Whether models (rows) get the same share of the cases (columns) right."""
    from statsmodels.stats.contingency_tables import cochrans_q

    if (right == right[0]).all():  # where Q would be 0 / 0
        return Significance(0.0, 1.0, len(right) - 1)
    result = cochrans_q(right.T.astype(int))
    return Significance(float(result.statistic), float(result.pvalue), int(result.df))


def paired_t(differences: np.ndarray) -> Significance:
    if len(differences) < 2:
        return Significance()
    df = len(differences) - 1
    t = standardised(differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences)))
    return Significance(t, float(2 * stdtr(df, -abs(t))), df)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given. Undefined ones are no part of the family."""
    from statsmodels.stats.multitest import multipletests

    p = np.array(p_values, float)
    if (defined := ~np.isnan(p)).any():
        was_frozen = gc.get_freeze_count()
        gc.freeze()  # it collects garbage on every call, which takes a tenth of a second
        p[defined] = multipletests(p[defined], method="holm")[1]
        if not was_frozen:
            gc.unfreeze()
    return p.tolist()
