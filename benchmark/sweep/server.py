"""One helper process that imports Lightning once, and forks a child for each call.

multiprocessing's own fork server would outlive the sweep, and run the caller's script again.
"""

import gc
import multiprocessing
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from benchmark.sweep.tasks import COMMAND, ENTRY_POINT
from datamodules.utils.keys import PACKAGES, source_key
from datamodules.utils.processes import follow_parent
from datamodules.utils.system import require_supported_system

# Each job fills a new heap, which huge pages do with far fewer page faults. Other C libraries
# ignore the setting, and a user's own comes later, so that it wins.
HUGE_PAGES = "glibc.malloc.hugetlb=1"


@dataclass(frozen=True)
class Outcome:
    ticket: int
    # What the function returned. None if the process died first.
    result: Any
    status: int | None


class Server:
    """The sweep's end of the helper. Closing it ends every child."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.submitted = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.connection.close()

    def start(self) -> None:
        """It returns at once, so that the import overlaps the caller's own work."""
        require_supported_system()
        tunables = ":".join(filter(None, [HUGE_PAGES, os.environ.get("GLIBC_TUNABLES")]))
        environment = os.environ | {"GLIBC_TUNABLES": tunables}
        environment.pop("SLURM_STEP_NUM_TASKS", None)  # srun's tasks are sweeps, not a job's ranks
        self.connection, theirs = multiprocessing.Pipe()
        # The helper inherits the mask, so Ctrl-C cannot reach it before it has chosen to ignore it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self.process = subprocess.Popen(
                [*COMMAND, "_serve", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=environment,
            )
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> int:
        self.submitted += 1
        with _reaching_the_helper():
            self.connection.send((self.submitted, function, arguments))
        return self.submitted

    def next_outcome(self, timeout: float | None = None) -> Outcome | None:
        with _reaching_the_helper():
            return self.connection.recv() if self.connection.poll(timeout) else None

    def map(
        self, function: Callable[..., Any], calls: Sequence[tuple], at_once: int
    ) -> Iterator[tuple[int, Any]]:
        """Each call's position and result, as it ends."""
        waiting, running = list(enumerate(calls)), dict[int, int]()
        while waiting or running:
            while waiting and len(running) < at_once:
                position, arguments = waiting.pop(0)
                running[self.submit(function, *arguments)] = position
            if outcome := self.next_outcome():
                yield running.pop(outcome.ticket), outcome.result


@contextmanager
def _reaching_the_helper() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError) as error:
        raise OSError("The process that starts the jobs has ended unexpectedly.") from error


def serve(descriptor: int) -> None:
    """The helper's own loop, which ends when the sweep does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # importing makes many objects and little garbage
    import_module("benchmark.training.commands")
    # Every job needs the keys of this code. They are remembered by content, so edits still show.
    source_key(*(ENTRY_POINT.with_name(package) for package in PACKAGES))
    gc.freeze()
    gc.enable()
    sweep, context = Connection(descriptor), multiprocessing.get_context("fork")
    children: dict[Any, tuple[int, Any]] = {}
    with suppress(EOFError, ConnectionError):
        while True:
            ready: Any = wait([sweep, *children])[0]
            if ready is sweep:
                ticket, function, arguments = sweep.recv()
                receiver, sender = context.Pipe(duplex=False)
                with sender:
                    child = context.Process(target=_run, args=(sweep, sender, function, arguments))
                    child.start()
                children[receiver] = ticket, child
                continue
            (ticket, child), result = children.pop(ready), None
            with ready, suppress(EOFError):
                result = ready.recv()
            child.join()
            sweep.send(Outcome(ticket, result, child.exitcode))
    for _, child in children.values():
        child.kill()


def _run(
    sweep: Connection, reply: Connection, function: Callable[..., Any], arguments: Any
) -> None:
    sweep.close()
    follow_parent()
    reply.send(function(*arguments))
