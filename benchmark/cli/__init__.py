"""The `nodulebench` and `lightning` commands: parse, dispatch, and set the exit status."""

import argparse
import io
import os
import select
import signal
import sys
from importlib import import_module

from benchmark.cli.interrupts import STOPPED, Interrupts
from datamodules.utils.errors import DivergedError, InputError
from datamodules.utils.system import require_supported_system

COMMANDS = {
    "bench": "Sweep recipes across data sets and print the comparison table",
    "table": "List the papers' tables, or rerun one beside its printed values",
    "report": "Score and compare output folders or predictions files",
    "datasets": "Show which data sets are present and how to get the rest",
    "download": "Fetch a public data set",
    "audit": "Check a data set for duplicates, leaks and shortcuts",
    "apply": "Score new cases with a trained run, or with its folds as an ensemble",
    "explain": "Draw a trained run's heat maps",
    "tune": "Search a recipe's settings on validation AUROC, and write a new recipe",
    "clean": "List superseded runs and stale cache entries, or delete them",
}
LIGHTNING_COMMANDS = {
    "fit": "Train one recipe on one split and write a run folder",
    "validate": "Score a checkpoint on the validation part",
    "test": "Score a checkpoint on the test part",
    "predict": "Write a checkpoint's predictions",
}
STDOUT = 1


def dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["_serve"]:  # how a sweep starts its helper process
        import_module("benchmark.sweep.server").serve(int(arguments[1]))
        return 0
    parser = argparse.ArgumentParser(
        description="Benchmark nodule classifiers on CT, X-ray and ultrasound."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=summary, description=summary)
        for name, summary in (COMMANDS | LIGHTNING_COMMANDS).items()
    }
    if not arguments:
        parser.print_help(sys.stderr)
        return 2
    name = parser.parse_args(arguments[:1]).command
    require_supported_system()
    if name in LIGHTNING_COMMANDS:
        return import_module("benchmark.training.commands").main(arguments)
    command = import_module(f"benchmark.cli.{name}")
    command.add_arguments(parsers[name])
    return command.run(parsers[name].parse_args(arguments[1:]))


def main(arguments: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name in any script must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            with Interrupts():
                return dispatch(sys.argv[1:] if arguments is None else arguments)
        finally:
            sys.stdout.flush()  # left to the interpreter's exit, its failure cannot be handled
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except (OSError, DivergedError) as error:
        if isinstance(error, BrokenPipeError) and _reader_has_left():
            os.dup2(os.open(os.devnull, os.O_WRONLY), STDOUT)  # exiting flushes once more
            return 128 + signal.SIGPIPE
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(STOPPED, file=sys.stderr)
        return 128 + signal.SIGINT
    except SystemExit as stop:
        if stop.code is not None:
            raise
        print(STOPPED, file=sys.stderr)  # Lightning answers SIGTERM with the status of a success
        return 128 + signal.SIGTERM


def _reader_has_left() -> bool:
    """As `head` does. A broken pipe to a job or a server is a real error."""
    watcher = select.poll()
    watcher.register(STDOUT, select.POLLERR | select.POLLHUP)
    return bool(watcher.poll(0))
