"""What `--dry-run` says of a sweep: that its settings are valid, and how long it will take."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.sweep import checking, costs
from benchmark.sweep.plan import Job
from benchmark.sweep.schedule import Machine, makespan
from benchmark.sweep.server import Server
from benchmark.sweep.tasks import Task
from datamodules.utils import hardware
from models.workload import PartSizes

# Importing torch, checking the recipes and writing the report.
SECONDS_PER_SWEEP = 10


@dataclass(frozen=True)
class Forecast:
    # Of the jobs that are still to run, by their folders.
    tasks: dict[Path, Task]
    machine: Machine
    basis: str

    def seconds(self, folders: Iterable[Path], without: Iterable[Path] = ()) -> float:
        """For these jobs and the stages that they need, if those of `without` have run."""
        earlier = self._with_stages(without)
        tasks = [task for task in self._with_stages(folders) if task not in earlier]
        return makespan(tasks, self.machine)

    @property
    def total_seconds(self) -> float:
        return SECONDS_PER_SWEEP + self.seconds(self.tasks) if self.tasks else 0

    def _with_stages(self, folders: Iterable[Path]) -> dict[Task, None]:
        own = [self.tasks[folder] for folder in folders if folder in self.tasks]
        stages = [one for task in own for one in task.after if one.is_preparation]
        return dict.fromkeys([*stages, *own])


def forecast(rows: Sequence[tuple[Sequence[Job], PartSizes]]) -> Forecast:
    """`rows` are the jobs that each row still lacks. Raises InputError for a bad setting."""
    if not rows:
        return Forecast({}, Machine.at_hand(), "")
    first = rows[0][0][0]
    print("Checking the recipes, and timing a few steps of each network.", file=sys.stderr)
    with Server() as server:
        server.start()
        configs = [(jobs[0].config, sizes) for jobs, sizes in rows]
        checked = checking.check(configs, server, is_dry_run=True, on_cluster=bool(first.cluster))
    estimated = {
        job.folder: costs.Estimated(job, one.work)
        for (jobs, _), one in zip(rows, checked, strict=True)
        for job in jobs
    }
    tasks, _ = costs.as_tasks(list(estimated.values()))
    return Forecast(tasks, *_machine(first, max(task.cost.cores for task in tasks.values())))


def _machine(job: Job, cores_per_job: int) -> tuple[Machine, str]:
    assumed = f"if a GPU is {costs.GPU_SPEEDUP} times as fast as a core of this CPU"
    basis = assumed if costs.cards(job) else "from steps timed on this CPU"
    if not job.cluster:
        return Machine.at_hand(), basis if costs.cards(job) else f"{basis} ({hardware.describe()})"
    count = job.cluster.at_once
    cluster = Machine(count * cores_per_job, float("inf"), ("any",), count)
    return cluster, f"{basis}, with {count} jobs at once and no queue"
