"""`nodulebench report`: score and compare saved predictions, without training."""

import argparse
from pathlib import Path

from datamodules.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        type=Path,
        help="an output folder, a run folder, or a file with the columns id, label, and logit or "
        "probability (and patient, part and fold, where known)",
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, default=Path("results"), help="default: results"
    )


def run(args: argparse.Namespace) -> int:
    from benchmark.report import FILES, publish_entries
    from benchmark.report.sources import gather

    if args.out.is_file():
        raise InputError(f"{args.out} is a file. Give --out a folder.")
    outputs = {(args.out / name).resolve() for name in FILES}
    for path in args.paths:
        if path.resolve() in outputs:
            raise InputError(f"The report would overwrite {path}. Give --out another folder.")
    return 0 if publish_entries(gather(args.paths), args.out) else 1
