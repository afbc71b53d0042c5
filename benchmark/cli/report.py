"""`nodulebench report`: score and compare saved predictions, without training."""

import argparse
from pathlib import Path

from benchmark.cli.options import add_results_folder, add_scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        type=Path,
        help="an output folder, a run folder, or a file with the columns id, label, and logit or "
        "probability (and patient, part and fold, where known)",
    )
    add_scoring(parser)
    add_results_folder(parser)


def run(args: argparse.Namespace) -> int:
    from benchmark import api

    rules = {"threshold": args.threshold, "level": args.level}
    return 1 if api.report(args.paths, **rules, out=args.out, verbose=True).attrs["failed"] else 0
