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
    df: float | None = None
    note: str = ""


def standardised(difference: float, standard_error: float) -> float:
    """No difference is no evidence; a difference with no spread to measure it by is undefined."""
    if abs(difference) < 1e-12:
        return 0.0
    return float(difference / standard_error) if standard_error > 1e-12 else np.nan


def t_test(difference: float, variance: float, df: float = np.inf) -> Significance:
    """With infinite degrees of freedom, the z-test."""
    t = standardised(difference, np.sqrt(variance))
    if np.isinf(df):
        return Significance(t, float(2 * ndtr(-abs(t))))
    return Significance(t, float(2 * stdtr(df, -abs(t))), round(df, 1))


def influences(labels: np.ndarray, logits: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each case's term in the AUROC's variance, which is the sum of their squares.

    They are DeLong's (1988) placements within each stratum, centred, and weighted by its pairs.
    """
    terms, pairs = np.zeros(len(labels)), 0
    for stratum in np.unique(strata):
        negative, positive = (np.flatnonzero((strata == stratum) & (labels == c)) for c in (0, 1))
        pairs += len(positive) * len(negative)
        for own, others, sign in ((positive, negative, 1), (negative, positive, -1)):
            if len(own) > 1 and len(others):
                shares = sign * share_below(logits[own], logits[others])
                unbiased = np.sqrt(len(own) / (len(own) - 1))
                terms[own] = len(others) * unbiased * (shares - shares.mean())
    return terms / pairs if pairs else terms * np.nan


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
