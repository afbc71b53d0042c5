"""A sweep's progress and time left, as a bar on a terminal and one line per job anywhere."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from benchmark.sweep.tasks import Task


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class SweepProgress:
    def __init__(self, tasks: list[Task]) -> None:
        self.failures: dict[Task, str] = {}
        self.unfinished = set(tasks)
        self.running: dict[Task, float] = {}
        self.count, self.total = 0, sum(not task.is_preparation for task in tasks)
        self.began = time.monotonic()
        # Over the tasks that have ended: all seconds, and the successes' real and expected ones.
        self.spent = self.real = self.expected = 0.0
        self.console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self.bar = Progress(
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False),
            console=self.console,
            transient=True,
            disable=not self.console.is_terminal,
        )
        self.line = self.bar.add_task("", total=self.total)

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.bar.stop()

    def started(self, task: Task) -> None:
        self.running.setdefault(task, time.monotonic())

    def postponed(self, task: Task) -> None:
        self.running.pop(task, None)

    def refresh(self) -> None:
        if self.running and self.console.is_terminal:
            task = next(iter(self.running))
            last_line = task.printed().strip().rpartition("\n")[2]
            self.bar.update(self.line, description=f"{task.label}: {last_line}"[:80])

    def finished(self, task: Task, failure: str) -> None:
        took = time.monotonic() - self.running.pop(task)
        self.unfinished.remove(task)
        self.spent += took
        if failure:
            self.failures[task] = failure
        else:
            self.real, self.expected = self.real + took, self.expected + task.cost.seconds
        if task.is_preparation:
            return  # the jobs that needed it will meet any failure themselves
        self.count += 1
        self.bar.advance(self.line)
        outcome = f"FAILED: {failure} (see {task.log})" if failure else f"done in {_clock(took)}"
        if self.unfinished and self.expected:
            outcome += f"; about {_clock(self._seconds_left())} left"
        self.console.print(f"[{self.count}/{self.total}] {task.label}: {outcome}")

    def _seconds_left(self) -> float:
        """The expected times, at the pace and with the overlap of the tasks so far."""
        now, pace = time.monotonic(), self.real / self.expected
        so_far = {task: now - start for task, start in self.running.items()}
        left = [max(pace * one.cost.seconds - so_far.get(one, 0), 0) for one in self.unfinished]
        overlap = (self.spent + sum(so_far.values())) / (now - self.began)
        return max(sum(left) / max(overlap, 1), *left)
