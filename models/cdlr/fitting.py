"""From the training part's features to a calibrated SVM on the selected ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline

from models.cdlr import clinical
from models.cdlr.selection import Screening, inner_folds, selection
from models.cdlr.svm import Svm


@dataclass(frozen=True)
class Training:
    """`features` has a column for each of `icc`, from the images, then one for each of `terms`."""

    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    icc: np.ndarray
    terms: Sequence[clinical.Term]

    @property
    def radiomic_count(self) -> int:
        return int((~np.isposinf(self.icc)).sum())

    def rows(self, rows: np.ndarray) -> Self:
        features, labels, groups = self.features[rows], self.labels[rows], self.groups[rows]
        return replace(self, features=features, labels=labels, groups=groups)


@dataclass(frozen=True)
class Selected:
    columns: list[int]
    pipeline: Pipeline | None
    screened: clinical.Screened | None


@dataclass(frozen=True)
class Result:
    selected: Selected
    svm: Svm
    cost: float
    inner_auroc: float


def select(training: Training, screening: Screening, seed: int) -> Selected:
    imaging, labels = len(training.icc), training.labels
    columns, pipeline, screened = [], None, None
    if imaging:
        folds = inner_folds(labels, training.groups, screening.folds, seed)
        pipeline = selection(training.icc, screening, folds)
        pipeline.fit(training.features[:, :imaging], labels)
        columns += pipeline.get_feature_names_out(np.arange(imaging)).tolist()
    if training.terms:
        design = training.features[:, imaging:]
        screened = clinical.screen(design, training.terms, labels, screening.p_value)
        columns += [imaging + index for index in screened.kept]
    return Selected(columns or [0], pipeline, screened)


def fit(training: Training, screening: Screening, costs: Sequence[float], seed: int) -> Result:
    """Selection is repeated in each inner fold, or the held-out margins would flatter it."""
    labels = training.labels
    margins = np.zeros((len(costs), len(labels)))
    for inside, held_out in inner_folds(labels, training.groups, screening.folds, seed):
        features = training.features[:, select(training.rows(inside), screening, seed).columns]
        for row, cost in zip(margins, costs, strict=True):
            row[held_out] = Svm.fit(features[inside], labels[inside], cost)(features[held_out])
    aurocs = [float(roc_auc_score(labels, row)) for row in margins]
    best = int(np.argmax(aurocs))
    selected = select(training, screening, seed)
    svm = Svm.fit(training.features[:, selected.columns], labels, costs[best])
    return Result(selected, svm.calibrated(margins[best], labels), costs[best], aurocs[best])
