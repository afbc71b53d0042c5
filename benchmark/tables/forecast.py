"""What `table --dry-run` says of the jobs: how many are left, and how long they will take."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmark.config.compose import split_of
from benchmark.report import Section, Table
from benchmark.report.sections.summary import duration
from benchmark.sweep import changes, checking
from benchmark.sweep.forecast import forecast
from benchmark.sweep.plan import Job, Sweep, repeats
from benchmark.tables.plan import Line
from datamodules.utils.keys import content_key
from models.workload import PartSizes


def jobs_section(lines: Sequence[Line], sweep: Sweep) -> Section:
    jobs = {line: _jobs(line, sweep) for line in lines if not line.table.declared.study}
    pending = {line: [job for job in own if not job.done] for line, own in jobs.items()}
    expected = forecast([(own, _sizes(line, own[0])) for line, own in pending.items() if own])
    rows, counted = [], set[Path]()
    for line, own in pending.items():
        new = {job.folder for job in own} - counted
        state = duration(expected.seconds(new, counted)) if new else "shared" if own else "done"
        if line.planned and line.planned.skipped:
            state = f"skipped: {line.planned.skipped}"
        name = f"{line.row.name} (grouped)" if line.is_regrouped else line.row.name
        rows.append([line.table.name, name, str(len(jobs[line])), state])
        counted |= new
    every = {job.folder for own in jobs.values() for job in own}
    notes = [f"{len(every)} jobs, {len(counted)} to run."]
    if counted:
        notes.append(estimated_time(expected.total_seconds, expected.basis))
    notes += changes.summary([line.planned for line in jobs if line.planned])
    absent = dict.fromkeys(line.table.declared.data for line in jobs if not line.planned)
    notes += [f"{name} is not here yet: `nodulebench download {name}`." for name in absent]
    table = Table("Each row's jobs", ["Table", "Row", "Jobs", "Time"], rows, notes, labels=2)
    return Section("Jobs", [table] if rows else ["0 jobs: nothing here needs training."])


def estimated_time(seconds: float, basis: str) -> str:
    return f"Estimated time: about {duration(seconds)}, {basis}, if none stops early."


def as_frame(jobs: Section) -> pd.DataFrame:
    rows = [row for block in jobs.blocks if isinstance(block, Table) for row in block.rows]
    return pd.DataFrame(rows, columns=["table", "row", "jobs", "time"]).astype({"jobs": int})


def _jobs(line: Line, sweep: Sweep) -> Sequence[Job]:
    if line.planned:
        return line.planned.jobs
    # Without the data there are no run keys, so equal configs tell which jobs are shared.
    configs = repeats(line.config, sweep, split_of(line.config).folds or 1)
    return [Job(line.row.name, c, sweep.out / content_key(c), sweep.cluster) for c in configs]


def _sizes(line: Line, job: Job) -> PartSizes:
    if line.planned:
        return checking.part_sizes(job.config, line.planned.manifest)
    return checking.assumed_part_sizes(job.config, line.table.declared.cases)
