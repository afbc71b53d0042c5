"""The local launcher: a fresh process per job, over this machine's GPUs or its CPU."""

import signal
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import joblib

from benchmark.config import recipes
from benchmark.sweep import worker
from benchmark.sweep.plan import Job
from benchmark.sweep.progress import SweepProgress, last_error
from benchmark.sweep.server import Server
from datamodules.utils import hardware
from datamodules.utils.errors import InputError

MEBIBYTES_PER_JOB = 10_000
CORES_PER_GPU_JOB = 3
MAX_CHECKERS = 8


@dataclass(frozen=True)
class Slot:
    """Room for one job, on one card or on whatever the job's own settings ask for."""

    gpu: str | None = None

    def environment(self) -> dict[str, str]:
        return {"CUDA_VISIBLE_DEVICES": self.gpu} if self.gpu else {}


def check(jobs: list[Job], server: Server) -> dict[Path, str]:
    """`worker.check`, in children, so that this process stays free of torch."""
    count = min(len(jobs), joblib.cpu_count(), MAX_CHECKERS)
    for share in range(count):
        server.submit(worker.check, jobs[share::count])
    unsupported: dict[Path, str] = {}
    for _ in range(count):
        outcome = server.next_outcome()
        assert outcome
        if isinstance(outcome.result, InputError):
            raise outcome.result
        # A crash is no verdict on the input: the job that causes it will fail alone.
        unsupported |= outcome.result or {}
    return unsupported


def slots(jobs: list[Job], share_cards: bool) -> list[Slot]:
    cards = hardware.gpus()
    one_card_each = all(
        recipes.get(job.config, "trainer.devices", 1) == 1
        and recipes.get(job.config, "trainer.accelerator") != "cpu"
        for job in jobs
    )
    if not (cards and one_card_each):
        return [Slot()]
    by_memory = min(card.mebibytes for card in cards) // MEBIBYTES_PER_JOB
    by_cores = joblib.cpu_count() // (CORES_PER_GPU_JOB * len(cards))
    per_card = max(1, min(by_memory, by_cores)) if share_cards else 1
    return [Slot(card.uuid) for card in cards] * per_card


def launch(jobs: list[Job], progress: SweepProgress, server: Server) -> None:
    shared, alone = slots(jobs, share_cards=True), slots(jobs, share_cards=False)
    crowded_out = _drain(jobs, shared, progress, server, retry=len(shared) > len(alone))
    _drain(crowded_out, alone, progress, server, retry=False)


def _drain(
    jobs: list[Job], room: list[Slot], progress: SweepProgress, server: Server, retry: bool
) -> list[Job]:
    """Run the jobs. With `retry`, return those that ran out of memory instead of failing them."""
    waiting, free, crowded_out = deque(jobs), deque(room), []
    running: dict[int, tuple[Job, Slot]] = {}
    while waiting or running:
        while waiting and free:
            job, slot = waiting.popleft(), free.popleft()
            running[server.submit(worker.fit, job, slot.environment())] = job, slot
            progress.started(job)
        outcome = server.next_outcome(timeout=1)
        progress.refresh()
        if not outcome:
            continue
        job, slot = running.pop(outcome.task)
        free.append(slot)
        failure = "" if job.done else _cause(job, outcome.status)
        if retry and "out of memory" in failure:
            progress.running.pop(job.folder)
            crowded_out.append(job)
        else:
            progress.finished(job, failure)
    return crowded_out


def _cause(job: Job, status: int | None) -> str:
    if status == -signal.SIGKILL:
        return "killed, most likely for running out of memory. Lower data.batch_size."
    if status is not None and status < 0:
        return f"ended by {signal.Signals(-status).name}"
    return last_error(job)
