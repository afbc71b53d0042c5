"""A clinical score, such as BI-RADS, scored as a model is."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from benchmark.runs.cohort import COMPARATOR
from benchmark.scoring.predictions import NO_VALIDATION, YOUDEN, Predictions, Rules, assemble


def comparator(name: str, folds: Sequence[pd.DataFrame], rules: Rules) -> Predictions | None:
    """On the test cases that have it, if any do. Its scale is its own, so is its threshold."""
    scored = [
        fold.drop(columns=["cut", "decision"], errors="ignore").assign(
            logit=fold[COMPARATOR + name].astype(float)
        )
        for fold in folds
    ]
    if not any(fold["logit"][fold["part"] == "test"].count() for fold in scored):
        return None
    predictions = assemble(name, [scored], replace(rules, threshold=YOUDEN))
    if NO_VALIDATION in predictions.rule:
        predictions = replace(predictions, has_threshold=False, rule="none (no validation data)")
    return replace(predictions, is_probability=False)
