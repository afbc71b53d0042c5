"""What every part of `make speed` shares. A part is a module with `measure(folder) -> [Result]`."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

NODULEBENCH = str(Path(sys.executable).with_name("nodulebench"))


@dataclass(frozen=True)
class Result:
    """The product against one baseline, or, without one, against a limit."""

    work: str
    product: float
    baseline: float | None
    against: str
    # The least ratio of baseline to product. Without a baseline, the most that it may take.
    reach: float | None
    unit: str = "s"

    @property
    def met(self):
        if self.baseline is None:
            return self.product <= self.reach
        return self.baseline / self.product >= self.reach


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def call(*command):
    """Run a command, and return what it printed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
