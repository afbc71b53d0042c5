"""`nodulebench table`: list the papers' tables, or rerun some beside their printed values."""

from argparse import ArgumentParser, Namespace
from itertools import groupby

from benchmark.cli.sweep_options import MANY, add_sweep_arguments, sweep_arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "table",
        nargs="?",
        metavar="PAPER[/TABLE]",
        help="a table, all of a paper's, or a YAML file (default: list them)",
    )
    parser.add_argument(
        "--rows",
        metavar="ROW",
        help="only these rows and controls; case, spaces and punctuation do not count",
        **MANY,
    )
    parser.add_argument(
        "--no-grouped",
        dest="grouped",
        action="store_false",
        help="where the paper splits by image, do not run again with patients kept together",
    )
    add_sweep_arguments(parser, budget="paper")


def run(args: Namespace) -> int:
    if not args.table:
        _list_tables()
        return 0

    from benchmark import api

    result = api.table(args.table, rows=args.rows, grouped=args.grouped, **sweep_arguments(args))
    if args.dry_run:
        return 0
    print(f"Verdicts: {args.out / 'verdicts.csv'}. {result.attrs['summary']}")
    return 1 if result.attrs["failed"] else 0


def _list_tables() -> None:
    from benchmark.tables import schema

    tables = [table for name in schema.shipped() for table in schema.find(name)]
    for paper, own in groupby(tables, lambda table: table.declared.paper):
        print(paper)
        for table in own:
            data = table.declared.data if table.needs_data else "no data"
            print(f"  {table.name:<21}{data:<11}{table.declared.title}")
        print()
    print("Rerun one with `nodulebench table PAPER/TABLE`. --dry-run shows its cost first.")
