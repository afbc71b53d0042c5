"""`nodulebench audit DATA`."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.commands.options import DATA_HELP, output_folder

if TYPE_CHECKING:
    from datamodules.audit import Audit
    from datamodules.manifest import Manifest

MOST_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--out", type=output_folder, metavar="DIR", help="default: results/audit/NAME"
    )


def run(args: argparse.Namespace) -> int:
    from datamodules import sources
    from datamodules.audit import audit
    from datamodules.audit.sheet import write_contact_sheet
    from datamodules.storage import write_text

    # Conflicting labels and a single class are for the audit to show, not to stop at.
    manifest = sources.load(args.data, labelled=False)
    result = audit(manifest)
    out = args.out or Path("results", "audit", manifest.name)
    record = {"dataset": manifest.name, "marks": manifest.marks, **asdict(result)}
    write_text(out / "audit.json", json.dumps(record, indent=2))
    write_contact_sheet(manifest, out / "contact_sheet.png")
    _show(manifest, result)
    print(f"\nWrote {out / 'audit.json'} and {out / 'contact_sheet.png'}")
    return 0


def _show(manifest: "Manifest", result: "Audit") -> None:
    from datamodules.prepare import View, view_name

    print(manifest.name + manifest.caveats)
    print(f"A model sees: {view_name(manifest, View(1))}; {'; '.join(result.scaling)}")
    units = ["images", *["patients"] * manifest.patients_known, "groups"]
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
    for finding in result.findings:
        print(f"- {finding}")
    for ids in leaks.conflicting_labels[:MOST_LISTED]:
        print(f"Under both labels: {', '.join(ids)}")
    if leaks.patients_across_parts:
        print(f"In two parts: {', '.join(leaks.patients_across_parts[:MOST_LISTED])}")


def _show_table(headings: list[str], rows: list[list[str]]) -> None:
    from rich.table import Column, Table

    from benchmark.commands.printing import print_table

    figures = (Column(heading, justify="right") for heading in headings[1:])
    table = Table(headings[0], *figures, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    print()
    print_table(table)
