"""The local launcher: a fresh process per task, over this machine's cores, memory and cards."""

import signal

from benchmark.sweep import worker
from benchmark.sweep.progress import SweepProgress
from benchmark.sweep.schedule import Machine, Schedule
from benchmark.sweep.server import Outcome, Server
from benchmark.sweep.tasks import Task

OUT_OF_MEMORY = ("out of memory", "allocate memory", "MemoryError")


def launch(tasks: list[Task], progress: SweepProgress, server: Server) -> None:
    machine = Machine.at_hand()
    crowded_out = _drain(Schedule(tasks, machine), progress, server)
    _drain(Schedule(crowded_out, machine.one_at_a_time()), progress, server)


def _drain(schedule: Schedule, progress: SweepProgress, server: Server) -> list[Task]:
    """Run the tasks. Those that ran out of memory beside others are returned, not failed."""
    submitted: dict[int, Task] = {}
    had_company: set[Task] = set()
    crowded_out = []
    while schedule.unfinished:
        while task := schedule.start_next():
            card = schedule.running[task]
            environment = {"CUDA_VISIBLE_DEVICES": card} if card else {}
            submitted[server.submit(worker.run, task.arguments, task.log, environment)] = task
            progress.started(task)
        if len(schedule.running) > 1:
            had_company.update(schedule.running)
        outcome = server.next_outcome(timeout=1)
        progress.refresh()
        if not outcome:
            continue
        schedule.finish(task := submitted.pop(outcome.ticket))
        failure = _failure(task, outcome)
        if task in had_company and any(sign in failure for sign in OUT_OF_MEMORY):
            progress.postponed(task)
            crowded_out.append(task)
        else:
            progress.finished(task, failure)
    return crowded_out


def _failure(task: Task, outcome: Outcome) -> str:
    if outcome.result is not None:
        return outcome.result
    if outcome.status == -signal.SIGKILL:
        return "killed, most likely for running out of memory. Lower data.batch_size."
    if outcome.status is not None and outcome.status < 0:
        return f"ended by {signal.Signals(-outcome.status).name}"
    return task.last_error()
