"""`nodulebench bench`: every recipe on every data set, in one table."""

from argparse import ArgumentParser, Namespace

from benchmark.cli.options import add_scoring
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
    parser.add_argument(
        "--external", metavar="DATA", help="also test every trained model on these data", **MANY
    )
    add_scoring(parser)
    add_sweep_arguments(parser, budget="quick")


def run(args: Namespace) -> int:
    from benchmark import api

    own = {
        name: getattr(args, name) for name in ("external", "with_controls", "threshold", "level")
    }
    result = api.bench(args.recipes, **own, **sweep_arguments(args))
    if not args.dry_run:
        return 1 if result.attrs["failed"] else 0

    from benchmark.report.sections.summary import duration
    from benchmark.tables.forecast import estimated_time

    for job in result.itertuples():
        time = f"about {duration(job.seconds)}" if job.seconds else ""
        details = "  ".join(filter(None, [job.folder, time]))
        print(
            f"{job.state:<6}  {job.job}  {details}".strip()
            + (f": {job.reason}" if job.reason else "")
        )
    print(f"{(result.state != 'skip').sum()} jobs, {(result.state == 'to run').sum()} to run.")
    if result.attrs["seconds"]:
        print(estimated_time(result.attrs["seconds"], result.attrs["basis"]))
    return 0
