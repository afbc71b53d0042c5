"""A sweep's progress and time left, as a bar on a terminal and one line per job anywhere."""

import re
import time
from datetime import timedelta
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from benchmark.sweep.plan import Job
from benchmark.sweep.worker import LOG

ERROR = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)


def _log(job: Job) -> str:
    path = job.folder / LOG
    return path.read_text(errors="replace") if path.exists() else ""


def last_line(job: Job) -> str:
    return _log(job).strip().rpartition("\n")[2]


def last_error(job: Job) -> str:
    """Not simply the last line, since another sweep may be trying the same job."""
    errors = ERROR.findall(_log(job))
    return errors[-1].removeprefix("Error: ") if errors else "it ended without a result"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class SweepProgress:
    def __init__(self, jobs: list[Job]) -> None:
        self.failures: dict[Path, str] = {}
        self.unfinished = {job.folder: job for job in jobs}
        self.running: dict[Path, float] = {}
        self.seconds: dict[str, list[float]] = {}
        self.total, self.began = len(jobs), time.monotonic()
        self.console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self.bar = Progress(
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False),
            console=self.console,
            transient=True,
            disable=not self.console.is_terminal,
        )
        self.task = self.bar.add_task("", total=self.total)

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.bar.stop()

    def started(self, job: Job) -> None:
        self.running.setdefault(job.folder, time.monotonic())

    def refresh(self) -> None:
        if self.running:
            job = self.unfinished[next(iter(self.running))]
            self.bar.update(self.task, description=f"{job.config['recipe']}: {last_line(job)[:50]}")

    def finished(self, job: Job, failure: str) -> None:
        took = time.monotonic() - self.running.pop(job.folder)
        del self.unfinished[job.folder]
        self.seconds.setdefault(job.config["recipe"], []).append(took)
        self.bar.advance(self.task)
        outcome = f"done in {_clock(took)}"
        if failure:
            self.failures[job.folder] = failure
            outcome = f"FAILED: {failure} (see {job.folder / LOG})"
        left = f"; about {_clock(self._seconds_left())} left" if self.unfinished else ""
        count = self.total - len(self.unfinished)
        self.console.print(f"[{count}/{self.total}] {job.label}: {outcome}{left}")

    def _seconds_left(self) -> float:
        """A job takes what its recipe's others took, or else what the average job took."""
        everything = [took for times in self.seconds.values() for took in times]
        expected = [
            self.seconds.get(j.config["recipe"], everything) for j in self.unfinished.values()
        ]
        overlap = sum(everything) / (time.monotonic() - self.began)
        return sum(sum(times) / len(times) for times in expected) / max(overlap, 1)
