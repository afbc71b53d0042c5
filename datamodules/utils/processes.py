"""Spreading slow work over threads and child processes."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough to keep the threads busy; few enough that Ctrl-C is prompt and results do not pile up.
BATCH = 64
PARENT_POLL_SECONDS = 0.2


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], description: str
) -> Iterator[Result]:
    """`map`, in order, with a progress bar on a terminal. Image decoders release the GIL."""
    if not items:
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with progress, ThreadPoolExecutor(min(joblib.cpu_count(), 8)) as pool:
        task = progress.add_task(description, total=len(items))
        for start in range(0, len(items), BATCH):
            yield from pool.map(work, items[start : start + BATCH])
            progress.advance(task, BATCH)


def follow_parent() -> None:
    """In a child process: leave Ctrl-C to the parent, and exit with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # inherited objects are the parent's to free, and slow every collection
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
