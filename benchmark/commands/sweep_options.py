"""The options that `bench` and `table` share."""

import shutil
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from benchmark.commands.options import DATA_HELP, add_budget, add_results_folder, count
from datamodules.errors import InputError

if TYPE_CHECKING:
    from benchmark.sweep.plan import Sweep

# Both `--data A B` and `--data A --data B`.
MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def add_sweep_arguments(parser: ArgumentParser, budget: str) -> None:
    add = parser.add_argument
    add("--data", metavar="DATA", help=DATA_HELP, **MANY)
    add_budget(parser, budget)
    add("--protocol", choices=["holdout", "cv5", "cv10", "official"], help="how data are split")
    add("--seeds", type=count, default=1, metavar="N", help="training seeds (default 1)")
    add(
        "--set",
        metavar="KEY=VALUE",
        help="override a setting in every recipe, such as data.batch_size=8",
        **MANY,
    )
    add_results_folder(parser)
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
