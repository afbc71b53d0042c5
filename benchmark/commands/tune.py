"""`nodulebench tune SEARCH`: a recipe's settings, searched on the validation part."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmark.commands.sweep_options import count


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("search", metavar="SEARCH", help="a YAML file with `recipe` and `space`, or se_hybrid")
    add("--data", default="lidc_sim", help="default: lidc_sim")
    add("--budget", default="quick", help="quick, reduced, paper or a YAML file (default quick)")
    add("--trials", type=count, default=20, metavar="N", help="trials in all (default 20)")
    add("--out", type=Path, default=Path("results"), metavar="DIR", help="default: results")


def run(args: Namespace) -> int:
    from benchmark.tuning import tune

    print(f"The new recipe is {tune(args.search, args.data, args.budget, args.trials, args.out)}")
    return 0
