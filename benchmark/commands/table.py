"""`nodulebench table`: list the papers' tables, or rerun some beside their printed values."""

import sys
from argparse import ArgumentParser, Namespace
from itertools import groupby

from benchmark.commands.sweep_options import MANY, add_sweep_arguments, sweep_from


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
    add_sweep_arguments(parser, budget="paper")


def run(args: Namespace) -> int:
    if not args.table:
        _list_tables()
        return 0

    from benchmark.report import publish_entries, show
    from benchmark.tables import declaration, forecast, planning, rerun, sections, verdicts
    from datamodules.storage import write_text

    tables = declaration.find(args.table)
    if not args.data and (own := dict.fromkeys(t.declared.data for t in tables if t.needs_data)):
        print(f"No --data was given: using {', '.join(own)}.", file=sys.stderr)
    lines = planning.plan_lines(tables, args.rows, args.data, sweep_from(args), args.dry_run)
    by_table = [list(own) for _, own in groupby(lines, lambda line: line.table)]
    if args.dry_run:
        show([*map(sections.preview, by_table), forecast.jobs_section(lines, args.seeds)])
        return 0

    entries = rerun.train(lines, args.out)
    reruns = [rerun.rerun(own, entries, args.out) for own in by_table]
    cells = [cell for one in reruns for cell in one.cells if cell.line.is_judged]
    write_text(args.out / verdicts.FILE, verdicts.as_csv(cells))
    extra = sections.sections(reruns)
    is_whole = publish_entries(list(dict.fromkeys(entries.values())), args.out, extra)
    print(f"Verdicts: {args.out / verdicts.FILE}. {verdicts.tally(cells)}")
    return 0 if is_whole else 1


def _list_tables() -> None:
    from benchmark.tables import declaration

    tables = [table for name in declaration.shipped() for table in declaration.find(name)]
    for paper, own in groupby(tables, lambda table: table.declared.paper):
        print(paper)
        for table in own:
            data = table.declared.data if table.needs_data else "no data"
            print(f"  {table.name:<21}{data:<11}{table.declared.title}")
        print()
    print("Rerun one with `nodulebench table PAPER/TABLE`. --dry-run shows its cost first.")
