"""Clinical variables: their coding, and their screening by logistic regression (Table 1)."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np
from scipy.optimize import linprog

from datamodules.manifest import Sample
from datamodules.utils.errors import InputError

MIN_CATEGORY_SIZE = 5
LARGEST_LOG_ODDS = 700  # beyond it a ratio overflows, and JSON has no infinity


class Term(TypedDict):
    """One column of the design: a number, or whether a variable is in one of `categories`."""

    name: str
    variable: str
    categories: list[str] | None
    if_missing: float


class Effect(NamedTuple):
    odds_ratio: float
    ci_low: float
    ci_high: float
    p: float
    separated: bool


@dataclass(frozen=True)
class Screened:
    """Effects by column of the design, and the columns that the model takes."""

    univariable: dict[int, Effect]
    multivariable: dict[int, Effect]
    kept: list[int]
    significant: bool


def code(samples: Sequence[Sample], variables: Sequence[str]) -> list[Term]:
    """Terms from training samples. A gap counts as the median or the commonest category.

    That a value is missing is never a term: it tends to tell how a case was collected.
    """
    terms: list[Term] = []
    for variable in variables:
        known: list[Any] = [v for s in samples if (v := s.covariates[variable]) is not None]
        if len(set(known)) < 2:
            continue
        if not isinstance(known[0], str):
            median = float(np.median(known))
            terms.append(Term(name=variable, variable=variable, categories=None, if_missing=median))
            continue
        (reference, _), *others = Counter(sorted(known)).most_common()
        groups = [[value] for value, count in others if count >= MIN_CATEGORY_SIZE]
        if rare := [value for value, count in others if count < MIN_CATEGORY_SIZE]:
            groups.append(rare)
        for group in groups:
            name = f"{variable}: {'rare values' if group[1:] else group[0]} (against {reference})"
            terms.append(Term(name=name, variable=variable, categories=group, if_missing=0.0))
    return terms


def design(samples: Sequence[Sample], terms: Sequence[Term]) -> np.ndarray:
    return np.array([[_value(sample, term) for term in terms] for sample in samples], float)


def _value(sample: Sample, term: Term) -> float:
    variable, categories = term["variable"], term["categories"]
    if variable not in sample.covariates:
        raise InputError(
            f"The model needs the column {variable!r}. List it under `covariates` in a data card."
        )
    value = sample.covariates[variable]
    if value is None:
        return term["if_missing"]
    if isinstance(value, str) != (categories is not None):
        raise InputError(
            f"{sample.mention}: {variable} is {value!r}, but the model learned it as "
            f"{'text' if categories else 'a number'}. Write it as the training table did."
        )
    return float(value in categories if categories else value)


def screen(
    columns: np.ndarray, terms: Sequence[Term], labels: np.ndarray, level: float
) -> Screened:
    """Each variable alone, then the significant terms together. The best term is always kept."""
    univariable: dict[int, Effect] = {}
    for variable in dict.fromkeys(term["variable"] for term in terms):
        own = [index for index, term in enumerate(terms) if term["variable"] == variable]
        univariable |= effects(columns, own, labels)
    multivariable = effects(columns, _significant(univariable, level), labels)
    kept = sorted(_significant(multivariable, level))
    return Screened(univariable, multivariable, kept, all(multivariable[i].p < level for i in kept))


def _significant(found: dict[int, Effect], level: float) -> list[int]:
    ranked = sorted(found, key=lambda index: found[index].p)
    return [index for index in ranked if found[index].p < level] or ranked[:1]


def effects(columns: np.ndarray, wanted: Sequence[int], labels: np.ndarray) -> dict[int, Effect]:
    """Odds ratios for one unit, with Wald's 95% intervals, from one logistic regression.

    A column that earlier ones determine is left out. Where the classes separate, each slope gets
    the log-F(2, 2) prior of Greenland and Mansournia (2015): one more case of each class.
    """
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    matrix, units = np.ones((len(labels), 1)), {}
    for index in wanted:
        column = columns[:, index]
        # The prior is on the ratio between two categories, or across two standard deviations.
        unit = (np.ptp(column) if len(set(column)) <= 2 else 2 * column.std()) or 1.0
        wider = np.c_[matrix, (column - column.mean()) / unit]
        if np.linalg.matrix_rank(wider, rtol=1e-8) == wider.shape[1]:
            matrix, units[index] = wider, unit
    if separated := _separates(matrix, labels):
        prior = np.eye(matrix.shape[1])[1:]
        matrix, labels = np.r_[matrix, prior, prior], np.r_[labels, np.repeat([0, 1], len(prior))]
    with warnings.catch_warnings(action="ignore"):
        fit = GLM(labels, matrix, Binomial()).fit()
    log_odds = np.c_[fit.params, fit.conf_int()][1:] / np.array([*units.values()])[:, None]
    ratios = np.exp(log_odds.clip(max=LARGEST_LOG_ODDS)).tolist()
    return {
        index: Effect(ratio, low, high, float(p), separated)
        for index, (ratio, low, high), p in zip(units, ratios, fit.pvalues[1:], strict=True)
    }


def _separates(matrix: np.ndarray, labels: np.ndarray) -> bool:
    """Whether some slopes put no case on the wrong side, so that the likelihood has no maximum."""
    signed = matrix * (1 - 2 * labels)[:, None]
    best = linprog(signed.sum(0), A_ub=signed, b_ub=np.zeros(len(labels)), bounds=(-1, 1))
    return bool(best.fun < -1e-6)


def odds_ratio_male(terms: Sequence[Term], screened: Screened) -> float | None:
    """Of men against women, adjusted for the other variables where sex passed the screening."""
    found = screened.univariable | screened.multivariable
    for index, term in enumerate(terms):
        if term["variable"].casefold() in ("sex", "gender") and index in found:
            sex = " ".join(term["categories"] or ()).casefold()
            if sex in ("m", "male", "man"):
                return found[index].odds_ratio
            if sex in ("f", "female", "woman"):
                return 1 / found[index].odds_ratio
    return None


def odds_ratios(terms: Sequence[Term], screened: Screened) -> list[dict[str, Any]]:
    """The rows of the paper's Table 1."""
    rows = []
    for index, term in enumerate(terms):
        row: dict[str, Any] = {"variable": term["name"]}
        for analysis in ("univariable", "multivariable"):
            effect = getattr(screened, analysis).get(index)
            for name in ("odds_ratio", "ci_low", "ci_high", "p"):
                row[f"{analysis}_{name}"] = getattr(effect, name, None)
        rows.append(row | {"kept": "yes" if index in screened.kept else "no"})
    return rows
