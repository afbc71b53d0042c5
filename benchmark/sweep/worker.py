"""What runs inside a sweep's child processes. Only they import torch."""

import json
import multiprocessing
import os
import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path

from benchmark import cli
from benchmark.sweep.plan import Job
from datamodules.errors import InputError, UnsupportedError
from models.processes import follow_parent

LOG = "log.txt"


def fit_arguments(job: Job) -> list[str]:
    return ["fit", "--config", json.dumps(job.config), "--run_folder", str(job.folder.resolve())]


def fit(job: Job, environment: Mapping[str, str]) -> None:
    follow_parent()
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)  # loader workers need no server of their own
    _log_to(job.folder / LOG)
    sys.argv[1:] = fit_arguments(job)  # DDP starts its other processes from these
    sys.exit(cli.main())


def send_check(jobs: list[Job], reply: Connection) -> None:
    from threadpoolctl import threadpool_limits

    follow_parent()
    threadpool_limits(1)  # each core has a checker of its own
    try:
        reply.send(check(jobs))
    except InputError as error:
        reply.send(error)


def check(jobs: list[Job]) -> dict[Path, str]:
    """Raise what is wrong with any job. Returns why some cannot be supported."""
    from benchmark.training.cli import check_config

    unsupported = {}
    for job in jobs:
        try:
            check_config(job.config)
        except UnsupportedError as error:
            unsupported[job.folder] = str(error)
        except InputError as error:
            raise InputError(f"{job.config['recipe']}: {error}") from error
    return unsupported


def _log_to(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
