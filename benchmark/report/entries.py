"""A line of the comparison table: a sweep's row or someone's file, ready to be scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from benchmark import scoring
from benchmark.config.controls import control_of, shipped_control
from benchmark.config.recipes import Config
from benchmark.report.document import without_folders
from benchmark.runs.cohort import Cohort
from benchmark.runs.store import Row, Run
from benchmark.scoring import Estimate, Predictions, Score
from benchmark.scoring.levels import names_lesions, require_level
from benchmark.scoring.predictions import Rules, assemble
from benchmark.scoring.runs import read_folds, with_detections
from datamodules.utils.errors import InputError

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class BoardEntry:
    dataset: str
    name: str
    predictions: Predictions | None = None
    status: Literal["scored", "skipped", "failed"] = "scored"
    # Why there is no result, or what the model had to say.
    notes: tuple[str, ...] = ()
    protocol: str = UNKNOWN
    budget: str = UNKNOWN
    view: str = UNKNOWN
    marks: tuple[str, ...] = ()
    # What identifies the result: the runs' variant, or a file's digest.
    key: str = ""
    runs: tuple[Run, ...] = ()
    measurements: list[dict[str, Any]] = field(default_factory=list)
    uses_mask: bool = False
    data_version: str = ""
    # What `name` was before it was told apart from others, and its control's.
    recipe: str = ""
    control: str = ""
    # For an external test: the data set that the model was trained on.
    trained_on: str = ""
    is_comparator: bool = False
    rules: Rules = field(default_factory=Rules)
    cohort: Cohort = field(default_factory=Cohort)
    # The first seed's folds, with the cases of every part.
    folds: Sequence[pd.DataFrame] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", tuple(map(without_folders, self.notes)))

    @cached_property
    def score(self) -> Score:
        assert self.predictions is not None
        return scoring.score(self.predictions)

    @cached_property
    def small(self) -> Score | None:
        """A lesion can be overlooked only in a whole image."""
        cases = scoring.small_lesions(self.score.predictions)
        applies = self.view.startswith("whole image") and self.rules.level == "case"
        return scoring.score(cases) if cases and applies else None

    @cached_property
    def training(self) -> Predictions | None:
        """The training part's predictions, if they were saved."""
        if self.trained_on or not (self.runs and self.runs[0].config().get("predict_train")):
            return None
        return scoring.read_row(
            Row(self.dataset, self.name, self.runs), self.rules.threshold, "train"
        )

    @cached_property
    def subgroups(self) -> list[tuple[str, str, Score]]:
        return [
            (column, value, scoring.score(cases))
            for column, value, cases in scoring.subgroups(self.score.predictions, self.cohort.cuts)
        ]

    @property
    def auroc(self) -> Estimate:
        return self.score.metrics["auroc"]

    @property
    def fold_count(self) -> int:
        return self.score.predictions.cases["fold"].nunique()

    @property
    def seed_count(self) -> int:
        return len(self.score.predictions.logits)

    @property
    def first_run(self) -> str:
        """What to call the run whose own figures and tables are shown."""
        return f"{self.name} (first of {len(self.runs)} runs)" if len(self.runs) > 1 else self.name

    @property
    def fold_mean_auroc(self) -> float:
        return self.score.folds["auroc"].mean(skipna=False)

    def mean(self, measurement: str) -> float | None:
        values = [run[measurement] for run in self.measurements if run.get(measurement) is not None]
        return float(np.mean(values)) if values else None

    @property
    def parameters(self) -> float | None:
        return self.mean("parameters")

    @property
    def seconds(self) -> float | None:
        """The mean training time of one fold and seed."""
        return float(np.mean([run.record.seconds for run in self.runs])) if self.runs else None


def control_name(recipe: str, config: Config | None = None) -> str:
    """Runs of format 1 and files from elsewhere declare none, and go by the shipped recipe."""
    control = control_of(config) if config and "control" in config else shipped_control(recipe)
    return control.name if control else ""


def from_row(row: Row, rules: Rules) -> BoardEntry:
    """A row whose files cannot be scored fails alone, and leaves the others' results whole."""
    records = [run.record for run in row.runs]
    settings: dict[str, Any] = {"trained_on": row.trained_on, "rules": rules}
    if records:
        first = records[0]
        settings |= {
            "trained_on": first.trained_on,
            "protocol": first.protocol,
            "budget": first.budget,
            "view": first.view,
            "key": first.variant,
            "uses_mask": first.uses_mask,
            "data_version": first.data_version,
            "marks": tuple(sorted({mark for record in records for mark in record.marks})),
        }
    if row.skipped or row.failed:
        status: Literal["skipped", "failed"] = "failed" if row.failed else "skipped"
        return BoardEntry(
            row.dataset, row.name, None, status, (row.failed or row.skipped,), **settings
        )
    runs = tuple(sorted(row.runs, key=lambda run: (run.record.seed, run.record.fold)))
    try:
        seeds = read_folds(replace(row, runs=runs))
        cohort = runs[0].cohort()
    except (InputError, OSError, ValueError) as error:
        return BoardEntry(row.dataset, row.name, None, "failed", (str(error),), **settings)
    require_level(rules.level, names_lesions(seeds[0][0]), settings["marks"])
    try:
        predictions = assemble(row.name, seeds, rules)
        return BoardEntry(
            row.dataset,
            row.name,
            with_detections(predictions, row) if rules.level == "case" else predictions,
            cohort=cohort,
            folds=seeds[0],
            recipe=row.name,
            control=control_name(row.name, runs[0].config()),
            notes=tuple(dict.fromkeys(note for run in runs for note in run.record.notes)),
            runs=runs,
            measurements=[run.measurements() for run in runs],
            **settings,
        )
    except (InputError, OSError, ValueError) as error:
        return BoardEntry(row.dataset, row.name, None, "failed", (str(error),), **settings)
