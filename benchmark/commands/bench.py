"""`nodulebench bench`: every recipe on every data set, in one table."""

import sys
from argparse import ArgumentParser, Namespace

from benchmark.commands.sweep_options import MANY, add_sweep_arguments, sweep_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recipes",
        metavar="R",
        help="shipped recipes' names or YAML files (default: all shipped recipes)",
        **MANY,
    )
    add_sweep_arguments(parser, budget="quick")


def run(args: Namespace) -> int:
    from benchmark import recipes
    from benchmark.report import publish
    from benchmark.sweep import runner
    from benchmark.sweep.plan import Request, plan, refuse_equal_labels
    from datamodules import sources

    paths = [recipes.find(wanted).resolve() for wanted in args.recipes or recipes.names()]
    names = {str(path): path.stem for path in paths}
    refuse_equal_labels(names)
    data = args.data or sources.present() or ["lidc_sim"]
    if not args.data:
        print(f"No --data was given: using {', '.join(data)}.", file=sys.stderr)
    requests = [
        Request(name, path, source)
        for source in dict.fromkeys(map(sources.absolute, data))
        for path, name in names.items()
    ]
    planned = plan(requests, sweep_from(args))
    if args.dry_run:
        runner.print_jobs(planned)
        return 0
    return 0 if publish(runner.run(planned, args.out), args.out) else 1
