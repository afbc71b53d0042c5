"""From the training part's features to a calibrated SVM on the selected ones.

The network has learned the training labels, so its features look far better there than they are.
A model that has them therefore takes C and its calibration from the validation part, since no
inner fold is new to the network.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline

from models.cdlr import clinical
from models.cdlr.selection import Screening, inner_folds, selection
from models.cdlr.svm import Svm


@dataclass(frozen=True)
class Training:
    """The columns of `features`: one for each of `icc`, the deep `components`, then the `terms`."""

    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    icc: np.ndarray
    components: int
    terms: Sequence[clinical.Term]

    def rows(self, rows: np.ndarray) -> Self:
        features, labels, groups = self.features[rows], self.labels[rows], self.groups[rows]
        return replace(self, features=features, labels=labels, groups=groups)


class Validation(NamedTuple):
    features: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Selected:
    """`pipelines` is by kind of feature, in the order of `columns`."""

    columns: list[int]
    pipelines: dict[str, Pipeline]
    screened: clinical.Screened | None


@dataclass(frozen=True)
class Result:
    selected: Selected
    svm: Svm
    cost: float
    held_out_auroc: float


def select(training: Training, screening: Screening, seed: int) -> Selected:
    features, labels = training.features, training.labels
    folds = inner_folds(labels, training.groups, screening.folds, seed)
    radiomic, deep, coded = np.split(
        np.arange(features.shape[1]), np.cumsum([len(training.icc), training.components])
    )
    columns, pipelines, screened = [], {}, None
    icc = np.r_[training.icc, np.full(len(deep), np.inf)]
    blocks = {kind: b for kind, b in (("radiomic", radiomic), ("deep", deep)) if len(b)}
    if len(blocks) > 1 and screening.fused == "joint":
        blocks = {"radiomic and deep": np.r_[radiomic, deep]}
    for kind, block in blocks.items():
        pipelines[kind] = selection(icc[block], screening, folds).fit(features[:, block], labels)
        columns += pipelines[kind].get_feature_names_out(block).tolist()
    if training.terms:
        screened = clinical.screen(features[:, coded], training.terms, labels, screening.p_value)
        columns += coded[screened.kept].tolist()
    # In an inner fold, a clinical model's only column may be constant.
    return Selected(columns or [0], pipelines, screened)


def fit(
    training: Training,
    validation: Validation | None,
    screening: Screening,
    costs: Sequence[float],
    seed: int,
) -> Result:
    """C and the calibration come from `validation` if it is given, else from inner folds."""
    selected, costs = select(training, screening, seed), sorted(costs)
    machines = [Svm.fit(training.features[:, selected.columns], training.labels, c) for c in costs]
    if validation:
        margins = np.array([svm(validation.features[:, selected.columns]) for svm in machines])
    else:
        margins = _out_of_fold(training, screening, costs, seed)
    labels = (validation or training).labels
    aurocs = [float(roc_auc_score(labels, row)) for row in margins]
    # The smallest C within a standard error of the best: a large one leans on flattered features.
    error = np.sqrt(max(aurocs) * (1 - max(aurocs)) / np.bincount(labels).min())
    best = next(index for index, auroc in enumerate(aurocs) if auroc >= max(aurocs) - error)
    svm = machines[best].calibrated(margins[best], labels)
    return Result(selected, svm, costs[best], aurocs[best])


def _out_of_fold(
    training: Training, screening: Screening, costs: Sequence[float], seed: int
) -> np.ndarray:
    """Margins for each C. Each fold selects again, or they would flatter the selection."""
    labels = training.labels
    margins = np.zeros((len(costs), len(labels)))
    for inside, held_out in inner_folds(labels, training.groups, screening.folds, seed):
        features = training.features[:, select(training.rows(inside), screening, seed).columns]
        for row, cost in zip(margins, costs, strict=True):
            row[held_out] = Svm.fit(features[inside], labels[inside], cost)(features[held_out])
    return margins
