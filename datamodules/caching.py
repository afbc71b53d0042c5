"""Slow results kept as JSON, and slow work spread over the processor's cores."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import joblib
from filelock import FileLock

from datamodules.storage import cache_folder, write_text

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough to keep the threads busy; few enough that Ctrl-C is prompt and results do not pile up.
BATCH = 64


def lock(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"))


def read_json(path: Path) -> Any:
    """A cache file's value, or None if it is absent or was cut short."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def cached_json(kind: str, key: str, compute: Callable[[], Any]) -> Any:
    path = cache_folder(kind) / f"{key}.json"
    with lock(path):
        if (stored := read_json(path)) is not None:
            return stored
        text = json.dumps(compute())
        write_text(path, text)
    return json.loads(text)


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
