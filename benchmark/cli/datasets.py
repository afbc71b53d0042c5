"""`nodulebench datasets`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Data sets are looked for in data/NAME, or in $NODULEBENCH_DATA/NAME."


def run(_args: argparse.Namespace) -> int:
    from rich.table import Table

    from benchmark.cli.printing import print_table
    from datamodules import sources

    table = Table("Name", "Images and task", "A whole copy", "Licence", "Here", box=None)
    table.columns[0].no_wrap = True
    present = sources.present()
    for dataset in map(sources.dataset, sources.NAMES):
        state = "present" if dataset.name in present else f"absent ({dataset.size})"
        table.add_row(
            dataset.name,
            f"{dataset.modality}: {dataset.task}",
            dataset.expected,
            dataset.licence,
            state if dataset.landmark else "built in",
        )
    print_table(table)
    print(
        f"\nLooked in {sources.default_folder('NAME')}; $NODULEBENCH_DATA names another folder.\n"
        "Get one with `nodulebench download NAME`, or use your own copy with --data NAME=FOLDER.\n"
        "`nodulebench audit NAME` checks a copy and says whether it is partial."
    )
    return 0
