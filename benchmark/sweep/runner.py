"""Runs what a plan still lacks, and gathers its rows. The disk holds all of a sweep's state."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmark.config.departures import budget_name
from benchmark.runs import store
from benchmark.sweep import changes, checking, costs
from benchmark.sweep.forecast import forecast
from benchmark.sweep.launchers import local, slurm
from benchmark.sweep.plan import PlannedRow, distinct_jobs
from benchmark.sweep.progress import SweepProgress
from benchmark.sweep.server import Server
from datamodules.audit import audit
from datamodules.utils.errors import InputError
from datamodules.utils.files import write_text


def list_jobs(rows: Sequence[PlannedRow]) -> pd.DataFrame:
    """Each job and each skipped row, with its state. `attrs` has the whole time."""
    lacking = [(row, [job for job in row.jobs if not job.done]) for row in rows]
    expected = forecast(
        [(jobs, checking.part_sizes(jobs[0].config, row.manifest)) for row, jobs in lacking if jobs]
    )
    listed: list[tuple[str, str, str, str, float]] = []
    reasons = changes.reasons(rows)
    for job in distinct_jobs(rows):
        reason = reasons.get(job.folder, "")
        state = "to run" if job.folder in expected.tasks else "done"
        listed.append((state, job.label, str(job.folder), reason, expected.seconds([job.folder])))
    listed += [("skip", f"{r.manifest.name} {r.name}", "", r.skipped, 0) for r in rows if r.skipped]
    table = pd.DataFrame(listed, columns=["state", "job", "folder", "reason", "seconds"])
    table.attrs = {"seconds": expected.total_seconds, "basis": expected.basis}
    return table


def run(rows: Sequence[PlannedRow], out: Path, verbose: bool) -> list[store.Row]:
    with Server() as server:
        if not all(job.done for job in distinct_jobs(rows)):
            server.start()
        return _run(rows, out, server, verbose)


def _run(rows: Sequence[PlannedRow], out: Path, server: Server, verbose: bool) -> list[store.Row]:
    manifests = {(row.manifest.name, row.manifest.fingerprint()): row.manifest for row in rows}
    findings = {which: audit(manifest).findings for which, manifest in manifests.items()}
    rows, pending = _checked(rows, server)
    if rows and all(row.skipped for row in rows):
        reasons = (f"{row.name} on {row.manifest.name} {row.skipped}" for row in rows)
        raise InputError("Nothing can run: " + "; ".join(reasons))
    for (name, version), found in findings.items():
        path = store.audit_path(out / "runs" / name, version)
        write_text(path, json.dumps({"findings": found}))
        if found and verbose:
            print(f"Audit of {name}:", *found, sep="\n- ", flush=True)

    print(f"{len(distinct_jobs(rows))} jobs, {len(pending)} to run.", file=sys.stderr)
    for line in changes.summary(rows) if pending else ():
        print(line, file=sys.stderr)
    failures = _launch(pending, out, server) if pending else {}
    return [_gather(row, failures) for row in rows]


def _checked(
    rows: Sequence[PlannedRow], server: Server
) -> tuple[list[PlannedRow], list[costs.Estimated]]:
    """The rows, with those that cannot be supported marked, and the jobs that are to run.

    A row's jobs differ in fold and seed alone, so its first unfinished one stands for all.
    """
    lacking = {
        number: jobs
        for number, row in enumerate(rows)
        if (jobs := [job for job in row.jobs if not job.done])
    }
    if not lacking:
        return list(rows), []
    print("Checking the recipes, their weights and the images.", file=sys.stderr)
    every = {job.folder: job for jobs in lacking.values() for job in jobs}
    configs = [
        (job.config, checking.part_sizes(job.config, rows[n].manifest) if len(every) > 1 else None)
        for n, (job, *_) in lacking.items()
    ]
    on_cluster = any(job.cluster for job in every.values())
    marked, pending = list(rows), dict[Path, costs.Estimated]()
    results = checking.check(configs, server, is_dry_run=False, on_cluster=on_cluster)
    for n, found in zip(lacking, results, strict=True):
        if found.unsupported:
            marked[n] = replace(rows[n], jobs=(), skipped=found.unsupported)
        else:
            pending |= {job.folder: costs.Estimated(job, found.work) for job in lacking[n]}
    return marked, list(pending.values())


def _launch(jobs: list[costs.Estimated], out: Path, server: Server) -> dict[Path, str]:
    """Why each job that is still unfinished failed, by its folder."""
    own, preparations = costs.as_tasks(jobs)
    tasks = [*preparations, *own.values()]
    with SweepProgress(tasks) as progress:
        if cluster := jobs[0].job.cluster:
            slurm.launch(tasks, progress, cluster, out / "slurm")
        else:
            local.launch(tasks, progress, server)
    unfinished = (own[one.job.folder] for one in jobs if not one.job.done)
    causes = {task: progress.failures.get(task) or task.last_error() for task in unfinished}
    return {folder: causes[task] for folder, task in own.items() if task in causes}


def _gather(row: PlannedRow, failures: dict[Path, str]) -> store.Row:
    found = (store.Run.open(job.folder) for job in row.jobs if job.done)
    # Budgets that cap a recipe alike share its runs, which may carry the other budget's name.
    budget = budget_name(row.config)
    runs = tuple(replace(run, record=replace(run.record, budget=budget)) for run in found)
    failed = next((failures[job.folder] for job in row.jobs if job.folder in failures), "")
    return store.Row(row.manifest.name, row.name, runs, row.skipped, failed)
