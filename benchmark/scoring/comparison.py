"""Paired differences and tests between methods that met the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from benchmark.scoring import significance
from benchmark.scoring.intervals import Estimate, percentile_interval
from benchmark.scoring.predictions import Predictions
from benchmark.scoring.scores import Score, score
from benchmark.scoring.seeds import SeedVariance
from benchmark.scoring.significance import Significance
from datamodules.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Comparison:
    """The first method minus the second. Build it with `compare`."""

    first: Score
    second: Score

    @cached_property
    def differences(self) -> dict[str, Estimate]:
        behind = self.first.predictions.patients_to_expand_for
        shared = (name for name in self.first.metrics if name in self.second.metrics)
        return {
            name: self._seeds(name).widen(percentile_interval(*self.shift(name), behind(name)))
            for name in shared
        }

    def shift(self, metric: str) -> tuple[float, np.ndarray]:
        """The observed difference, and the difference in each resample."""
        resampled = self.first.resampled[metric] - self.second.resampled[metric]
        return (
            self.first.metrics[metric].value - self.second.metrics[metric].value,
            resampled if self.first.predictions.patient_count > 1 else resampled * np.nan,
        )

    def _seeds(self, metric: str) -> SeedVariance:
        return self.first.seed_variance[metric] + self.second.seed_variance[metric]

    def _test(
        self, metric: str, difference: float, variance: float, df: float = np.inf
    ) -> Significance:
        return significance.t_test(difference, *self._seeds(metric).total(variance, df))

    def bootstrap(self, metric: str) -> Significance:
        """The difference over its standard error in the resamples: valid with clustered cases."""
        if not (metric in self.first.metrics and metric in self.second.metrics):
            return Significance()
        difference, resampled = self.shift(metric)
        defined = resampled[~np.isnan(resampled)]
        return self._test(metric, difference, defined.var()) if len(defined) else Significance()

    @cached_property
    def delong(self) -> Significance:
        cases = self.first.predictions
        if np.bincount(cases.labels, minlength=2).min() < 2:
            return Significance()
        variance = np.square(self.first.influences - self.second.influences).sum()
        return replace(
            self._test("auroc", self.shift("auroc")[0], variance), note=dependence(cases)
        )

    @cached_property
    def mcnemar(self) -> Significance:
        """Exact for one seed each. With more, its normal form takes each case's mean over seeds."""
        first, second = (
            right_answers(self.first.predictions),
            right_answers(self.second.predictions),
        )
        if not (self.first.predictions.has_threshold and self.second.predictions.has_threshold):
            return Significance()
        if len(first) == len(second) == 1:
            test = significance.mcnemar(first[0], second[0])
        else:
            shifts = first.mean(axis=0) - second.mean(axis=0)
            test = self._test("accuracy", shifts.mean(), np.square(shifts).mean() / len(shifts))
        return replace(test, note=dependence(self.first.predictions))

    def over_folds(self, metric: str) -> Significance:
        """The paired t-test; undefined unless both have the same folds, and several."""
        folds = [side.predictions.cases["fold"].to_numpy() for side in (self.first, self.second)]
        if not np.array_equal(*folds) or folds[0].min() == folds[0].max():
            return Significance()
        shifts = (self.first.folds[metric] - self.second.folds[metric]).to_numpy()
        test = self._test(metric, shifts.mean(), shifts.var(ddof=1) / len(shifts), len(shifts) - 1)
        return replace(test, note="folds are taken as independent, but share training cases")


def dependence(predictions: Predictions) -> str:
    if predictions.patient_count == len(predictions.labels):
        return ""
    return "cases are taken as independent, but some share a patient"


def right_answers(method: Predictions) -> np.ndarray:
    """Seeds x cases."""
    return method.decisions == method.labels


def mismatch(first: Predictions, second: Predictions) -> str:
    """Why two methods cannot be paired, in words that name no case; empty if they can."""
    ids, others = first.cases["id"], second.cases["id"]
    if not ids.equals(others):
        shared = ids.isin(others).sum()
        return f"different cases ({len(ids):,} and {len(others):,}, {shared:,} in common)"
    if differing := np.sum(first.labels != second.labels):
        return f"different labels for {differing:,} of {len(ids):,} cases"
    return ""


def require_same_cases(first: Predictions, second: Predictions) -> None:
    if cause := mismatch(first, second):
        raise InputError(
            f"No paired test of {first.name} and {second.name}: they have {cause}. "
            "Run both on the same split of the same data."
        )


def share_patients(methods: Sequence[Predictions]) -> list[Predictions]:
    """Give methods that met the same cases the coarsest of their groupings into patients.

    A file without patients, or without the duplicates that a run found, borrows them.
    """
    coarsest = min(methods, key=lambda method: method.patient_count)
    return [
        method
        if np.array_equal(method.patients, coarsest.patients)
        else replace(method, cases=method.cases.assign(group=coarsest.cases["group"]))
        for method in methods
    ]


def compare(first: Score, second: Score) -> Comparison:
    require_same_cases(first.predictions, second.predictions)
    shared = share_patients([first.predictions, second.predictions])
    return Comparison(
        *(
            side if side.predictions is regrouped else score(regrouped)
            for side, regrouped in zip((first, second), shared, strict=True)
        )
    )


def unpaired_difference(first: Score, second: Score, metric: str) -> Estimate:
    """Of two scores on different patients."""
    value = first.metrics[metric].value - second.metrics[metric].value
    # Shifted, since equal numbers of patients get equal draws.
    resampled = first.resampled[metric] - np.roll(second.resampled[metric], 1)
    patients = min(side.predictions.patients_to_expand_for(metric) for side in (first, second))
    seeds = first.seed_variance[metric] + second.seed_variance[metric]
    return seeds.widen(percentile_interval(value, resampled, patients))


def compare_all(scores: Sequence[Score]) -> Significance:
    """Cochran's Q over two or more methods' decisions."""
    methods = [result.predictions for result in scores if result.predictions.has_threshold]
    if len(methods) < 2:
        return Significance()
    for method in methods[1:]:
        require_same_cases(methods[0], method)
    right = np.concatenate(list(map(right_answers, methods)))
    if len(right) > len(methods):
        return Significance(note="it is defined for one model per case")
    return replace(significance.cochran_q(right), note=max(map(dependence, methods)))
