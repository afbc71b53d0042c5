"""The options that `bench` and `table` share."""

from argparse import ArgumentParser, Namespace
from typing import Any

from benchmark.cli.options import DATA_HELP, add_budget, add_results_folder, count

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
    add("--at-once", type=count, default=64, metavar="N", help="maximum jobs running (default 64)")


def sweep_arguments(args: Namespace) -> dict[str, Any]:
    """These options as the API's keywords."""
    from benchmark.config.recipes import parse_settings

    slurm = {
        "partition": args.partition,
        "minutes": args.time,
        "gpus": args.gpus,
        "cpus": args.cpus,
        "gigabytes": args.memory,
        "at_once": args.at_once,
    }
    same = ("data", "budget", "protocol", "seeds", "out", "dry_run")
    return {name: getattr(args, name) for name in same} | {
        "settings": parse_settings(args.set),
        "slurm": slurm if args.launcher == "slurm" else None,
        "verbose": True,
    }
