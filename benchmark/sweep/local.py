"""The local launcher: a fresh process a job, over this machine's GPUs or its CPU."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import joblib

from benchmark import recipes
from benchmark.sweep import worker
from benchmark.sweep.plan import Job
from benchmark.sweep.progress import SweepProgress, last_error
from datamodules.errors import InputError
from models import hardware

MEBIBYTES_A_JOB = 10_000
CORES_A_GPU_JOB = 3
MOST_CHECKERS = 8


@dataclass(frozen=True)
class Slot:
    """Room for one job, on one card or on whatever the job's own settings ask for."""

    gpu: str | None = None

    def environment(self) -> dict[str, str]:
        return {"CUDA_VISIBLE_DEVICES": self.gpu} if self.gpu else {}


def start_server() -> None:
    """Children fork from one server, which imports Lightning while this process goes on."""
    os.environ["PYTHONSAFEPATH"] = "1"  # a user's own models/ folder must not shadow ours
    forkserver.set_forkserver_preload(["benchmark.training.cli", "models.classifier"])
    forkserver.ensure_running()


def _start(target: Callable[..., None], *arguments: object) -> BaseProcess:
    process = multiprocessing.get_context("forkserver").Process(target=target, args=arguments)
    process.start()
    return process


def check(jobs: list[Job]) -> dict[Path, str]:
    """`worker.check`, in children, so that this process stays free of torch."""
    count = min(len(jobs), joblib.cpu_count(), MOST_CHECKERS)
    unsupported: dict[Path, str] = {}
    with ExitStack() as children:
        replies = [_start_check(jobs[share::count], children) for share in range(count)]
        for receiver in replies:
            # A crash is no verdict on the input: the job that causes it will fail alone.
            with suppress(EOFError):
                if isinstance(reply := receiver.recv(), InputError):
                    raise reply
                unsupported |= reply
    return unsupported


def _start_check(jobs: list[Job], children: ExitStack) -> Connection:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = _start(worker.send_check, jobs, sender)
    children.callback(process.join)
    children.callback(process.kill)
    sender.close()
    return receiver


def slots(jobs: list[Job], share_cards: bool) -> list[Slot]:
    cards = hardware.gpus()
    one_card_each = all(
        recipes.get(job.config, "trainer.devices", 1) == 1
        and recipes.get(job.config, "trainer.accelerator") != "cpu"
        for job in jobs
    )
    if not (cards and one_card_each):
        return [Slot()]
    by_memory = min(card.mebibytes for card in cards) // MEBIBYTES_A_JOB
    by_cores = joblib.cpu_count() // (CORES_A_GPU_JOB * len(cards))
    a_card = max(1, min(by_memory, by_cores)) if share_cards else 1
    return [Slot(card.uuid) for card in cards] * a_card


def launch(jobs: list[Job], progress: SweepProgress) -> None:
    shared, alone = slots(jobs, share_cards=True), slots(jobs, share_cards=False)
    crowded_out = _drain(jobs, shared, progress, retry=len(shared) > len(alone))
    _drain(crowded_out, alone, progress, retry=False)


def _drain(jobs: list[Job], room: list[Slot], progress: SweepProgress, retry: bool) -> list[Job]:
    """Run the jobs. With `retry`, return those that ran out of memory instead of failing them."""
    waiting, free, crowded_out = deque(jobs), deque(room), []
    running: dict[BaseProcess, tuple[Job, Slot]] = {}
    try:
        while waiting or running:
            while waiting and free:
                job, slot = waiting.popleft(), free.popleft()
                running[_start(worker.fit, job, slot.environment())] = job, slot
                progress.started(job)
            wait([process.sentinel for process in running], timeout=1)
            progress.refresh()
            for process in [process for process in running if not process.is_alive()]:
                job, slot = running.pop(process)
                free.append(slot)
                failure = "" if job.done else _cause(job, process.exitcode)
                if retry and "out of memory" in failure:
                    progress.running.pop(job.folder)
                    crowded_out.append(job)
                else:
                    progress.finished(job, failure)
    finally:
        for process in running:
            process.kill()
            process.join()
    return crowded_out


def _cause(job: Job, status: int | None) -> str:
    if status == -signal.SIGKILL:
        return "killed, most likely for running out of memory. Lower data.batch_size."
    if status is not None and status < 0:
        return f"ended by {signal.Signals(-status).name}"
    return last_error(job)
