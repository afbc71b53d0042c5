"""One method's metrics, with intervals from resampling patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from benchmark.scoring.froc import FROC_METRICS, Froc
from benchmark.scoring.intervals import (
    TAIL,
    Estimate,
    Statistic,
    observe,
    percentile_interval,
    resample,
)
from benchmark.scoring.metrics import CONFUSION, METRICS, Tallies
from benchmark.scoring.predictions import Predictions
from benchmark.scoring.significance import placements


@dataclass(frozen=True, eq=False)
class Score:
    """Each metric is the mean over seeds. `resampled` holds it in each of the 5,000 resamples."""

    predictions: Predictions
    metrics: dict[str, Estimate]
    confusion: dict[str, float]
    seed_sd: dict[str, float]
    resampled: dict[str, np.ndarray]

    @cached_property
    def folds(self) -> pd.DataFrame:
        return per_fold(self.predictions)

    @cached_property
    def placements(self) -> np.ndarray:
        """AUROC is linear in DeLong's placements, so their mean over seeds tests its mean."""
        labels = self.predictions.labels
        return np.mean([placements(labels, logits) for logits in self.predictions.logits], axis=0)


def statistic(predictions: Predictions, seed: int) -> Statistic:
    logits, decisions = predictions.logits[seed], predictions.decisions[seed]
    tallies = Tallies(predictions.labels, logits, decisions, predictions.patients)
    if not predictions.detections:
        return tallies
    units = pd.Series(predictions.patients).groupby(predictions.cases["patient"]).first()
    froc = Froc(predictions.detections[seed], units)
    return lambda counts: tallies(counts) | froc(counts)


def statistics(predictions: Predictions) -> list[Statistic]:
    return [statistic(predictions, seed) for seed in range(len(predictions.logits))]


def per_seed(seeds: Sequence[Statistic], patients: int) -> pd.DataFrame:
    return pd.DataFrame([observe(seed, patients) for seed in seeds])


def per_fold(predictions: Predictions) -> pd.DataFrame:
    """One row per fold, with each metric and the confusion matrix's counts."""
    folds = predictions.cases["fold"]
    parts = {fold: predictions.subset(folds == fold) for fold in np.unique(folds)}
    means = [
        per_seed(statistics(part), part.patient_count).mean(skipna=False) for part in parts.values()
    ]
    return pd.DataFrame(means, list(parts))


def score(predictions: Predictions) -> Score:
    seeds, patients = statistics(predictions), predictions.patient_count
    observed = per_seed(seeds, patients)
    values = observed.mean(skipna=False).to_dict()
    draws = [resample(seed, patients) for seed in seeds]
    resampled = {name: np.mean([drawn[name] for drawn in draws], axis=0) for name in values}
    names = [name for name in METRICS | FROC_METRICS if name in values]
    return Score(
        predictions,
        {name: estimate(predictions, name, values[name], resampled[name]) for name in names},
        {name: values[name] for name in CONFUSION},
        observed.std(skipna=False).to_dict(),
        resampled,
    )


def estimate(predictions: Predictions, name: str, value: float, resampled: np.ndarray) -> Estimate:
    """A share of 0 or 1 is the same in every resample, so it gets the exact binomial limit."""
    if predictions.patient_count < 2:
        return Estimate(value)
    patients = predictions.patients_behind(name)
    if value not in (0, 1) or name in ("brier", "ece") or (name == "mcc" and value == 0):
        return percentile_interval(value, resampled, patients)
    limit = TAIL ** (1 / patients)
    return Estimate(value, limit, 1.0) if value else Estimate(value, 0.0, 1 - limit)
