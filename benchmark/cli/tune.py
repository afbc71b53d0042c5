"""`nodulebench tune SEARCH`: a recipe's settings, searched on the validation part."""

from argparse import ArgumentParser, Namespace

from benchmark.cli.options import DATA_HELP, add_budget, add_results_folder, count


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("search", metavar="SEARCH", help="a YAML file with `recipe` and `space`, or se_hybrid")
    add("--data", default="lidc_sim", help=f"{DATA_HELP} (default lidc_sim)")
    add_budget(parser, "quick")
    add("--trials", type=count, default=20, metavar="N", help="trials in all (default 20)")
    add_results_folder(parser)


def run(args: Namespace) -> int:
    from benchmark.training.tune import tune

    print(f"The new recipe is {tune(args.search, args.data, args.budget, args.trials, args.out)}")
    return 0
