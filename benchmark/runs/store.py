"""The run folder: the plain files that every reported number is computed from."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import yaml

from datamodules.utils.errors import InputError
from datamodules.utils.files import write_text

FORMAT_VERSION = 2

RECORD = "run.json"
CONFIG = "config.yaml"
SPLIT = "split.csv"
PREDICTIONS = "predictions.csv"
MEASUREMENTS = "measurements.json"
CURVES = "curves.csv"
CHECKPOINT = "model.ckpt"
AUDIT = "audit.json"
# Beside the predictions that `apply` writes.
APPLIED = "applied.json"


@dataclass(frozen=True)
class Record:
    """run.json. It is written last, so a folder that has it holds a complete run."""

    dataset: str
    recipe: str
    protocol: str
    budget: str
    fold: int
    folds: int
    seed: int
    # The run's key without fold and seed: runs that share it make one row of a table.
    variant: str
    # Training time, with each stage at what it cost to fit, whether or not it was cached.
    seconds: float
    # What a reader must know of the data, such as "simulated" or "partial copy".
    marks: list[str]
    # What the model saw: "whole image" or "lesion crop".
    view: str
    hardware: str
    precision: str
    versions: dict[str, str]
    # What the model has to say about this run, such as "ran as DLR: no covariates".
    notes: list[str] = field(default_factory=list)
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Applied:
    """applied.json: what a report needs to know of predictions on new cases."""

    dataset: str
    recipe: str
    budget: str
    view: str
    marks: list[str]
    notes: list[str]
    # How the threshold was chosen, in words.
    rule: str
    # The key of the predictions file that this describes.
    predictions: str


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record

    @classmethod
    def open(cls, folder: Path) -> "Run":
        path = folder / RECORD
        if not path.is_file():
            raise InputError(
                f"{folder} is not a finished run: it has no {RECORD}. "
                "Name a folder such as results/runs/DATASET/RECIPE/KEY."
            )
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a later nodulebench. Upgrade to open it.")
            return cls(folder, Record(**stored))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({error}). Delete it and run again.") from error

    def config(self) -> dict[str, Any]:
        return yaml.safe_load((self.folder / CONFIG).read_bytes())

    def measurements(self) -> dict[str, Any]:
        return json.loads((self.folder / MEASUREMENTS).read_bytes())


@dataclass(frozen=True)
class Row:
    """One line of a comparison table: a method's folds and seeds on one data set."""

    dataset: str
    name: str
    runs: tuple[Run, ...] = ()
    # Why the row has no result. With either, `runs` must not be scored.
    skipped: str = ""
    failed: str = ""


def is_complete(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def mark_complete(folder: Path, record: Record) -> None:
    write_text(folder / RECORD, json.dumps(asdict(record), indent=2))


def runs_in(folder: Path) -> list[Run]:
    """`find_runs` for a folder that must hold one."""
    return find_runs(folder) or [Run.open(folder)]


def find_runs(folder: Path) -> list[Run]:
    return [Run.open(path.parent) for path in sorted(folder.rglob(RECORD))]
