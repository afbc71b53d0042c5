"""Runs what a plan still lacks, and gathers its rows. The disk holds all of a sweep's state."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmark.config.departures import budget_name
from benchmark.runs import store
from benchmark.sweep.launchers import local, slurm
from benchmark.sweep.plan import PlannedRow, distinct_jobs
from benchmark.sweep.progress import SweepProgress
from benchmark.sweep.server import Server
from datamodules.audit import audit
from datamodules.utils.errors import InputError
from datamodules.utils.files import write_text


def list_jobs(rows: Sequence[PlannedRow]) -> pd.DataFrame:
    """Each job and each skipped row, with its state."""
    listed = [
        ("done" if job.done else "to run", job.label, str(job.folder), "")
        for job in distinct_jobs(rows)
    ]
    listed += [("skip", f"{r.manifest.name} {r.name}", "", r.skipped) for r in rows if r.skipped]
    return pd.DataFrame(listed, columns=["state", "job", "folder", "reason"])


def run(rows: Sequence[PlannedRow], out: Path, verbose: bool) -> list[store.Row]:
    with Server() as server:
        if not all(job.done for job in distinct_jobs(rows)):
            server.start()
        return _run(rows, out, server, verbose)


def _run(rows: Sequence[PlannedRow], out: Path, server: Server, verbose: bool) -> list[store.Row]:
    manifests = {(row.manifest.name, row.manifest.fingerprint()): row.manifest for row in rows}
    findings = {which: audit(manifest).findings for which, manifest in manifests.items()}
    rows = _checked(rows, server)
    if rows and all(row.skipped for row in rows):
        reasons = (f"{row.name} on {row.manifest.name} {row.skipped}" for row in rows)
        raise InputError("Nothing can run: " + "; ".join(reasons))
    for (name, version), found in findings.items():
        path = store.audit_path(out / "runs" / name, version)
        write_text(path, json.dumps({"findings": found}))
        if found and verbose:
            print(f"Audit of {name}:", *found, sep="\n- ", flush=True)

    jobs = distinct_jobs(rows)
    pending = [job for job in jobs if not job.done]
    print(f"{len(jobs)} jobs, {len(pending)} to run.", file=sys.stderr)
    with SweepProgress(pending) as progress:
        if any(job.cluster for job in pending):
            slurm.launch(pending, progress)
        else:
            local.launch(pending, progress, server)
    return [_gather(row, progress.failures) for row in rows]


def _checked(rows: Sequence[PlannedRow], server: Server) -> list[PlannedRow]:
    """A row's jobs differ in fold and seed alone, so its first unfinished one stands for all."""
    firsts = [next((job for job in row.jobs if not job.done), None) for row in rows]
    if not any(firsts):
        return list(rows)
    print("Checking the recipes, their weights and the images.", file=sys.stderr)
    unsupported = local.check([job for job in firsts if job], server)
    return [
        replace(row, jobs=(), skipped=unsupported[job.folder])
        if job and job.folder in unsupported
        else row
        for row, job in zip(rows, firsts, strict=True)
    ]


def _gather(row: PlannedRow, failures: dict[Path, str]) -> store.Row:
    found = (store.Run.open(job.folder) for job in row.jobs if job.done)
    # Budgets that cap a recipe alike share its runs, which may carry the other budget's name.
    budget = budget_name(row.config)
    runs = tuple(replace(run, record=replace(run.record, budget=budget)) for run in found)
    failed = next((failures[job.folder] for job in row.jobs if not job.done), "")
    return store.Row(row.manifest.name, row.name, runs, row.skipped, failed)
