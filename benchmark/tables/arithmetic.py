"""Whether a row's printed numbers can hold together. No data is needed.

A number passes if rounding, truncation or a slip of one unit in its last digit explains it.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmark.scoring.metrics import decision_metrics
from benchmark.tables.measures import CONFUSION, Column
from benchmark.tables.printed import Printed
from benchmark.tables.schema import PaperTable, TableRow, Tested

DECISIONS = {"accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "npv"}
DECISIONS |= {"f1", "mcc", *CONFUSION}
# Two independent scores fit some matrix, so only a matrix that fits more singles out the rest.
TELLING = 3

Scores = dict[str, Printed]


def check(table: PaperTable, row: TableRow) -> list[str] | None:
    """What does not add up; empty if all does, and None if there is nothing to check."""
    tested = table.declared.tested
    exact = {
        column.measure: printed
        for column, printed in row.printed.items()
        if printed and not printed.bound and column.scope == (tested.subset if tested else "")
    }
    if {"psnr", "mse"} <= exact.keys():
        return list(_check_psnr(exact["psnr"], exact["mse"]))
    scores = {name: printed for name, printed in exact.items() if name in DECISIONS}
    if not (tested and scores):
        return None
    return list(_check_scores(scores, tested, table.declared.truncated))


def describe(tested: Tested) -> str:
    if tested.cases:
        return f"{tested.cases:,} cases"
    positives = f"{tested.positives:,} positives"
    return f"{positives} and {tested.negatives:,} negatives" if tested.negatives else positives


def _allowed(printed: Printed) -> tuple[float, float]:
    return printed.span(truncated=True, slip=1)


def _meets(values: list[float], low: float, high: float) -> bool:
    return min(values) <= high and max(values) >= low


def _check_psnr(psnr: Printed, mse: Printed) -> Iterator[str]:
    """A mean of images' PSNRs may lie above the PSNR of their mean MSE, but never below it."""

    def decibels(error: float) -> float:
        return 10 * math.log10(255**2 / error) if error > 0 else math.inf

    if _allowed(psnr)[1] < decibels(_allowed(mse)[1]):
        implied = psnr.like(decibels(float(mse.value)))
        yield f"An MSE of {mse.text} means a PSNR of at least {implied} dB, not {psnr.text}."


def _matrices(tested: Tested) -> Iterator[dict[str, np.ndarray]]:
    """Every confusion matrix of the test set with its metrics, one class balance at a time."""
    balances = [(count, tested.cases - count) for count in range(tested.cases + 1)]
    for positives, negatives in (
        balances if tested.cases else [(tested.positives, tested.negatives)]
    ):
        tp, fp = np.indices((positives + 1, negatives + 1), float).reshape(2, -1)
        counts = {"tn": negatives - fp, "fp": fp, "fn": positives - tp, "tp": tp}
        with np.errstate(divide="ignore", invalid="ignore"):
            metrics = decision_metrics(**counts)
        yield counts | metrics


def _fits(name: str, printed: Printed, values: np.ndarray) -> np.ndarray:
    low, high = printed.span(truncated=False) if name in CONFUSION else _allowed(printed)
    return (low <= values) & (values <= high)


def _nearest(scores: Scores, tested: Tested, truncated: bool) -> dict[str, np.ndarray]:
    """The matrix that fits the most scores, and those most closely."""
    best, least = {}, math.inf
    for matrices in _matrices(tested):
        cost = np.zeros(len(matrices["tp"]))
        for name, printed in scores.items():
            steps = np.abs(matrices[name] - np.mean(printed.span(truncated))) / printed.step
            cost += np.where(_fits(name, printed, matrices[name]), steps, 1000)
        if cost.min() < least:
            least = cost.min()
            best = {name: values[cost.argmin()] for name, values in matrices.items()}
    return best


def _check_scores(scores: Scores, tested: Tested, truncated: bool) -> Iterator[str]:
    matrix = _nearest(scores, tested, truncated)
    missed = [name for name, printed in scores.items() if not _fits(name, printed, matrix[name])]
    if not missed:
        return
    fitted = scores.keys() - missed
    if len(fitted) - ({"precision", "sensitivity", "f1"} <= fitted) >= TELLING:
        counts = ", ".join(f"{title} {matrix[name]:.0f}" for name, title in CONFUSION.items())
        instead = (
            f"{Column(name).words} {scores[name].like(float(matrix[name]))}, "
            f"not {scores[name].text}"
            for name in missed
        )
        yield f"The nearest matrix ({counts}) gives {', and '.join(instead)}."
    else:
        yield "No matrix gives these scores."
        yield from _check_f1(scores)
        yield from _check_prevalence(scores, tested)


def _check_f1(scores: Scores) -> Iterator[str]:
    def harmonic_mean(precision: float, recall: float) -> float:
        return 2 * precision * recall / (precision + recall or 1)

    if {"precision", "sensitivity", "f1"} <= scores.keys():
        precision, recall, f1 = scores["precision"], scores["sensitivity"], scores["f1"]
        extremes = [harmonic_mean(*pair) for pair in product(_allowed(precision), _allowed(recall))]
        if not _meets(extremes, *_allowed(f1)):
            implied = f1.like(harmonic_mean(float(precision.value), float(recall.value)))
            yield (
                f"On any test set, precision {precision.text} and sensitivity {recall.text} give "
                f"F1 {implied}, not {f1.text}."
            )


def _check_prevalence(scores: Scores, tested: Tested) -> Iterator[str]:
    def prevalence(accuracy: float, precision: float, recall: float) -> float:
        errors_per_positive = 1 - recall + recall * (1 / precision - 1) if precision > 0 else 0
        return (1 - accuracy) / errors_per_positive if errors_per_positive > 0 else math.inf

    if tested.positives and {"accuracy", "precision", "sensitivity"} <= scores.keys():
        three = [scores[name] for name in ("accuracy", "precision", "sensitivity")]
        stated = tested.positives / (tested.positives + tested.negatives)
        extremes = [prevalence(*corner) for corner in product(*map(_allowed, three))]
        if not _meets(extremes, stated, stated):
            implied = prevalence(*(float(printed.value) for printed in three))
            yield (
                f"Accuracy, precision and sensitivity imply a prevalence of {implied:.2f}, "
                f"not {stated:.2f}."
            )
