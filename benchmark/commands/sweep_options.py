"""The options that `bench` and `table` share."""

import shutil
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchmark.sweep.plan import Sweep


def count(text: str) -> int:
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
    add("--seeds", type=count, default=1, metavar="N", help="training seeds (default 1)")
    add(
        "--set",
        metavar="KEY=VALUE",
        help="override a setting in every recipe, such as data.batch_size=8",
        **many,  # type: ignore[arg-type]
    )
    add("--out", type=Path, default=Path("results"), metavar="DIR", help="default: results")
    add("--dry-run", action="store_true", help="list the jobs and train nothing")
    add("--launcher", choices=["local", "slurm"], default="local", help="default: local")
    add = parser.add_argument_group("what each job asks of Slurm").add_argument
    add("--partition", help="default: the cluster's own")
    add("--time", type=count, default=240, metavar="MINUTES", help="default 240")
    add("--gpus", type=int, default=1, metavar="N", help="default 1; 0 trains on the CPU")
    add("--cpus", type=count, default=4, metavar="N", help="default 4")
    add("--memory", type=count, metavar="GB", help="default: the cluster's own")
    add("--at-once", type=count, default=64, metavar="N", help="most jobs running (default 64)")


def sweep_from(args: Namespace) -> "Sweep":
    from benchmark.recipes import parse_settings
    from benchmark.sweep.plan import Cluster, Sweep
    from datamodules.errors import InputError

    if args.out.exists() and not args.out.is_dir():
        raise InputError(f"--out {args.out} is a file. Name a folder.")
    cluster = None
    if args.launcher == "slurm":
        if not find_spec("submitit"):
            raise InputError('--launcher slurm needs an extra: pip install ".[slurm]".')
        if not (shutil.which("sbatch") or args.dry_run):
            raise InputError("--launcher slurm needs sbatch. Run it on the cluster's login node.")
        cluster = Cluster(
            args.partition, args.time, args.gpus, args.cpus, args.memory, args.at_once
        )
    return Sweep(
        args.out, args.budget, args.protocol, args.seeds, parse_settings(args.set), cluster
    )
