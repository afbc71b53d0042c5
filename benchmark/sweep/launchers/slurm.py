"""The Slurm launcher: job arrays through submitit, which requeues what is pre-empted."""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmark.config import recipes
from benchmark.sweep.plan import Cluster, Job
from benchmark.sweep.progress import SweepProgress, last_error
from benchmark.sweep.worker import COMMAND, ENTRY_POINT, LOG, fit_arguments
from datamodules.utils.errors import InputError

POLL_SECONDS = 5
MAX_TIMEOUTS = 20


class Task:
    """One `lightning fit`. Starting it again resumes it, so a requeue needs no other state."""

    def __init__(self, job: Job, stages_only: bool = False) -> None:
        self.arguments = fit_arguments(job)
        if stages_only:
            self.arguments.append("--stages_only")
        self.log = job.folder.resolve() / LOG

    def __call__(self) -> None:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        # Under this name Lightning leaves requeueing and starting processes to us.
        environment = os.environ | {"SLURM_JOB_NAME": "interactive"}
        command = [*COMMAND, *self.arguments]
        with self.log.open("a") as log:
            subprocess.run(command, stdout=log, stderr=log, env=environment, check=False)

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def require_slurm(submitting: bool) -> None:
    if not find_spec("submitit"):
        raise InputError('Slurm needs an extra: pip install ".[slurm]".')
    if submitting and not shutil.which("sbatch"):
        raise InputError("Slurm needs sbatch. Run this on the cluster's login node.")


def leaders(jobs: list[Job]) -> list[Job]:
    """The first of each group of jobs that can share stages: one paper, split and seed."""
    groups = defaultdict(list)
    for job in jobs:
        module = job.config["model"]["class_path"].rpartition(".")[0]
        data = [recipes.get(job.config, f"data.{name}") for name in ("source", "split")]
        groups[repr([module, data, job.config["seed_everything"]])].append(job)
    return [group[0] for group in groups.values() if len(group) > 1]


def launch(jobs: list[Job], progress: SweepProgress) -> None:
    cluster, logs = jobs[0].cluster, jobs[0].folder.parents[3] / "slurm"
    assert cluster is not None
    submitted: list[str] = []
    try:
        submitted += _submit([Task(job, True) for job in leaders(jobs)], cluster, logs, after=[])
        ids = _submit([Task(job) for job in jobs], cluster, logs, after=submitted)
        submitted += ids
        progress.console.print(f"Submitted Slurm job {', '.join(_arrays(submitted))}.")
        _follow(dict(zip(ids, jobs, strict=True)), progress, logs)
    except BaseException:
        if submitted:
            subprocess.run(["scancel", *_arrays(submitted)], check=False)
        raise


def _arrays(ids: list[str]) -> list[str]:
    return sorted({task.partition("_")[0] for task in ids})


def _submit(tasks: list[Task], cluster: Cluster, logs: Path, after: list[str]) -> list[str]:
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError

    if not tasks:
        return []
    # A user's own models/ folder must not hide ours, from the working folder or from PYTHONPATH.
    ours_first = (
        f"export PYTHONPATH={shlex.quote(str(ENTRY_POINT.parent))}${{PYTHONPATH:+:$PYTHONPATH}}"
    )
    executor = SlurmExecutor(logs, MAX_TIMEOUTS, python=f"{shlex.quote(sys.executable)} -P")
    executor.update_parameters(
        job_name="nodulebench",
        setup=[ours_first],
        partition=cluster.partition,
        time=cluster.minutes,
        gpus_per_node=cluster.gpus or None,
        cpus_per_task=cluster.cpus,
        mem=cluster.gigabytes and f"{cluster.gigabytes}G",
        array_parallelism=cluster.at_once,
        dependency=":".join(["afterany", *_arrays(after)]) if after else None,
    )
    try:
        return [task.job_id for task in executor.submit_array(tasks)]
    except FailedJobError as error:
        raise InputError(
            f"Slurm refused the jobs: {error}\nCheck --partition, --time, --gpus and --cpus."
        ) from error


def _follow(waiting: dict[str, Job], progress: SweepProgress, logs: Path) -> None:
    """Asks squeue, since sacct needs accounting, which some clusters lack."""
    query = ["squeue", "--noheader", "--array", "--format=%i %T", f"--user={getpass.getuser()}"]
    while waiting:
        time.sleep(POLL_SECONDS)
        listing = subprocess.run(query, capture_output=True, text=True, check=False)
        if listing.returncode:
            continue  # a busy controller has not ended any job
        states = dict(line.split() for line in listing.stdout.splitlines())
        for task, job in list(waiting.items()):
            if states.get(task) != "PENDING":
                progress.started(job)
            if task not in states:
                del waiting[task]
                cause = last_error(job)
                progress.finished(job, "" if job.done else f"{cause} (Slurm job {task} in {logs})")
        progress.refresh()
