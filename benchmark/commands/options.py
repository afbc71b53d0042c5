"""The kinds of value that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from datamodules.errors import InputError

DATA_HELP = "a data set's name, NAME=FOLDER, a table, a data card, or a folder a class"


def count(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def output_folder(text: str) -> Path:
    path = Path(text)
    if path.exists() and not path.is_dir():
        raise InputError(f"--out {path} is a file. Name a folder.")
    return path


def add_results_folder(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=output_folder, default="results", metavar="DIR", help="default: results"
    )


def add_budget(parser: ArgumentParser, default: str) -> None:
    choices = "quick, reduced, paper or a YAML file"
    parser.add_argument("--budget", default=default, help=f"{choices} (default {default})")


def refuse_overwriting(inputs: list[Path], out: Path, written: tuple[str, ...]) -> None:
    outputs = {(out / name).resolve() for name in written}
    for path in inputs:
        if path.resolve() in outputs:
            raise InputError(f"The results would overwrite {path}. Give --out another folder.")
