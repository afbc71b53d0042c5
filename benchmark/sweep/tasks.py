"""All that a launcher knows of a piece of work: its command, its cost and its prerequisites."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

# By path, so that it is this copy whatever PATH, PYTHONPATH and the working folder hold.
ENTRY_POINT = Path(__file__).parents[2] / "nodulebench.py"
COMMAND = [sys.executable, "-P", str(ENTRY_POINT)]
ERROR = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)


@dataclass(frozen=True)
class Cost:
    """What a task holds while it runs, and for how long it is expected to."""

    seconds: float
    cores: int = 1
    mebibytes: float = 0
    # One of the machine's cards, or all of them for a task that chooses its own.
    gpus: int = 0


@dataclass(frozen=True, eq=False)
class Task:
    """It succeeds if its command exits with status 0. Running it again resumes it."""

    label: str
    # Those of the `nodulebench` command.
    arguments: tuple[str, ...]
    log: Path
    cost: Cost
    # It starts once these have ended, whether or not they succeeded.
    after: tuple["Task", ...] = ()
    # It only prepares for others, so it is not counted among the sweep's jobs.
    is_preparation: bool = False

    def printed(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def last_error(self) -> str:
        """Not simply the last line, since another sweep may be trying the same task."""
        errors = ERROR.findall(self.printed())
        return errors[-1].removeprefix("Error: ") if errors else "it ended without a result"


def longest_first(tasks: list[Task]) -> list[Task]:
    """By the time from a task's start to the end of the last task that waits for it."""
    span = {task: task.cost.seconds for task in tasks}

    def extend(task: Task) -> None:
        for earlier in filter(span.__contains__, task.after):
            span[earlier] = max(span[earlier], earlier.cost.seconds + span[task])
            extend(earlier)

    for task in tasks:
        extend(task)
    return sorted(tasks, key=span.__getitem__, reverse=True)
