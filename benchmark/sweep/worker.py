"""What runs inside a sweep's child processes. Only they import torch."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from benchmark.sweep.plan import Job
from datamodules.utils.errors import DivergedError, InputError, UnsupportedError

LOG = "log.txt"
# By path, so that it is this copy whatever PATH, PYTHONPATH and the working folder hold.
ENTRY_POINT = Path(__file__).parents[2] / "nodulebench.py"
COMMAND = [sys.executable, "-P", str(ENTRY_POINT)]


def fit_arguments(job: Job) -> list[str]:
    return ["fit", "--config", json.dumps(job.config), "--run_folder", str(job.folder.resolve())]


def fit(job: Job, environment: Mapping[str, str]) -> None:
    from benchmark.training.commands import main

    os.environ.update(environment)
    _log_to(job.folder / LOG)
    sys.argv[1:] = fit_arguments(job)  # DDP starts its other processes from these
    try:
        main(sys.argv[1:])
    except (InputError, DivergedError, OSError) as error:
        sys.exit(f"Error: {error}")


def check(jobs: list[Job]) -> dict[Path, str] | InputError:
    """What is wrong with any job, or else why some cannot be supported."""
    from threadpoolctl import threadpool_limits

    from benchmark.training.commands import check_config

    unsupported = {}
    for job in jobs:
        try:
            with threadpool_limits(1):  # each core has a checker of its own
                check_config(job.config)
        except UnsupportedError as error:
            unsupported[job.folder] = str(error)
        except InputError as error:
            return InputError(f"{job.config['recipe']}: {error}")
    return unsupported


def _log_to(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
