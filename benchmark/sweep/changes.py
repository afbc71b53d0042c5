"""Why a job must run although its recipe has run on this data set before."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from benchmark.config.budget import effective
from benchmark.config.compose import split_of
from benchmark.config.departures import differences
from benchmark.runs import keys, store
from benchmark.sweep.plan import Job, PlannedRow, distinct_jobs
from datamodules.splits import protocol_name
from datamodules.utils.errors import InputError

SETTINGS_SHOWN = 6


def reasons(rows: Sequence[PlannedRow]) -> dict[Path, str]:
    """By the folder of each job that is redone."""
    planned = {job.folder for job in distinct_jobs(rows)}

    @cache
    def others(recipe_folder: Path) -> list[store.Run]:
        runs = []
        for folder in set(store.run_folders(recipe_folder)) - planned:
            with suppress(InputError):
                runs.append(store.Run.open(folder))
        return sorted(runs, key=lambda run: -(run.folder / store.RECORD).stat().st_mtime)

    found = {}
    for row in rows:
        for job in (job for job in row.jobs if not job.done):
            split = split_of(job.config)
            place = protocol_name(row.manifest, split), split.fold, job.config["seed_everything"]
            changes = [
                _changes(job, run)
                for run in others(job.folder.parent)
                if (run.record.protocol, run.record.fold, run.record.seed) == place
            ]
            if damage := store.damage(job.folder):
                found[job.folder] = damage.partition(". Run")[0]
            elif closest := min(changes, key=len, default=None):
                found[job.folder] = f"changed since an earlier run: {', '.join(closest)}"
    return found


def summary(rows: Sequence[PlannedRow]) -> list[str]:
    """One sentence for each row and reason."""
    found = reasons(rows)
    counts = Counter(
        (f"{row.manifest.name} {row.name}", found.pop(job.folder))
        for row in rows
        for job in row.jobs
        if job.folder in found
    )
    return [f"{row}, {count} to redo: {reason}." for (row, reason), count in counts.items()]


def _changes(job: Job, run: store.Run) -> list[str]:
    if not run.record.ingredients:
        return ["the version of nodulebench"]
    changed = keys.changed(job.ingredients, run.record.ingredients)
    if keys.LIBRARY_VERSIONS in changed:
        changed.remove(keys.LIBRARY_VERSIONS)
        then, now = run.record.versions, keys.library_versions()
        changed += [
            f"{name} ({then.get(name)} to {v})" for name, v in now.items() if then.get(name) != v
        ]
    if keys.SETTINGS in changed and (named := _settings(job, run)):
        changed.remove(keys.SETTINGS)
        changed += named
    return changed


def _settings(job: Job, run: store.Run) -> list[str]:
    try:
        now, then = effective(job.config), effective(run.config())
    except (InputError, OSError):
        return []
    new, old = differences(now, then), differences(then, now)
    named = [f"{key} ({old[key]} to {new[key]})" for key in new]
    hidden = len(named) - SETTINGS_SHOWN
    return named if hidden <= 0 else [*named[:SETTINGS_SHOWN], f"{hidden} more settings"]
