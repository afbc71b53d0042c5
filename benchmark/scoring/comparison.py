"""Paired differences and tests between methods that met the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from benchmark.scoring import significance
from benchmark.scoring.intervals import Estimate, percentile_interval
from benchmark.scoring.predictions import Predictions
from benchmark.scoring.scores import Score, score
from benchmark.scoring.significance import Significance
from datamodules.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Comparison:
    """The first method minus the second. Build it with `compare`."""

    first: Score
    second: Score

    @cached_property
    def differences(self) -> dict[str, Estimate]:
        behind = self.first.predictions.patients_behind
        shared = (name for name in self.first.metrics if name in self.second.metrics)
        return {name: percentile_interval(*self.shift(name), behind(name)) for name in shared}

    def shift(self, metric: str) -> tuple[float, np.ndarray]:
        """The observed difference, and the difference in each resample."""
        resampled = self.first.resampled[metric] - self.second.resampled[metric]
        return (
            self.first.metrics[metric].value - self.second.metrics[metric].value,
            resampled if self.first.predictions.patient_count > 1 else resampled * np.nan,
        )

    def bootstrap(self, metric: str) -> Significance:
        """The difference over its standard error in the resamples: valid with clustered cases."""
        difference, resampled = self.shift(metric)
        defined = resampled[~np.isnan(resampled)]
        return significance.z_test(difference, defined.std()) if len(defined) else Significance()

    @cached_property
    def delong(self) -> Significance:
        cases = self.first.predictions
        test = significance.delong(cases.labels, self.first.placements, self.second.placements)
        return replace(test, note=dependence(cases))

    @cached_property
    def mcnemar(self) -> Significance:
        pair = [self.first.predictions, self.second.predictions]
        return replace(significance.mcnemar(*right_answers(pair)), note=decision_note(pair))

    def over_folds(self, metric: str) -> Significance:
        """The paired t-test; undefined unless both have the same folds, and several."""
        folds = [side.predictions.cases["fold"].to_numpy() for side in (self.first, self.second)]
        if not np.array_equal(*folds) or folds[0].min() == folds[0].max():
            return Significance()
        test = significance.paired_t((self.first.folds[metric] - self.second.folds[metric]).values)
        return replace(test, note="folds are taken as independent, but share training cases")


def dependence(predictions: Predictions) -> str:
    if predictions.patient_count == len(predictions.labels):
        return ""
    return "cases are taken as independent, but some share a patient"


def right_answers(methods: Sequence[Predictions]) -> np.ndarray:
    return np.stack([method.decisions[0] == method.labels for method in methods])


def decision_note(methods: Sequence[Predictions]) -> str:
    seeds = "first seed only" if any(len(method.logits) > 1 for method in methods) else ""
    return "; ".join(filter(None, [max(map(dependence, methods)), seeds]))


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


def compare_all(scores: Sequence[Score]) -> Significance:
    """Cochran's Q over two or more methods' decisions."""
    methods = [result.predictions for result in scores]
    for method in methods[1:]:
        require_same_cases(methods[0], method)
    return replace(significance.cochran_q(right_answers(methods)), note=decision_note(methods))
