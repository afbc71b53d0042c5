"""The options that `bench` and `table` share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchmark.sweep.plan import Sweep


def _count(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def add_sweep_arguments(parser: ArgumentParser, budget: str) -> None:
    many = {"nargs": "+", "action": "extend", "default": []}
    add = parser.add_argument
    add(
        "--data",
        metavar="DATA",
        help="a data set's name, NAME=FOLDER, a table, a data card, or a folder a class",
        **many,  # type: ignore[arg-type]
    )
    add("--budget", default=budget, help=f"quick, reduced, paper or a YAML file (default {budget})")
    add("--protocol", choices=["holdout", "cv5", "cv10", "official"], help="how data are split")
    add("--seeds", type=_count, default=1, metavar="N", help="training seeds (default 1)")
    add(
        "--set",
        metavar="KEY=VALUE",
        help="override a setting in every recipe, such as data.batch_size=8",
        **many,  # type: ignore[arg-type]
    )
    add("--out", type=Path, default=Path("results"), metavar="DIR", help="default: results")
    add("--dry-run", action="store_true", help="list the jobs and train nothing")


def sweep_from(args: Namespace) -> "Sweep":
    from benchmark.recipes import parse_settings
    from benchmark.sweep.plan import Sweep
    from datamodules.errors import InputError

    if args.out.exists() and not args.out.is_dir():
        raise InputError(f"--out {args.out} is a file. Name a folder.")
    return Sweep(args.out, args.budget, args.protocol, args.seeds, parse_settings(args.set))
