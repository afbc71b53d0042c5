"""`nodulebench explain RUN`: where a trained network looks."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from datamodules.utils.files import output_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run", type=Path, metavar="RUN", help="a run's folder, or a folder with one run"
    )
    parser.add_argument(
        "--out", type=output_folder, metavar="DIR", help="write here and leave the run as it is"
    )


def run(args: Namespace) -> int:
    from benchmark.training.explain import explain

    found = explain(args.run, args.out)
    if found.shares:
        print(f"Share of heat inside the lesion, mean of {found.outlined_cases} test cases:")
        for name, share in found.shares.items():
            print(f"  {name:<12} {share:.3f}")
    for name, count in found.blank.items():
        if count:
            print(
                f"{name} is blank for {count} of {found.outlined_cases} cases, which are left out."
            )
    print(f"Heat maps: {found.sheet}")
    return 0
