"""What runs a task on a cluster's node, inside submitit's handling of signals."""

import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.sweep.tasks import COMMAND

# What Slurm sends before a job's time runs out. submitit answers it by requeueing the job.
WARNING = signal.SIGUSR2


def success_mark(logs: Path, job_id: str) -> Path:
    """Slurm forgets an ended job after some minutes, and not every cluster keeps accounts."""
    return logs / f"{job_id}.succeeded"


@dataclass(frozen=True)
class NodeCommand:
    """Running it again resumes it, so a requeue needs no other state."""

    arguments: tuple[str, ...]
    log: Path
    logs: Path
    uses_gpus: bool

    def __call__(self) -> None:
        from submitit import JobEnvironment

        self.log.parent.mkdir(parents=True, exist_ok=True)
        # Not every cluster hides the cards that a job did not ask for.
        environment = os.environ | ({} if self.uses_gpus else {"CUDA_VISIBLE_DEVICES": ""})
        with self.log.open("a") as log:
            command = [*COMMAND, *self.arguments]
            ended = subprocess.run(command, stdout=log, stderr=log, env=environment, check=False)
        job_id = JobEnvironment().job_id
        if ended.returncode == 0:
            success_mark(self.logs, job_id).touch()
            return
        if ended.returncode == -WARNING or _is_preempted(job_id):
            signal.raise_signal(WARNING)
        raise RuntimeError(f"The command ended with status {ended.returncode}. See {self.log}")

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _is_preempted(job_id: str) -> bool:
    """Under a grace time, pre-emption sends SIGTERM, as scancel does. Only Slurm can tell which."""
    query = ["squeue", "--noheader", "--all", f"--jobs={job_id}", "--Format=State,PreemptTime"]
    fields = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    return fields[:1] == ["RUNNING"] and any(map(str.isdigit, "".join(fields[1:])))
