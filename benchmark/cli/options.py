"""The kinds of value that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError

from datamodules.utils.files import output_folder

DATA_HELP = "a data set's name, NAME=FOLDER, a table, a data card, or one folder per class"


def count(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def add_results_folder(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=output_folder, default="results", metavar="DIR", help="default: results"
    )


def add_scoring(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help="call a case positive at this probability (default: Youden's, from validation)",
    )
    parser.add_argument(
        "--level",
        choices=["case", "lesion", "patient"],
        default="case",
        help="pool the scores of a lesion's or a patient's images (default: case)",
    )


def add_budget(parser: ArgumentParser, default: str) -> None:
    choices = "quick, reduced, paper or a YAML file"
    parser.add_argument("--budget", default=default, help=f"{choices} (default {default})")
