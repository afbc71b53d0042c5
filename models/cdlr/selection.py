"""The paper's feature selection, as a scikit-learn pipeline."""

import warnings
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, lasso_path
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from datamodules.utils.errors import InputError

Folds = list[tuple[np.ndarray, np.ndarray]]
PENALTIES, WEAKEST_PENALTY = 40, 0.01
NORMALITY_LEVEL = 0.05


@dataclass(frozen=True)
class Screening:
    """What a feature must pass.

    Args:
        icc: A radiomic feature is kept above this agreement between two outlines.
        p_value: A feature or a clinical variable is kept below this p-value.
        correlation: Of two features that correlate above this, the weaker is dropped.
        folds: The inner folds that choose the LASSO's penalty.
        fused: Select from radiomic and deep features together, or from each kind on its own.
    """

    icc: float = 0.75
    p_value: float = 0.05
    correlation: float = 0.9
    folds: int = 5
    fused: Literal["joint", "separate"] = "joint"

    def __post_init__(self) -> None:
        for name in ("icc", "p_value", "correlation"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"screening.{name} is {getattr(self, name)}. Give 0 to 1.")
        if self.folds < 2:
            raise InputError(f"screening.folds is {self.folds}. Give 2 or more.")


def patients_in_smaller_class(labels: np.ndarray, groups: np.ndarray) -> int:
    return min(len(set(groups[labels == label])) for label in (0, 1))


def inner_folds(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> Folds:
    """Stratified folds that keep each patient together; fewer where patients are few."""
    count = max(2, min(count, patients_in_smaller_class(labels, groups)))
    return list(
        StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(labels, labels, groups)
    )


class _Selector(SelectorMixin, BaseEstimator):
    """Where no feature passes, the best one is kept, so that there is a model to score."""

    def _keep(self, passed: np.ndarray, merit: np.ndarray) -> Self:
        self.n_features_in_, self.passed_ = len(passed), int(passed.sum())
        self.support_ = passed.copy()
        self.support_[np.nan_to_num(merit, nan=-np.inf).argmax()] |= not passed.any()
        return self

    def _get_support_mask(self) -> np.ndarray:
        return self.support_


class Repeatable(_Selector):
    def __init__(self, icc: np.ndarray, least: float) -> None:
        self.icc, self.least = icc, least

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        return self._keep(self.icc > self.least, self.icc)


class Different(_Selector):
    """Welch's t-test where both classes look normal, else Mann-Whitney's U."""

    def __init__(self, level: float) -> None:
        self.level = level

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        classes = features[labels == 0], features[labels == 1]
        with warnings.catch_warnings(action="ignore"):  # constant features and small classes
            normal = np.all([stats.normaltest(c).pvalue > NORMALITY_LEVEL for c in classes], axis=0)
            self.pvalues_ = np.where(
                normal,
                stats.ttest_ind(*classes, equal_var=False).pvalue,
                stats.mannwhitneyu(*classes, method="asymptotic").pvalue,
            )
        return self._keep(self.pvalues_ < self.level, -self.pvalues_)


class Uncorrelated(_Selector):
    """Takes z-scores in order of their correlation with the label, and skips near copies."""

    def __init__(self, most: float) -> None:
        self.most = most

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        merit = np.abs(features.T @ (labels - labels.mean()))
        alike = np.abs(features.T @ features) / len(features) > self.most
        kept = np.zeros(len(merit), bool)
        for column in np.argsort(-merit, kind="stable"):
            kept[column] = not alike[column, kept].any()
        return self._keep(kept, merit)


class Lasso(_Selector):
    """The features with a coefficient at the penalty of least cross-validated squared error."""

    def __init__(self, folds: Folds) -> None:
        self.folds = folds

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        target = labels - labels.mean()
        merit = np.abs(features.T @ target) / len(target)
        self.penalties_ = (merit.max() or 1.0) * np.geomspace(1, WEAKEST_PENALTY, PENALTIES)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            search = LassoCV(alphas=self.penalties_, cv=self.folds).fit(features, target)
            self.path_ = lasso_path(features, target, alphas=self.penalties_)[1]
        self.errors_, self.penalty_, self.coef_ = search.mse_path_, search.alpha_, search.coef_
        return self._keep(np.abs(self.coef_) > np.finfo(np.float32).eps, merit)


def selection(icc: np.ndarray, screening: Screening, folds: Folds) -> Pipeline:
    """`icc` is infinite for features that do not follow an outline."""
    return Pipeline(
        [
            ("imputation", SimpleImputer(keep_empty_features=True)),
            ("ICC", "passthrough" if np.isposinf(icc).all() else Repeatable(icc, screening.icc)),
            ("z-scores", StandardScaler()),
            ("t-test or Mann-Whitney", Different(screening.p_value)),
            ("correlation", Uncorrelated(screening.correlation)),
            ("LASSO", Lasso(folds)),
        ]
    )


def passed(fitted: Pipeline) -> dict[str, int]:
    """How many features passed each selecting stage."""
    return {name: stage.passed_ for name, stage in fitted.steps if isinstance(stage, _Selector)}
