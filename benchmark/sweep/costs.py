"""Jobs as tasks: what each is expected to cost, and which must wait for a stage that they share."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.config import recipes, threads
from benchmark.config.recipes import Config
from benchmark.runs.store import LOG
from benchmark.sweep.plan import Job
from benchmark.sweep.tasks import Cost, Task
from datamodules.utils import hardware
from models.workload import Work

# With n threads, a step is taken to be n to this power times as fast.
THREAD_SCALING = 0.7
# How many CPU cores a card is taken to be worth, and what CUDA costs each process.
GPU_SPEEDUP, GPU_START_SECONDS, GPU_HOST_MEBIBYTES = 50, 15, 3_000
# A stage that is shorter than this is not worth a process of its own.
MIN_STAGE_SECONDS = 2


@dataclass(frozen=True, eq=False)
class Estimated:
    job: Job
    work: Sequence[Work]


def fit_arguments(job: Job) -> tuple[str, ...]:
    planned = "--run_folder", str(job.folder.resolve()), "--planned", json.dumps(job.ingredients)
    return "fit", "--config", json.dumps(job.config), *planned


def as_tasks(jobs: Sequence[Estimated]) -> tuple[dict[Path, Task], list[Task]]:
    """Each job's task by its folder, and the further tasks that fit shared stages first.

    Left to themselves, the jobs that share a stage would hold their cores idle behind its lock.
    """
    sharing: dict[str, list[tuple[Estimated, Work]]] = defaultdict(list)
    for one in jobs:
        for work in one.work:
            if work.key:
                sharing[_scope(one.job.config, work)].append((one, work))
    own = {one: list(one.work) for one in jobs}
    waits_for: dict[Estimated, list[Estimated | Task]] = defaultdict(list)
    preparations = []
    for group in (group for group in sharing.values() if len(group) > 1):
        # A job whose last phase it is has nothing else to do.
        group.sort(key=lambda pair: (pair[1].kind != "last phase", _seconds(pair[0].work)))
        (leader, work), followers = group[0], group[1:]
        for follower, same in followers:
            own[follower].remove(same)
        if work.kind == "last phase":
            for follower, _ in followers:
                waits_for[follower].append(leader)
        elif work.kind == "stage" and work.seconds >= MIN_STAGE_SECONDS:
            stages = [one for one in own[leader] if one.kind == "stage"]
            own[leader] = [one for one in own[leader] if one.kind != "stage"]
            preparations.append(_task(leader, stages, (), stages_only=True))
            for member, _ in group:
                waits_for[member].append(preparations[-1])
    return _linked(own, waits_for), preparations


def _linked(
    own: Mapping[Estimated, list[Work]], waits_for: Mapping[Estimated, list[Estimated | Task]]
) -> dict[Path, Task]:
    tasks: dict[Path, Task] = {}

    def task_of(one: Estimated | Task) -> Task:
        if isinstance(one, Task):
            return one
        if one.job.folder not in tasks:
            after = tuple(map(task_of, waits_for.get(one, ())))
            tasks[one.job.folder] = _task(one, own[one], after)
        return tasks[one.job.folder]

    return {one.job.folder: task_of(one) for one in own}


def _scope(config: Config, work: Work) -> str:
    names = ["data.source", "data.options", "data.split", "seed_everything", "trainer"]
    shared = names if work.is_per_split else names[:2]
    return repr([work.key, *(recipes.get(config, name) for name in shared)])


def _seconds(work: Sequence[Work]) -> float:
    return sum(one.seconds for one in work)


def _task(
    one: Estimated, work: list[Work], after: tuple[Task, ...], stages_only: bool = False
) -> Task:
    job, mebibytes = one.job, _mebibytes(one.work)
    cores, gpus = threads.thread_count(job.config) * threads.process_count(job.config), cards(job)
    training = _seconds([piece for piece in work if piece.kind in ("stage", "last phase")])
    rest = _seconds([piece for piece in work if piece.kind == "overhead"])
    rest += _seconds([piece for piece in work if not piece.is_per_split]) / hardware.cores()
    if gpus:
        seconds = training / GPU_SPEEDUP + (GPU_START_SECONDS if training else rest)
        cost = Cost(seconds, 1, GPU_HOST_MEBIBYTES, gpus)
    else:
        cost = Cost(training / cores**THREAD_SCALING + rest, cores, mebibytes)
    arguments = fit_arguments(job) + (("--stages_only",) if stages_only else ())
    return Task(job.label, arguments, job.folder.resolve() / LOG, cost, after, stages_only)


def _mebibytes(work: Sequence[Work]) -> float:
    """A job's phases follow each other, so it needs its overhead and the largest of them."""
    overhead = sum(one.mebibytes for one in work if one.kind == "overhead")
    return overhead + max((one.mebibytes for one in work if one.kind != "overhead"), default=0)


def cards(job: Job) -> int:
    """A job that names its own devices counts as needing several, so that it runs alone."""
    if job.cluster:
        return job.cluster.gpus
    if not hardware.gpu_for(recipes.get(job.config, "trainer.accelerator", "auto")):
        return 0
    return 1 if str(recipes.get(job.config, "trainer.devices", 1)) == "1" else 2
