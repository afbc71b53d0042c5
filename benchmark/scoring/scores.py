"""One method's metrics, with intervals from resampling patients and from the seeds' spread."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from benchmark.scoring.calibration import CALIBRATION, CalibrationLine
from benchmark.scoring.froc import FROC_METRICS, Froc
from benchmark.scoring.intervals import (
    TAIL,
    Estimate,
    Statistic,
    observe,
    percentile_interval,
    resample,
    tally,
)
from benchmark.scoring.metrics import (
    CONFUSION,
    METRICS,
    OPERATING,
    POOLED,
    Ranking,
    Tallies,
    decision_metrics,
    ranking_metrics,
)
from benchmark.scoring.predictions import Predictions
from benchmark.scoring.seeds import SeedVariance
from benchmark.scoring.significance import influences

# Every metric's title, in the order of results.csv.
TITLES = METRICS | POOLED | OPERATING | CALIBRATION | FROC_METRICS
DECISION_METRICS = tuple(decision_metrics(*np.ones((4, 1))))
LIMITS = {"mcc": (-1.0, 1.0)} | dict.fromkeys(CALIBRATION, (-np.inf, np.inf))


@dataclass(frozen=True, eq=False)
class Score:
    """Each metric is the mean over seeds. `resampled` holds it in each of the 5,000 resamples."""

    predictions: Predictions
    metrics: dict[str, Estimate]
    confusion: dict[str, float]
    seed_sd: dict[str, float]
    resampled: dict[str, np.ndarray]
    seed_variance: dict[str, SeedVariance]

    @cached_property
    def folds(self) -> pd.DataFrame:
        return per_fold(self.predictions)

    @cached_property
    def influences(self) -> np.ndarray:
        """AUROC is linear in these, so their mean over seeds tests its mean."""
        cases = self.predictions
        return np.mean([influences(cases.labels, x, cases.strata) for x in cases.logits], axis=0)


def statistic(predictions: Predictions, seed: int) -> Statistic:
    labels, patients, strata = predictions.labels, predictions.patients, predictions.strata
    logits, count = predictions.logits[seed], predictions.patient_count
    columns = labels, logits, predictions.decisions[seed], patients, strata
    parts: list[Statistic] = [Tallies(*columns, count)]
    if predictions.estimator == "fold_mean":
        members = (strata == stratum for stratum in np.unique(strata))
        folds = [Tallies(*(column[m] for column in columns), count=count) for m in members]  # type: ignore[misc]
        parts.append(partial(_mean_over_folds, folds))
    if strata.any():
        parts.append(partial(_pooled, Ranking(labels, logits, patients, count)))
    if predictions.detections:
        units = pd.Series(patients).groupby(predictions.cases["patient"]).first()
        parts.append(Froc(predictions.detections[seed], units))
    for target, called in predictions.operating.items():
        confusion = tally(2 * labels + called[seed], patients, (4, count))
        parts.append(partial(_operating_point, target, confusion))
    parts.append(CalibrationLine(labels, logits, patients, count))
    undefined = [] if predictions.is_probability else ["brier", "ece", *CALIBRATION]
    undefined += [] if predictions.has_threshold else [*DECISION_METRICS, *CONFUSION]
    parts.append(lambda counts: dict.fromkeys(undefined, np.full(counts.shape[1], np.nan)))
    return lambda counts: {name: value for part in parts for name, value in part(counts).items()}


@np.errstate(divide="ignore", invalid="ignore")
def _operating_point(
    target: int, confusion: csr_array, counts: np.ndarray
) -> dict[str, np.ndarray]:
    metrics = decision_metrics(*confusion @ counts)
    return {f"{name}_at_{target}": metrics[name] for name in ("specificity", "sensitivity")}


def _mean_over_folds(folds: Sequence[Tallies], counts: np.ndarray) -> dict[str, np.ndarray]:
    each = [fold(counts) for fold in folds]
    return {name: np.mean([values[name] for values in each], axis=0) for name in METRICS}


@np.errstate(divide="ignore", invalid="ignore")
def _pooled(ranking: Ranking, counts: np.ndarray) -> dict[str, np.ndarray]:
    return {"auroc_pooled": ranking_metrics([ranking], counts)["auroc"]}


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
    by_seed = {name: np.array([drawn[name] for drawn in draws]) for name in values}
    resampled = {name: drawn.mean(axis=0) for name, drawn in by_seed.items()}
    spread = {name: SeedVariance.of(observed[name].to_numpy(), by_seed[name]) for name in values}
    metrics = {
        name: spread[name].widen(
            estimate(predictions, name, values[name], resampled[name]), *LIMITS.get(name, (0, 1))
        )
        for name in TITLES
        if name in values
    }
    return Score(
        predictions,
        metrics,
        {name: values[name] for name in CONFUSION},
        observed.std(skipna=False).to_dict(),
        resampled,
        spread,
    )


def estimate(predictions: Predictions, name: str, value: float, resampled: np.ndarray) -> Estimate:
    """A share of 0 or 1 is the same in every resample, so it gets the exact binomial limit."""
    if predictions.patient_count < 2:
        return Estimate(value)
    if (
        value not in (0, 1)
        or name in ("brier", "ece", *CALIBRATION)
        or (name == "mcc" and value == 0)
    ):
        return percentile_interval(value, resampled, predictions.patients_to_expand_for(name))
    limit = TAIL ** (1 / predictions.patients_behind(name))
    return Estimate(value, limit, 1.0) if value else Estimate(value, 0.0, 1 - limit)
