"""The subsets of cases that are scored on their own."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from benchmark.scoring.predictions import Predictions
from datamodules.readers.values import is_missing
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


def levels(values: pd.Series, cuts: Sequence[float] = ()) -> pd.Series:
    """Categories stay as they are. A measurement is cut at these points, or else at its median."""
    numbers = as_measurement(values, is_cut=bool(cuts))
    if numbers is not None:
        cuts = sorted(cuts) or [numbers.median()]
        between = [f"over {low:g} to {high:g}" for low, high in pairwise(cuts)]
        names = np.array([f"{cuts[0]:g} or less", *between, f"over {cuts[-1]:g}"])
        values = pd.Series(names[np.searchsorted(cuts, numbers)], values.index).mask(numbers.isna())
    return values.fillna("(not given)")


def as_measurement(values: pd.Series, is_cut: bool = False) -> pd.Series | None:
    """The values as numbers, unless they are categories."""
    given = values.mask([is_missing(str(cell)) for cell in values])
    if is_cut:  # reading the table has shown that any comma is a decimal one
        given = given.map(lambda cell: str(cell).replace(",", "."), na_action="ignore")
    numbers = pd.to_numeric(given, errors="coerce")
    is_numeric = numbers.count() == given.count()
    return numbers if is_numeric and (is_cut or numbers.nunique() > MAX_NUMBERS) else None


def without_rare(values: pd.Series, groups: pd.Series) -> pd.Series:
    patients = groups.groupby(values).transform("nunique")
    return values.where(patients >= MIN_PATIENTS, "(rare values)")


def subgroups(
    predictions: Predictions, cuts: Mapping[str, Sequence[float]] | None = None
) -> Iterator[tuple[str, str, Predictions]]:
    """Each subgroup column's name, each of its values, and the cases that have it."""
    cases = predictions.cases
    for column in cases:
        if column.startswith(SUBGROUP):
            name = column.removeprefix(SUBGROUP)
            values = without_rare(levels(cases[column], (cuts or {}).get(name, ())), cases["group"])
            for value in sorted(values.unique()):
                yield name, value, predictions.subset(values == value)
