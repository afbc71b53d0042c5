"""The options that `bench` and `table` share."""

from argparse import ArgumentParser, Namespace
from typing import Any

from benchmark.cli.options import DATA_HELP, add_budget, add_results_folder, count
from datamodules.utils.errors import InputError

# Both `--data A B` and `--data A --data B`.
MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
# Each Slurm option's name in the API.
SLURM = {
    "partition": "partition",
    "time": "minutes",
    "gpus": "gpus",
    "cpus": "cpus",
    "memory": "gigabytes",
    "at_once": "at_once",
    "sbatch": "sbatch",
}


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
    add(
        "--dry-run",
        action="store_true",
        help="check the settings, and list the jobs with their time",
    )
    add("--launcher", choices=["local", "slurm"], default="local", help="default: local")
    add = parser.add_argument_group("what each job asks of Slurm").add_argument
    add("--partition", help="default: the cluster's own")
    add("--time", type=count, metavar="MINUTES", help="default 240")
    add("--gpus", type=int, metavar="N", help="default 1; 0 trains on the CPU")
    add("--cpus", type=count, metavar="N", help="default 4")
    add("--memory", type=count, metavar="GB", help="default: the cluster's own")
    add("--at-once", type=count, metavar="N", help="maximum jobs running (default 64)")
    add(
        "--sbatch",
        metavar="NAME[=VALUE]",
        help="further options of sbatch, such as account=lab qos=low exclusive",
        nargs="+",
        action="extend",
    )


def sweep_arguments(args: Namespace) -> dict[str, Any]:
    """These options as the API's keywords."""
    from benchmark.config.recipes import parse_settings

    given = {name: value for name in SLURM if (value := getattr(args, name)) is not None}
    if given and args.launcher != "slurm":
        option = next(iter(given)).replace("_", "-")
        raise InputError(f"--{option} has no effect without --launcher slurm.")
    slurm = {SLURM[name]: value for name, value in given.items()}
    same = ("data", "budget", "protocol", "seeds", "out", "dry_run")
    return {name: getattr(args, name) for name in same} | {
        "settings": parse_settings(args.set),
        "slurm": slurm if args.launcher == "slurm" else None,
        "verbose": True,
    }
