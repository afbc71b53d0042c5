"""`nodulebench apply RUN`: a trained run on new cases."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmark.commands.options import output_folder, refuse_overwriting


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run", type=Path, metavar="RUN", help="a run's folder, or a folder of one recipe's folds"
    )
    parser.add_argument("--data", required=True, help="the new cases. Labels may be missing")
    parser.add_argument("--out", required=True, type=output_folder, metavar="DIR")


def run(args: Namespace) -> int:
    from benchmark.report import FILES
    from benchmark.reuse.apply import apply
    from benchmark.sweep.store import PREDICTIONS

    refuse_overwriting([Path(args.data)], args.out, (*FILES, PREDICTIONS))
    apply(args.run, args.data, args.out)
    return 0
