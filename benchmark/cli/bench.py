"""`nodulebench bench`: every recipe on every data set, in one table."""

from argparse import ArgumentParser, Namespace

from benchmark.cli.sweep_options import MANY, add_sweep_arguments, sweep_arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recipes",
        metavar="R",
        help="shipped recipes' names or YAML files (default: all shipped recipes)",
        **MANY,
    )
    parser.add_argument(
        "--with-controls",
        action="store_true",
        help="add each recipe's control: the same training without its contribution",
    )
    add_sweep_arguments(parser, budget="quick")


def run(args: Namespace) -> int:
    from benchmark import api

    result = api.bench(args.recipes, with_controls=args.with_controls, **sweep_arguments(args))
    if not args.dry_run:
        return 1 if result.attrs["failed"] else 0
    for job in result.itertuples():
        print(
            f"{job.state:<6}  {job.job}" + (f": {job.reason}" if job.reason else f"  {job.folder}")
        )
    print(f"{(result.state != 'skip').sum()} jobs, {(result.state == 'to run').sum()} to run.")
    return 0
