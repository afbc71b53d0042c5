"""Runs what a plan still lacks, and gathers its rows. The disk holds all of a sweep's state."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.sweep import local, slurm, store
from benchmark.sweep.plan import PlannedRow, distinct_jobs
from benchmark.sweep.progress import SweepProgress
from datamodules.audit import audit
from datamodules.errors import InputError
from datamodules.storage import write_text


def print_jobs(rows: Sequence[PlannedRow]) -> None:
    jobs = distinct_jobs(rows)
    for job in jobs:
        print(f"{'done  ' if job.done else 'to run'}  {job.label}  {job.folder}")
    for row in rows:
        if row.skipped:
            print(f"skip    {row.manifest.name} {row.name}: {row.skipped}")
    print(f"{len(jobs)} jobs, {sum(not job.done for job in jobs)} to run.")


def run(rows: Sequence[PlannedRow], out: Path) -> list[store.Row]:
    if not all(job.done for job in distinct_jobs(rows)):
        local.start_server()
    manifests = {row.manifest.name: row.manifest for row in rows}
    findings = {name: audit(manifest).findings for name, manifest in manifests.items()}
    rows = _checked(rows)
    if rows and all(row.skipped for row in rows):
        reasons = (f"{row.name} on {row.manifest.name} {row.skipped}" for row in rows)
        raise InputError("Nothing can run: " + "; ".join(reasons))
    for name, found in findings.items():
        _announce_audit(name, found, out)

    jobs = distinct_jobs(rows)
    pending = [job for job in jobs if not job.done]
    print(f"{len(jobs)} jobs, {len(pending)} to run.", file=sys.stderr)
    with SweepProgress(pending) as progress:
        launcher = slurm if any(job.cluster for job in pending) else local
        launcher.launch(pending, progress)
    return [_gather(row, progress.failures) for row in rows]


def _announce_audit(dataset: str, findings: list[str], out: Path) -> None:
    write_text(out / "runs" / dataset / store.AUDIT, json.dumps({"findings": findings}))
    if findings:
        print(f"Audit of {dataset}:", *findings, sep="\n- ", flush=True)


def _checked(rows: Sequence[PlannedRow]) -> list[PlannedRow]:
    """A row's jobs differ in fold and seed alone, so its first unfinished one stands for all."""
    firsts = [next((job for job in row.jobs if not job.done), None) for row in rows]
    if not any(firsts):
        return list(rows)
    print("Checking the recipes, their weights and the images.", file=sys.stderr)
    unsupported = local.check([job for job in firsts if job])
    return [
        replace(row, jobs=(), skipped=unsupported[job.folder])
        if job and job.folder in unsupported
        else row
        for row, job in zip(rows, firsts, strict=True)
    ]


def _gather(row: PlannedRow, failures: dict[Path, str]) -> store.Row:
    runs = tuple(store.Run.open(job.folder) for job in row.jobs if job.done)
    failed = next((failures[job.folder] for job in row.jobs if not job.done), "")
    return store.Row(row.manifest.name, row.name, runs, row.skipped, failed)
