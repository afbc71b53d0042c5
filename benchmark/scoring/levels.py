"""Scores of several slices or views, pooled per lesion or per patient."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from datamodules.manifest import PATIENTS_UNKNOWN
from datamodules.utils.errors import InputError

Level = Literal["case", "lesion", "patient"]
RULES = {
    "lesion": "A lesion's score is the mean logit of its images.",
    "patient": "A patient's score is that of their highest-scoring lesion, and a patient is "
    "positive if any lesion is. A lesion's score is the mean logit of its images; an image that "
    "names no lesion counts as one.",
}


def names_lesions(cases: pd.DataFrame) -> bool:
    return "lesion" in cases and bool(cases["lesion"][cases["part"] == "test"].count())


def require_level(level: Level, has_lesions: bool, marks: Sequence[str]) -> None:
    if level == "lesion" and not has_lesions:
        raise InputError("--level lesion needs a `lesion` column in each table of cases.")
    if level == "patient" and PATIENTS_UNKNOWN in marks:
        raise InputError("--level patient needs a `patient` column in each table of cases.")


def to_level(fold: pd.DataFrame, level: Level) -> pd.DataFrame:
    """One row per lesion or patient in each part. A file's own decisions were about its rows."""
    if level == "case":
        return fold
    lesions = fold["lesion"] if "lesion" in fold else pd.Series(None, fold.index, object)
    fold = fold.drop(columns="decision", errors="ignore")[fold["label"].notna()]
    fold = fold.assign(id=lesions.fillna(fold["id"]))
    if mixed := (fold.groupby("id")["label"].nunique() > 1).sum():
        raise InputError(
            f"{mixed:,} lesions have images of both classes. Correct `lesion` or `label`."
        )
    fold = _merge(fold, "mean")
    return fold if level == "lesion" else _merge(fold.assign(id=fold["patient"]), "max")


def _merge(rows: pd.DataFrame, rule: str) -> pd.DataFrame:
    """Any other column keeps its value only where the merged rows agree on it."""
    units = rows.groupby(["part", "id"], sort=False)
    merged = units.first().where(units.nunique() <= 1)
    kept = {
        "logit": units["logit"].agg(rule),
        "label": units["label"].max(),
        "group": units["group"].first(),
    }
    return merged.assign(**kept).reset_index()
