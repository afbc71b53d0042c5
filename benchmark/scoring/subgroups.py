"""The subsets of cases that are scored on their own."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmark.scoring.predictions import Predictions
from datamodules.splits import SUBGROUP

# RNNet-MST's small nodules: either side under 70 px on NODE21's 1024 px images.
SMALL_SIDE = 70
# A rarer value gives no usable metric, and could identify someone.
MIN_PATIENTS = 5
MAX_NUMBERS = 6


def small_lesions(predictions: Predictions) -> Predictions | None:
    """The small positives, where the task is to find a lesion.

    Where negatives have lesions too, size is a sign of malignancy, and not what hides a lesion.
    """
    if "lesion_side" not in predictions.cases:
        return None
    sides = predictions.cases["lesion_side"].to_numpy(float)
    if (sides[predictions.labels == 0] > 0).any() or not (sides < SMALL_SIDE).any():
        return None
    return predictions.subset(sides < SMALL_SIDE)


def levels(values: pd.Series) -> pd.Series:
    """Categories stay as they are; a measurement such as age is cut at its median."""
    numbers = pd.to_numeric(values, errors="coerce")
    if numbers.count() == values.count() and numbers.nunique() > MAX_NUMBERS:
        median = numbers.median()
        halves = np.where(numbers <= median, f"{median:g} or less", f"over {median:g}")
        values = values.where(values.isna(), halves)
    return values.fillna("(not given)")


def subgroups(predictions: Predictions) -> Iterator[tuple[str, str, Predictions]]:
    """Each subgroup column's name, each of its values, and the cases that have it."""
    for column in predictions.cases:
        if column.startswith(SUBGROUP):
            values = levels(predictions.cases[column])
            patients = predictions.cases["group"].groupby(values).transform("nunique")
            values = values.where(patients >= MIN_PATIENTS, "(rare values)")
            for value in sorted(values.unique()):
                yield column.removeprefix(SUBGROUP), value, predictions.subset(values == value)
