"""What `--dry-run` says of the jobs: how many are left, and roughly how long they will take."""

from collections.abc import Sequence
from dataclasses import dataclass

import joblib
import pandas as pd

from benchmark.config import recipes
from benchmark.config.budget import effective
from benchmark.config.compose import split_of
from benchmark.config.recipes import Config
from benchmark.report import Section, Table
from benchmark.report.sections.summary import duration
from benchmark.runs import store
from benchmark.sweep.plan import Job
from benchmark.tables.plan import Line
from datamodules.splits import VALIDATION_SHARE
from datamodules.utils import hardware

# Seconds to train on a million pixels. The processor's is EfficientNet-B3's on one core in fp32;
# the GPU's assumes 200 images per second at 224 px.
CORE_SECONDS, GPU_SECONDS = 9.0, 0.1
SECONDS_PER_JOB = 5


@dataclass(frozen=True)
class _Job:
    key: object
    megapixels: float
    # What it took, if it is done.
    seconds: float | None = None


def jobs_section(lines: Sequence[Line], seeds: int) -> Section:
    jobs = {line: _jobs(line, seeds) for line in lines if not line.table.declared.study}
    every = {job.key: job for own in jobs.values() for job in own}
    rate, basis = _rate(list(every.values()))
    rows, counted, total = [], set(), 0.0
    for line, own in jobs.items():
        new = [job for job in own if job.seconds is None and job.key not in counted]
        seconds = sum(SECONDS_PER_JOB + rate * job.megapixels for job in new)
        state = "done" if all(job.seconds is not None for job in own) else "shared"
        if line.planned and line.planned.skipped:
            state = f"skipped: {line.planned.skipped}"
        name = f"{line.row.name} (grouped)" if line.is_regrouped else line.row.name
        rows.append([line.table.name, name, str(len(own)), duration(seconds) if new else state])
        counted |= {job.key for job in new}
        total += seconds
    notes = [f"{len(every)} jobs, {len(counted)} to run."]
    if counted:
        notes.append(f"Estimated time: about {duration(total)}, {basis}, if none stops early.")
    absent = dict.fromkeys(line.table.declared.data for line in jobs if not line.planned)
    notes += [f"{name} is not here yet: `nodulebench download {name}`." for name in absent]
    table = Table("Each row's jobs", ["Table", "Row", "Jobs", "Time"], rows, notes, labels=2)
    return Section("Jobs", [table] if rows else ["0 jobs: nothing here needs training."])


def as_frame(jobs: Section) -> pd.DataFrame:
    rows = [row for block in jobs.blocks if isinstance(block, Table) for row in block.rows]
    return pd.DataFrame(rows, columns=["table", "row", "jobs", "time"]).astype({"jobs": int})


def _jobs(line: Line, seeds: int) -> list[_Job]:
    if not line.planned:
        # Without the data there are no run folders, so equal configs tell which jobs are shared.
        settings = frozenset(map(repr, recipes.flatten(line.config)))
        megapixels = _megapixels(line.config, line.table.declared.cases)
        count = seeds * (split_of(line.config).folds or 1)
        return [_Job((settings, number), megapixels) for number in range(count)]
    cases = sum(not sample.test_only for sample in line.planned.manifest.samples)
    megapixels = _megapixels(line.config, cases)
    return [_Job(job.folder, megapixels, _seconds(job)) for job in line.planned.jobs]


def _seconds(job: Job) -> float | None:
    return store.Run.open(job.folder).record.seconds if job.done else None


def _megapixels(config: Config, cases: int) -> float:
    """All that a job's classifier trains on, in every epoch of every phase."""
    settings, split = dict(recipes.flatten(effective(config))), split_of(config)
    share = 1 - split.val - split.test
    if split.folds:
        share = (1 - 1 / split.folds) * (1 - VALIDATION_SHARE)
    images = min(round(cases * share), settings["data.max_train_samples"] or cases)
    side = settings["data.max_image_size"] or settings["data.image_size"]
    epochs = sum(
        count
        for key, count in settings.items()
        if key.startswith("model.") and key.endswith(".epochs") and key != "model.gan.epochs"
    )
    return epochs * images * side**2 / 1e6


def _rate(jobs: Sequence[_Job]) -> tuple[float, str]:
    if done := [job for job in jobs if job.seconds and job.megapixels]:
        seconds = sum(job.seconds or 0 for job in done)
        return seconds / sum(job.megapixels for job in done), "at the pace of the finished jobs"
    if cards := len(hardware.gpus()):
        return GPU_SECONDS / cards, f"at an assumed pace for {cards} GPU{'s' if cards > 1 else ''}"
    cores = joblib.cpu_count()
    return CORE_SECONDS / cores, f"at an assumed pace for {cores} CPU cores"
