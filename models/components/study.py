"""A study: a paper's table that trains nothing. Each paper declares its own in studies.py."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.manifest import Manifest
from datamodules.splits import PARTS, Split, assign

SPLIT_SETTINGS = ("data.split.", "data.options")


@dataclass(frozen=True)
class StudyInput:
    """One row of the table."""

    # A setting by its dotted key, under the budget, and checked against a type.
    setting: Callable[[str, Any], Any]
    manifest: Manifest | None
    split: Split
    seed: int
    # The cases that a cohort's row counts, such as "train".
    of: str


@dataclass(frozen=True)
class StudyResult:
    values: Mapping[str, float]
    note: str = ""
    # Each case's `group` and measures, whose means get intervals from resampling the groups.
    cases: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class Study:
    run: Callable[[StudyInput], StudyResult]
    # The beginnings of the config's keys that can change its values.
    reads: tuple[str, ...]
    needs_data: bool = False
    # The titles of the measures that only this study gives.
    measures: Mapping[str, str] = field(default_factory=dict)
    # Further measures, from the means over cases.
    derive: Callable[[Mapping[str, np.ndarray]], Mapping[str, np.ndarray]] = dict
    # Writes figures at the recipe's own settings into a folder, and returns their captions.
    draw: Callable[[StudyInput, Path], Mapping[Path, str]] | None = None


def count_cases(manifest: Manifest, split: Split, of: str) -> StudyResult:
    samples = list(manifest.samples)
    if of in PARTS:
        samples = [samples[position] for position in getattr(assign(manifest, split), of)]
    patients = len({sample.patient for sample in samples})
    positives = sum(sample.label == 1 for sample in samples)
    return StudyResult(
        {
            "cases": len(samples),
            "positives": positives,
            "negatives": len(samples) - positives,
            "patients": patients,
            "patient_share": patients / len({sample.patient for sample in manifest.samples}),
        }
    )
