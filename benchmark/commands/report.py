"""`nodulebench report`: score and compare saved predictions, without training."""

import argparse
from pathlib import Path

from benchmark.commands.options import add_results_folder, refuse_overwriting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        type=Path,
        help="an output folder, a run folder, or a file with the columns id, label, and logit or "
        "probability (and patient, part and fold, where known)",
    )
    add_results_folder(parser)


def run(args: argparse.Namespace) -> int:
    from benchmark.report import FILES, publish_entries
    from benchmark.report.sources import gather

    refuse_overwriting(args.paths, args.out, FILES)
    return 0 if publish_entries(gather(args.paths), args.out) else 1
