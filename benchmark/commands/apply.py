"""`nodulebench apply RUN`: a trained run on new cases."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run", type=Path, metavar="RUN", help="a run's folder, or a folder of one recipe's folds"
    )
    parser.add_argument("--data", required=True, help="the new cases. Labels may be missing")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR")


def run(args: Namespace) -> int:
    from benchmark.reuse.apply import apply

    apply(args.run, args.data, args.out)
    return 0
