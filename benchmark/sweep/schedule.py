"""Which task starts next on one machine. The launcher follows it, and `--dry-run` replays it."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import joblib

from benchmark.sweep.tasks import Task, longest_first
from datamodules.utils import hardware

GPU_MEBIBYTES_PER_TASK = 10_000
CORES_PER_GPU_TASK = 3
# The rest is for the sweep itself, and for estimates that were too low.
USABLE_MEMORY = 0.8


@dataclass(frozen=True)
class Machine:
    cores: int
    mebibytes: float
    cards: tuple[str, ...] = ()
    tasks_per_card: int = 1

    @classmethod
    def at_hand(cls) -> Self:
        cards, memory = hardware.gpus(), USABLE_MEMORY * hardware.free_mebibytes()
        if not cards:
            return cls(hardware.cores(), memory)
        by_memory = min(card.mebibytes for card in cards) // GPU_MEBIBYTES_PER_TASK
        by_cores = joblib.cpu_count() // (CORES_PER_GPU_TASK * len(cards))
        per_card = max(1, min(by_memory, by_cores))
        return cls(hardware.cores(), memory, tuple(card.uuid for card in cards), per_card)

    def one_at_a_time(self) -> Self:
        return replace(self, mebibytes=-1)


class Schedule:
    """Longest first, as far as cores, memory and cards allow. A task alone always fits."""

    def __init__(self, tasks: list[Task], machine: Machine) -> None:
        self.machine, self.waiting = machine, longest_first(tasks)
        self.unfinished = set(tasks)
        # The card that each running task was given, if any.
        self.running: dict[Task, str | None] = {}

    def start_next(self) -> Task | None:
        """Shorter tasks do not overtake one that lacks room, or it might wait to the very end."""
        task = next((one for one in self.waiting if self.unfinished.isdisjoint(one.after)), None)
        if task is None or (self.running and not self._fits(task)):
            return None
        self.waiting.remove(task)
        self.running[task] = self._emptiest_card() if task.cost.gpus == 1 else None
        return task

    def finish(self, task: Task) -> None:
        del self.running[task]
        self.unfinished.remove(task)

    def _fits(self, task: Task) -> bool:
        costs, machine = [one.cost for one in (*self.running, task)], self.machine
        cards = sum(cost.gpus for cost in costs)
        return (
            sum(cost.cores for cost in costs if not cost.gpus) <= machine.cores
            and sum(cost.mebibytes for cost in costs) <= machine.mebibytes
            and cards <= len(machine.cards) * machine.tasks_per_card
            and all(cost.gpus <= 1 for cost in costs)
        )

    def _emptiest_card(self) -> str | None:
        load = Counter(self.running.values())
        return min(self.machine.cards, key=load.__getitem__, default=None)


def makespan(tasks: list[Task], machine: Machine) -> float:
    """The seconds until the last task ends, if each takes what it is expected to."""
    schedule, now, ends = Schedule(tasks, machine), 0.0, dict[Task, float]()
    while schedule.unfinished:
        while task := schedule.start_next():
            ends[task] = now + task.cost.seconds
        first = min(ends, key=ends.__getitem__)
        now = ends.pop(first)
        schedule.finish(first)
    return now
