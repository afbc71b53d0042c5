"""One method's scored cases: its folds pooled, its seeds side by side, its decisions made."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import logit

from benchmark.scoring.curves import cut_for_sensitivity, youden
from benchmark.scoring.intervals import MANY
from benchmark.scoring.levels import Level, to_level
from benchmark.scoring.metrics import TARGETS
from datamodules.utils.errors import InputError

YOUDEN = "youden"
YOUDEN_RULE = "Youden's, from the validation part"
NO_VALIDATION = "0.5 (no validation data)"

# How several folds make one value. Within folds, AUROC and average precision compare only cases
# that one model scored, and the other metrics count all cases together.
Estimator = Literal["within_folds", "pooled", "fold_mean"]


@dataclass(frozen=True)
class Rules:
    """How saved logits are scored. `threshold` is a probability, or Youden's of each fold."""

    threshold: str | float = YOUDEN
    level: Level = "case"
    estimator: Estimator | None = None

    def __post_init__(self) -> None:
        if self.threshold != YOUDEN and not (
            isinstance(self.threshold, float) and 0 < self.threshold < 1
        ):
            raise InputError(
                f"The threshold is {self.threshold}. Give a probability between 0 and 1."
            )
        if self.level not in get_args(Level):
            raise InputError(f"The level is {self.level!r}. Use {', '.join(get_args(Level))}.")


@dataclass(frozen=True, eq=False)
class Predictions:
    """`cases` has split.csv's columns, `fold`, and `seen`: its patient is in another part too.

    Cases are sorted by id. `logits` and `decisions` have one row per seed and one column per case.
    """

    name: str
    cases: pd.DataFrame
    logits: np.ndarray
    decisions: np.ndarray
    rule: str
    # For each seed, what FROC counts; empty unless every candidate of the scans was scored.
    detections: tuple[pd.DataFrame, ...] = ()
    estimator: Estimator = "within_folds"
    # Decisions at the thresholds for each target sensitivity, where there is a validation part.
    operating: dict[int, np.ndarray] = field(default_factory=dict)
    # A clinical score is no probability, and may have no threshold.
    is_probability: bool = True
    has_threshold: bool = True

    def stacked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Labels, logits, strata and patients of all seeds in a row, each seed's strata its own."""
        seeds = len(self.logits)
        strata = self.strata + (self.strata.max() + 1) * np.arange(seeds)[:, None]
        labels, patients = np.tile(self.labels, seeds), np.tile(self.patients, seeds)
        return labels, self.logits.ravel(), strata.ravel(), patients

    @cached_property
    def strata(self) -> np.ndarray:
        """Cases are ranked only against those with the same number here."""
        folds = pd.factorize(self.cases["fold"])[0]
        return np.zeros_like(folds) if self.estimator == "pooled" else folds

    @cached_property
    def labels(self) -> np.ndarray:
        return self.cases["label"].to_numpy(int)

    @cached_property
    def patients(self) -> np.ndarray:
        """Each case's independent unit, numbered from 0 whatever it is called."""
        return pd.factorize(self.cases["group"])[0]

    @property
    def patient_count(self) -> int:
        return int(self.patients.max()) + 1

    def patients_behind(self, metric: str) -> int:
        """The patients in a metric's denominator; for a metric of both classes, the fewer."""
        if metric in ("accuracy", "brier", "ece"):
            return self.patient_count
        positive, called = self.labels == 1, self.decisions[0]
        denominators = {
            "sensitivity": [positive],
            "specificity": [~positive],
            "precision": [called],
            "npv": [~called],
        }.get(metric.partition("_at_")[0], [positive, ~positive])
        counts = (np.count_nonzero(np.bincount(self.patients[cases])) for cases in denominators)
        return int(min(filter(None, counts), default=0))

    def patients_to_expand_for(self, metric: str) -> float:
        """Resamples of few patients spread too little, except for ranks within small folds."""
        is_within = self.strata.any() and metric in ("auroc", "average_precision")
        return MANY if is_within else self.patients_behind(metric)

    def subset(self, chosen: np.ndarray | pd.Series) -> "Predictions":
        """The cases where `chosen` is true (at least one), at the thresholds already set."""
        keep = np.asarray(chosen, bool)
        return replace(
            self,
            cases=self.cases[keep].reset_index(drop=True),
            logits=self.logits[:, keep],
            decisions=self.decisions[:, keep],
            detections=(),
            operating={target: called[:, keep] for target, called in self.operating.items()},
        )


def validation_cut(fold: pd.DataFrame) -> float | None:
    """Youden's logit on the validation part, if it has one."""
    validation = fold[fold["part"] == "val"]
    return youden(validation["label"].to_numpy(int), validation["logit"].to_numpy())


def decide(fold: pd.DataFrame, threshold: str | float, part: str) -> pd.DataFrame:
    """The labelled cases of one part, with decisions at a threshold that no test case informs."""
    known = fold[fold["label"].notna() & fold["logit"].notna()]
    if threshold == YOUDEN and "cut" in fold:  # fixed elsewhere, and named by its `rule`
        cut, rule = fold["cut"].iloc[0], fold["rule"].iloc[0]
    elif threshold == YOUDEN:
        cut, rule = validation_cut(known), YOUDEN_RULE
        if cut is None:
            cut, rule = 0.0, NO_VALIDATION
    else:
        cut, rule = logit(float(threshold)), f"{float(threshold):g}"
    cases = known[known["part"] == part]
    elsewhere = fold.loc[~fold["part"].isin([part, "unused"]), "group"]
    validation = known[known["part"] == "val"]
    for target in TARGETS:
        labels, logits = validation["label"].to_numpy(int), validation["logit"].to_numpy()
        if (fixed := cut_for_sensitivity(labels, logits, target)) is not None:
            cases = cases.assign(**{f"at_{target}": cases["logit"] >= fixed})
    decisions = cases["logit"] >= cut
    if "decision" in cases and threshold == YOUDEN:
        decisions, rule = cases["decision"] == 1, "the file's own decisions"
    return cases.assign(decision=decisions, rule=rule, seen=cases["group"].isin(elsewhere.unique()))


def assemble(
    name: str, seeds: Sequence[Sequence[pd.DataFrame]], rules: Rules, part: str = "test"
) -> Predictions:
    """From each seed's folds, each with all its parts."""
    decided = [[decide(to_level(f, rules.level), rules.threshold, part) for f in s] for s in seeds]
    predictions = pool(name, decided)
    return replace(predictions, estimator=rules.estimator or predictions.estimator)


def pool(name: str, seeds: Sequence[Sequence[pd.DataFrame]]) -> Predictions:
    """Join what `decide` gave for each fold of each seed."""
    pooled = [pd.concat(folds).sort_values(["id", "fold"], ignore_index=True) for folds in seeds]
    if pooled[0].empty:
        raise InputError(f"{name} has no labelled cases to score. Give its test cases labels.")
    if not all(cases["id"].equals(pooled[0]["id"]) for cases in pooled):
        raise InputError(f"The seeds of {name} were tested on different cases. Report them apart.")
    # Leaving one case out at a time gives no fold two cases to compare.
    can_stratify = pooled[0].groupby("fold")["label"].nunique().max() > 1
    targets = [t for t in TARGETS if all(f"at_{t}" in fold for folds in seeds for fold in folds)]
    return Predictions(
        name,
        pooled[0].drop(columns=["logit", "decision", "rule"]),
        np.stack([cases["logit"].to_numpy(float) for cases in pooled]),
        np.stack([cases["decision"].to_numpy(bool) for cases in pooled]),
        " or ".join(sorted({rule for cases in pooled for rule in cases["rule"].unique()})),
        estimator="within_folds" if can_stratify else "pooled",
        operating={t: np.stack([c[f"at_{t}"].to_numpy(bool) for c in pooled]) for t in targets},
    )
