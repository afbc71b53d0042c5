"""Runs what a plan still lacks, and gathers its rows. The disk holds all of a sweep's state."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmark.config.departures import budget_name
from benchmark.runs import store
from benchmark.sweep import changes, checking, costs, descriptions, external
from benchmark.sweep.external import ExternalJob, ExternalRow
from benchmark.sweep.forecast import forecast
from benchmark.sweep.launchers import local, slurm
from benchmark.sweep.plan import PlannedRow, Resumable, distinct_jobs
from benchmark.sweep.progress import SweepProgress
from benchmark.sweep.server import Server
from datamodules.utils.errors import InputError


def list_jobs(rows: Sequence[PlannedRow], tests: Sequence[ExternalRow] = ()) -> pd.DataFrame:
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
    scoring = {job: job.task({}).cost.seconds * (not job.done) for t in tests for job in t.jobs}
    for one, seconds in scoring.items():
        listed.append(("to run" if seconds else "done", one.label, str(one.folder), "", seconds))
    listed += [("skip", f"{r.manifest.name} {r.name}", "", r.skipped, 0) for r in rows if r.skipped]
    listed += [("skip", test.label, "", test.skipped, 0) for test in tests if test.skipped]
    table = pd.DataFrame(listed, columns=["state", "job", "folder", "reason", "seconds"])
    total = expected.total_seconds + sum(scoring.values()) / expected.machine.cores
    table.attrs = {"seconds": total, "basis": expected.basis or "roughly"}
    return table


def run(
    rows: Sequence[PlannedRow], out: Path, verbose: bool, tests: Sequence[ExternalRow] = ()
) -> list[store.Row]:
    """The rows' results, and then those of their external tests."""
    jobs: list[Resumable] = [*distinct_jobs(rows), *(job for test in tests for job in test.jobs)]
    with Server() as server:
        if not all(job.done for job in jobs):
            server.start()
        return _run(rows, tests, out, server, verbose)


def _run(
    rows: Sequence[PlannedRow],
    tests: Sequence[ExternalRow],
    out: Path,
    server: Server,
    verbose: bool,
) -> list[store.Row]:
    described = descriptions.describe(rows, tests, out)
    rows, pending = _checked(rows, server)
    if rows and all(row.skipped for row in rows):
        reasons = (f"{row.name} on {row.manifest.name} {row.skipped}" for row in rows)
        raise InputError("Nothing can run: " + "; ".join(reasons))
    tests = external.checked(tests, rows, server)
    for description in described:
        description.write()
        if description.findings and verbose:
            print(f"Audit of {description.title}:", *description.findings, sep="\n- ", flush=True)
    for test in (test for test in tests if test.skipped):
        print(f"{test.label} is skipped: {test.skipped}", file=sys.stderr)

    scoring = [job for test in tests for job in test.jobs]
    unscored = [job for job in scoring if not job.done]
    total = len(distinct_jobs(rows)) + len(scoring)
    print(f"{total} jobs, {len(pending) + len(unscored)} to run.", file=sys.stderr)
    for line in changes.summary(rows) if pending else ():
        print(line, file=sys.stderr)
    failures = _launch(pending, unscored, out, server) if pending or unscored else {}
    results = [_gather(row, row.manifest.name, row.jobs, row.skipped, failures) for row in rows]
    for test in tests:
        tested = _gather(test.row, test.sites.external.name, test.jobs, test.skipped, failures)
        results.append(replace(tested, trained_on=test.sites.training.name))
    return results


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


def _launch(
    jobs: list[costs.Estimated], scoring: list[ExternalJob], out: Path, server: Server
) -> dict[Path, str]:
    """Why each job that is still unfinished failed, by its folder."""
    own, preparations = costs.as_tasks(jobs)
    own |= {job.folder: job.task(own) for job in scoring}
    tasks = [*preparations, *own.values()]
    with SweepProgress(tasks) as progress:
        if cluster := (jobs[0].job if jobs else scoring[0].trained).cluster:
            slurm.launch(tasks, progress, cluster, out / "slurm")
        else:
            local.launch(tasks, progress, server)
    unfinished = {folder: task for folder, task in own.items() if not store.is_complete(folder)}
    return {at: progress.failures.get(task) or task.last_error() for at, task in unfinished.items()}


def _gather(
    row: PlannedRow,
    dataset: str,
    jobs: Sequence[Resumable],
    skipped: str,
    failures: dict[Path, str],
) -> store.Row:
    found = (store.Run.open(job.folder) for job in jobs if job.done)
    # Budgets that cap a recipe alike share its runs, which may carry the other budget's name.
    budget = budget_name(row.config)
    runs = tuple(replace(run, record=replace(run.record, budget=budget)) for run in found)
    failed = next((failures[job.folder] for job in jobs if job.folder in failures), "")
    return store.Row(dataset, row.name, runs, skipped, failed)
