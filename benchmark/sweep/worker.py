"""What runs inside a sweep's child processes. Only they import torch."""

import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmark.config.recipes import Config
from datamodules.utils.errors import DivergedError, InputError, UnsupportedError
from models.workload import PartSizes, Work


@dataclass(frozen=True)
class Checked:
    """What became of one config. At most one field is set."""

    refusal: str = ""
    unsupported: str = ""
    work: tuple[Work, ...] = ()


def run(arguments: Sequence[str], log: Path, environment: Mapping[str, str]) -> str:
    """Run a command. Returns why it failed, which a full disk would keep out of the log."""
    from benchmark.training.commands import main

    os.environ.update(environment)
    sys.argv[1:] = arguments  # DDP starts its other processes from these
    try:
        _log_to(log)
        main(sys.argv[1:])
    except Exception as error:
        is_explained = isinstance(error, InputError | DivergedError | OSError)
        with suppress(OSError):
            print(f"Error: {error}" if is_explained else traceback.format_exc(), flush=True)
        reason = str(error) if is_explained else f"{type(error).__name__}: {error}"
        return reason.strip().partition("\n")[0] or type(error).__name__
    return ""


def check(config: Config, is_dry_run: bool, sizes: PartSizes | None) -> Checked:
    """Find what bad input would break. With `sizes`, also estimate the job's cost.

    A dry run opens neither images nor weights, and times its steps with more care.
    """
    from benchmark.training import fit
    from benchmark.training.devices import use_threads
    from benchmark.training.estimate import estimate
    from benchmark.training.parser import RecipeCLI
    from models.training.loggers import quiet_lightning

    use_threads(1)  # each core has a checker of its own
    try:
        with quiet_lightning():
            cli = RecipeCLI([config])
            if is_dry_run:
                cli.build_trainer()
            else:
                fit.check(cli)
    except (InputError, OSError) as error:
        return _objection(config, error)
    try:
        return Checked(work=estimate(cli, sizes, is_rough=not is_dry_run) if sizes else ())
    except Exception as error:  # a user's network may raise anything, and its job will say so
        if is_dry_run:
            print(
                f"{config['recipe']} could not be timed, and is left out: {error}",
                file=sys.stderr,
            )
        return Checked()


def check_external(config: Config, source: str) -> Checked:
    """Whether the model that this config trains will be able to score another data set."""
    from benchmark.training import external
    from benchmark.training.devices import use_threads
    from benchmark.training.parser import RecipeCLI

    use_threads(1)
    try:
        external.check(RecipeCLI([config]), source)
    except (InputError, OSError) as error:
        return _objection(config, error)
    return Checked()


def _objection(config: Config, error: Exception) -> Checked:
    if isinstance(error, UnsupportedError):
        return Checked(unsupported=str(error))
    return Checked(refusal=f"{config['recipe']}: {error}")


def _log_to(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
