"""The Slurm launcher: job arrays through submitit, followed with squeue."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmark.sweep.cluster import Cluster
from benchmark.sweep.launchers.slurm_node import NodeCommand, success_mark
from benchmark.sweep.progress import SweepProgress
from benchmark.sweep.tasks import ENTRY_POINT, Task, longest_first
from datamodules.utils.errors import InputError

POLL_SECONDS = 5
MAX_TIMEOUTS = 20
# Slurm's default MaxArraySize allows one more.
MAX_ARRAY = 1000
# How sbatch refuses an array that is too long, or more jobs than a user may queue.
TOO_MANY = re.compile(r"Invalid job array specification|MaxSubmit|GrpSubmit")
# The states in which a job has ended. Those without words leave the cause to its log.
ENDINGS = {
    "COMPLETED": "",
    "FAILED": "",
    "OUT_OF_MEMORY": "it ran out of memory. Raise --memory",
    "TIMEOUT": "it ran out of time. Raise --time",
    "CANCELLED": "it was cancelled",
    "PREEMPTED": "it was pre-empted, and the cluster did not requeue it",
    "DEADLINE": "it missed its deadline",
    "NODE_FAIL": "its node failed",
    "BOOT_FAIL": "its node failed",
}


class RefusedError(InputError):
    """sbatch did not accept an array."""


def require_slurm(submitting: bool) -> None:
    if not find_spec("submitit"):
        raise InputError('Slurm needs an extra: pip install ".[slurm]".')
    if submitting and not shutil.which("sbatch"):
        raise InputError("Slurm needs sbatch. Run this on the cluster's login node.")


def launch(tasks: list[Task], progress: SweepProgress, cluster: Cluster, logs: Path) -> None:
    if re.search(r"[%\\\n]", str(logs := logs.resolve())):
        raise InputError(f"Slurm cannot write to {logs}. Name a folder without % or \\.")
    queue, waiting = _Queue(cluster, logs, progress), _waves(tasks)
    try:
        while waiting or queue.jobs:
            queue.submit_what_fits(waiting)
            time.sleep(POLL_SECONDS)
            queue.poll()
    except BaseException:
        if queue.jobs:
            subprocess.run(["scancel", *queue.arrays()], check=False)
        raise


def _waves(tasks: list[Task]) -> list[list[Task]]:
    """An array has one dependency, so its tasks must be alike in what they wait for."""
    awaited = {earlier for task in tasks for earlier in task.after}

    def depth(task: Task) -> int:
        return max((1 + depth(earlier) for earlier in task.after), default=0)

    def place(task: Task) -> tuple[int, bool]:
        return depth(task), task not in awaited

    return [list(wave) for _, wave in groupby(sorted(longest_first(tasks), key=place), place)]


class _Queue:
    """The sweep's jobs that Slurm holds."""

    def __init__(self, cluster: Cluster, logs: Path, progress: SweepProgress) -> None:
        self.cluster, self.logs, self.progress = cluster, logs, progress
        self.jobs: dict[str, Task] = {}
        self.array_size = MAX_ARRAY
        # After a refusal for too many jobs: how many were queued then.
        self.full_at: int | None = None
        self.is_unreachable = False

    def arrays(self, tasks: set[Task] | None = None) -> list[str]:
        own = (job for job, task in self.jobs.items() if tasks is None or task in tasks)
        return sorted({job.partition("_")[0] for job in own})

    def submit_what_fits(self, waves: list[list[Task]]) -> None:
        """Takes the tasks that it submits out of `waves`."""
        while waves and (self.full_at is None or len(self.jobs) < self.full_at):
            chunk = waves[0][: self.array_size]
            try:
                self._submit(chunk)
            except RefusedError as error:
                is_alone = len(chunk) == 1 and not self.jobs
                if is_alone or not TOO_MANY.search(str(error)):
                    raise
                if self.jobs and "array" not in str(error):
                    self.full_at = len(self.jobs)
                else:
                    self.array_size = len(chunk) // 2
                continue
            self.full_at = None
            del waves[0][: len(chunk)]
            if not waves[0]:
                del waves[0]

    def _submit(self, tasks: list[Task]) -> None:
        from submitit import SlurmExecutor
        from submitit.core.utils import FailedJobError

        cluster = self.cluster
        # Each array has its own limit, so beyond `at_once` it must wait for the others.
        is_crowded = len(self.jobs) + len(tasks) > cluster.at_once
        after = self.arrays(None if is_crowded else {one for task in tasks for one in task.after})
        options: dict[str, Any] = cluster.options()
        if "no-requeue" not in options:
            options["requeue"] = True
        cpus = options.pop("cpus-per-task", cluster.cpus)
        conditions = [
            options.pop("dependency", ""),
            ":".join(["afterany", *after]) if after else "",
        ]
        names_gpus = any(name.startswith("gpus") for name in options) or "gpu" in str(
            options.get("gres")
        )
        # A user's own models/ folder must not hide ours, from the working folder or PYTHONPATH.
        ours = shlex.quote(str(ENTRY_POINT.parent))
        executor = SlurmExecutor(
            self.logs, MAX_TIMEOUTS, python=f"{shlex.quote(sys.executable)} -P"
        )
        executor.update_parameters(
            job_name="nodulebench",
            setup=[f"export PYTHONPATH={ours}${{PYTHONPATH:+:$PYTHONPATH}}"],
            time=cluster.minutes,
            gpus_per_node=None if names_gpus else cluster.gpus or None,
            cpus_per_task=cpus,
            srun_args=["--ntasks=1", f"--cpus-per-task={cpus}"],  # Slurm 22.05 does not pass it on
            mem=cluster.gigabytes and f"{cluster.gigabytes}G",
            array_parallelism=cluster.at_once,
            dependency=",".join(filter(None, conditions)) or None,
            wckey=None,  # submitit's own is refused where keys are enforced
            additional_parameters={name.replace("-", "_"): one for name, one in options.items()},
        )
        commands = [NodeCommand(t.arguments, t.log, self.logs, cluster.gpus > 0) for t in tasks]
        try:
            with _outside_any_allocation():
                ids = [job.job_id for job in executor.submit_array(commands)]
        except FailedJobError as error:
            raise RefusedError(
                f"Slurm refused the jobs: {str(error).strip()}\n"
                "Check --partition, --time, --gpus, --cpus, --memory and --sbatch."
            ) from error
        self.jobs |= dict(zip(ids, tasks, strict=True))
        array = ids[0].partition("_")[0]
        self.progress.console.print(f"Submitted Slurm job {array}, with {len(ids)} tasks.")

    def poll(self) -> None:
        """Asks squeue, since sacct needs accounting, which some clusters lack."""
        query = ["squeue", "--noheader", "--array", "--all", "--states=all", "--format=%i %T"]
        own = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        listing = subprocess.run(
            [*query, f"--user={os.getuid()}"], capture_output=True, text=True, env=own, check=False
        )
        was_unreachable, self.is_unreachable = self.is_unreachable, bool(listing.returncode)
        if self.is_unreachable:  # a busy controller has not ended any job
            if not was_unreachable:
                self.progress.console.print(f"Waiting for Slurm: {listing.stderr.strip()}")
            return
        states = dict(line.split() for line in listing.stdout.splitlines())
        for job, task in list(self.jobs.items()):
            if (state := states.get(job)) == "PENDING":
                self.progress.postponed(task)
                continue
            self.progress.started(task)
            if state is None or state in ENDINGS:
                del self.jobs[job]
                self.progress.finished(task, self._failure(job, task, state))
        self.progress.refresh()

    def _failure(self, job: str, task: Task, state: str | None) -> str:
        if state == "COMPLETED" or (state is None and success_mark(self.logs, job).exists()):
            return ""
        return f"{ENDINGS.get(state or '') or task.last_error()} (Slurm job {job})"


@contextmanager
def _outside_any_allocation() -> Iterator[None]:
    """Submitted from within a job, srun would take that job's tasks, memory and CPU binding."""
    inherited = ("SLURM_", "SLURMD_", "SRUN_") if "SLURM_JOB_ID" in os.environ else ()
    kept = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")
    names = [one for one in os.environ if one.startswith(inherited) and not one.startswith(kept)]
    removed = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(removed)
