"""`nodulebench audit DATA`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.cli.options import DATA_HELP
from datamodules.utils.files import output_folder

if TYPE_CHECKING:
    from datamodules.audit import Audit

MAX_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--out", type=output_folder, metavar="DIR", help="default: results/audit/NAME"
    )


def run(args: argparse.Namespace) -> int:
    from benchmark import api
    from datamodules import sources
    from datamodules.audit.outputs import OPENINGS

    out = args.out or Path("results", "audit", sources.parse(args.data).name)
    _show(api.audit(args.data, out=out))
    print(f"\nWrote {', '.join(name for name in OPENINGS if (out / name).exists())} to {out}")
    return 0


def _show(result: "Audit") -> None:
    from datamodules.manifest import IN_UNITS, PATIENTS_UNKNOWN

    print(f"{result.dataset} ({', '.join(result.marks)})" if result.marks else result.dataset)
    print(f"A model sees: {result.view}; {'; '.join(result.scaling)}")
    print(f"Lengths are {IN_UNITS[result.units]}")
    units = ["images", "patients", "groups"]
    if PATIENTS_UNKNOWN in result.marks:
        units.remove("patients")
    _show_table(
        ["Class", *map(str.capitalize, units)],
        [[name, *(f"{n[unit]:,}" for unit in units)] for name, n in result.counts.items()],
    )
    leaks = result.leaks
    checks = {
        "sets of identical images": (leaks.identical, leaks.identical_across_parts),
        "near-identical pairs": (leaks.near_identical, leaks.near_identical_across_parts),
    }
    _show_table(
        ["Copies", "In all", f"Across parts ({leaks.parts})"],
        [[name, *(f"{len(found):,}" for found in both)] for name, both in checks.items()],
    )
    if result.shortcuts:
        _show_table(
            ["The label from this alone", "AUROC"],
            [[one.name, f"{one.auroc:.3f}"] for one in result.shortcuts],
        )
    print("\nFindings" if result.findings else "\nNo findings.")
    concerned = {one.finding: one.ids for one in result.excluded}
    concerned |= {one.finding: one.ids for one in result.doubts}
    for finding in result.findings:
        print(f"- {finding}")
        if ids := concerned.get(finding):
            print(f"    {', '.join(ids[:MAX_LISTED])}{', ...' if len(ids) > MAX_LISTED else ''}")
    for ids in leaks.conflicting_labels[:MAX_LISTED]:
        print(f"Under both labels: {', '.join(ids)}")
    for negative, positive in leaks.near_conflicts[:MAX_LISTED]:
        print(f"Near-identical: {negative} is negative and {positive} is positive")
    if leaks.patients_across_parts:
        print(f"In two parts: {', '.join(leaks.patients_across_parts[:MAX_LISTED])}")


def _show_table(headings: list[str], rows: list[list[str]]) -> None:
    from rich.table import Column, Table

    from benchmark.cli.printing import print_table

    numbers = (Column(heading, justify="right") for heading in headings[1:])
    table = Table(headings[0], *numbers, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    print()
    print_table(table)
