"""Programs that take turns, so that a machine whose speed drifts treats them alike."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack

YIELDED = "waiting for a turn\n"


def wait_for_turn():
    print(YIELDED, end="", flush=True)
    input()


def take_turns(*commands):
    """Start all, then let one at a time run from a `wait_for_turn` to its next.

    Returns the last line that each printed.
    """
    with ExitStack() as stack:
        running, waiting, last_lines = {}, set(), [""] * len(commands)
        for number, command in enumerate(commands):
            errors = stack.enter_context(tempfile.TemporaryFile("w+"))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
            process = stack.enter_context(subprocess.Popen(map(str, command), text=True, **pipes))
            stack.callback(process.kill)
            running[number] = process, errors
        while running:
            for number, (process, errors) in list(running.items()):
                if number in waiting:
                    print(file=process.stdin, flush=True)
                for line in process.stdout:
                    if line.endswith(YIELDED):
                        waiting.add(number)
                        break
                    last_lines[number] = line
                else:
                    del running[number]
                    if process.wait():
                        errors.seek(0)
                        sys.exit(f"{commands[number]} failed:\n{errors.read()}")
    return last_lines
