"""The run folder: the plain files that every reported number is computed from."""

import csv
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from benchmark.runs.checksums import checksum
from benchmark.runs.cohort import Cohort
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
UNFINISHED = "unfinished.ckpt"
LOG = "log.txt"
LOCK = ".lock"
# LUNA16's reference findings. A run has them only if it scored every candidate of its test scans.
NODULES, EXCLUDED = "nodules.csv", "excluded.csv"
CHECKED = (CONFIG, SPLIT, PREDICTIONS, MEASUREMENTS, CURVES, CHECKPOINT, NODULES, EXCLUDED)
# Beside the predictions that `apply` writes.
APPLIED, COHORT = "applied.json", "cohort.json"


class DamagedError(InputError):
    """A file of a run is not as it was written."""

    def __init__(self, path: Path, cause: str) -> None:
        place = Path(*path.resolve().parts[-3:])
        super().__init__(f"{place} is damaged ({cause}). Run its sweep or its fit again.")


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
    # What the method says of its own workings, such as where a search ended.
    remarks: list[str] = field(default_factory=list)
    # Whether the model reads lesions' outlines or sizes.
    uses_mask: bool = False
    # The training cases used, and those that a cap left out.
    training_cases: int = 0
    left_out_cases: int = 0
    # The data set's fingerprint. Format 1 has neither this nor the files' checksums.
    data_version: str = ""
    checksums: dict[str, str] = field(default_factory=dict)
    # For a trained run's scores on another data set: the one that it was trained on.
    trained_on: str = ""
    # The key of each thing that the run's own key is made of, to tell what has changed since.
    ingredients: dict[str, str] = field(default_factory=dict)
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
    uses_mask: bool = False
    logit_threshold: float = 0.0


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
            record = Record(**stored)
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedError(path, str(error)) from error
        return cls(folder, _from_format_1(folder, record) if record.format_version == 1 else record)

    def verify(self, *, checkpoint: bool = False) -> None:
        """Scores need no checkpoint, so one that was deleted to save space is no damage."""
        for name, expected in self._checksums().items():
            path = self.folder / name
            if name == CHECKPOINT and not (checkpoint and path.exists()):
                continue
            if not path.is_file():
                raise DamagedError(path, "it is missing")
            if checksum(path) != expected:
                raise DamagedError(path, "its checksum has changed")

    def _checksums(self) -> dict[str, str]:
        """From the disk, as measurements may have been added since this run was opened."""
        return Run.open(self.folder).record.checksums if self.record.checksums else {}

    def config(self) -> dict[str, Any]:
        path = self.folder / CONFIG
        try:
            return dict(yaml.safe_load(path.read_bytes()))
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise DamagedError(path, "it is not a config") from error

    def measurements(self) -> dict[str, Any]:
        return json.loads((self.folder / MEASUREMENTS).read_bytes())

    def add_measurements(self, found: dict[str, Any]) -> None:
        self.verify()
        path = self.folder / MEASUREMENTS
        write_text(path, json.dumps(self.measurements() | found, indent=2))
        if self.record.checksums:
            record = Run.open(self.folder).record
            checksums = record.checksums | {MEASUREMENTS: checksum(path)}
            _write_record(self.folder, replace(record, checksums=checksums))

    @property
    def audit(self) -> Path:
        return audit_path(self.folder.parent.parent, self.record.data_version)

    @property
    def cohort_file(self) -> Path:
        return cohort_path(self.folder.parent.parent, self.record.data_version)

    def cohort(self) -> Cohort:
        return Cohort.read(self.cohort_file)


def _from_format_1(folder: Path, record: Record) -> Record:
    """Its record lacks what the other files can tell. If they cannot, scoring says why."""
    uses_mask = any(note.startswith("Uses each lesion's mask") for note in record.notes)
    record = replace(record, uses_mask=uses_mask)
    with suppress(OSError, ValueError, KeyError, TypeError, DamagedError):
        config = Run(folder, record).config()
        reads_none = config["model"].get("init_args", {}).get("inputs") in ("clinical", "dtl")
        needs_mask = bool({"masks", "regions"} & set(config["needs"])) and not reads_none
        with (folder / SPLIT).open(encoding="utf-8", newline="") as file:
            parts = [row["part"] for row in csv.DictReader(file)]
        is_capped = config["budget"]["train_samples"] and not (folder / NODULES).exists()
        return replace(
            record,
            uses_mask=uses_mask or needs_mask,
            training_cases=parts.count("train"),
            left_out_cases=parts.count("unused") if is_capped else 0,
        )
    return record


@dataclass(frozen=True)
class Row:
    """One line of a comparison table: a method's folds and seeds on one data set."""

    dataset: str
    name: str
    runs: tuple[Run, ...] = ()
    # Why the row has no result. With either, `runs` must not be scored.
    skipped: str = ""
    failed: str = ""
    trained_on: str = ""


def audit_path(dataset_folder: Path, data_version: str) -> Path:
    return dataset_folder / (f"audit-{data_version}.json" if data_version else "audit.json")


def cohort_path(dataset_folder: Path, data_version: str) -> Path:
    return dataset_folder / f"cohort-{data_version}.json"


def is_run(folder: Path) -> bool:
    """Whether a run finished here, whatever has become of its files since."""
    return (folder / RECORD).is_file()


def damage(folder: Path) -> str:
    """What is wrong with a finished run's files, if anything."""
    try:
        if is_run(folder):
            Run.open(folder).verify(checkpoint=True)
    except DamagedError as error:
        return str(error)
    return ""


def is_complete(folder: Path) -> bool:
    return is_run(folder) and not damage(folder)


def mark_complete(folder: Path, record: Record) -> None:
    checksums = {name: checksum(folder / name) for name in CHECKED if (folder / name).is_file()}
    _write_record(folder, replace(record, checksums=checksums))


def _write_record(folder: Path, record: Record) -> None:
    write_text(folder / RECORD, json.dumps(asdict(record), indent=2))


def runs_in(folder: Path) -> list[Run]:
    """The trained runs of a folder that must hold one."""
    runs = find_runs(folder) or [Run.open(folder)]
    if not (trained := [run for run in runs if not run.record.trained_on]):
        raise InputError(f"{folder} holds external tests, and no model. Name a folder under runs/.")
    return trained


def find_runs(folder: Path) -> list[Run]:
    return list(map(Run.open, run_folders(folder)))


def run_folders(folder: Path) -> list[Path]:
    return [path.parent for path in sorted(folder.rglob(RECORD))]
