"""One helper process that imports Lightning once, and forks a child for each task.

multiprocessing's own fork server would outlive the sweep, and run the caller's script again.
"""

import multiprocessing
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from benchmark.sweep.worker import COMMAND
from datamodules.utils.processes import follow_parent


@dataclass(frozen=True)
class Outcome:
    task: int
    # What the function returned. None if the process died first.
    result: Any
    status: int | None


class Server:
    """The sweep's end of the helper. Closing it ends every task."""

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
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            command = [*COMMAND, "_serve", str(theirs.fileno())]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]
            )

    def submit(self, function: Callable[..., Any], *arguments: Any) -> int:
        self.submitted += 1
        self.connection.send((self.submitted, function, arguments))
        return self.submitted

    def next_outcome(self, timeout: float | None = None) -> Outcome | None:
        try:
            return self.connection.recv() if self.connection.poll(timeout) else None
        except (EOFError, ConnectionError) as error:
            raise OSError("The process that starts the jobs has ended unexpectedly.") from error


def serve(descriptor: int) -> None:
    """The helper's own loop, which ends when the sweep does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_module("benchmark.training.commands")
    sweep, context = Connection(descriptor), multiprocessing.get_context("fork")
    children: dict[Any, tuple[int, Any]] = {}
    with suppress(EOFError, ConnectionError):
        while True:
            ready: Any = wait([sweep, *children])[0]
            if ready is sweep:
                task, function, arguments = sweep.recv()
                receiver, sender = context.Pipe(duplex=False)
                with sender:
                    child = context.Process(target=_run, args=(sweep, sender, function, arguments))
                    child.start()
                children[receiver] = task, child
                continue
            (task, child), result = children.pop(ready), None
            with ready, suppress(EOFError):
                result = ready.recv()
            child.join()
            sweep.send(Outcome(task, result, child.exitcode))
    for _, child in children.values():
        child.kill()


def _run(
    sweep: Connection, reply: Connection, function: Callable[..., Any], arguments: Any
) -> None:
    sweep.close()
    follow_parent()
    reply.send(function(*arguments))
