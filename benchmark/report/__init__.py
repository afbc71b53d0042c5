"""From run folders to the terminal table, results files, figures and report.html.

    publish(rows, out, threshold=0.5, extra=[Section("Table 1", [
        "A paragraph.",
        Table("Printed and rerun", ["Row", "Printed", "Rerun"], [["ResNet-50", "0.95", estimate]]),
        Figure(out / "figures" / "response.png", "A caption."),
    ])])

A cell is plain text or a scoring.Estimate; each format escapes text itself. `show` prints
sections without scoring or writing anything, and `csv_text` makes a CSV file that is safe to open.
"""

from collections.abc import Sequence
from pathlib import Path

from benchmark.report import details, figures, markup, spreadsheets, summary
from benchmark.report.boards import arrange
from benchmark.report.document import Figure, Section, Table
from benchmark.report.entries import Entry, from_row
from benchmark.report.spreadsheets import csv_text
from benchmark.report.terminal import show
from benchmark.scoring.predictions import YOUDEN
from benchmark.sweep.store import Row
from datamodules.storage import write_text

__all__ = ["Figure", "Section", "Table", "csv_text", "publish", "show"]

FILES = (*spreadsheets.FILES, *markup.FILES)


def publish(
    rows: Sequence[Row], out: Path, threshold: str | float = YOUDEN, extra: Sequence[Section] = ()
) -> bool:
    """Score the rows, print their table and `extra`, and write the report into `out`.

    `extra` comes first in the files, and last in the terminal, where the eye lands.
    False means that a row failed, or that its files could not be scored; the table says why.
    """
    return publish_entries([from_row(row, threshold) for row in rows], out, extra)


def publish_entries(entries: Sequence[Entry], out: Path, extra: Sequence[Section] = ()) -> bool:
    boards = arrange(entries)
    comparison = [Section("Comparison", [summary.table(board) for board in boards])] * bool(boards)
    for name, records in spreadsheets.FILES.items():
        write_text(out / name, records(boards))
    scored = [board for board in boards if board.scored]
    gallery = figures.Gallery(out / "figures")
    sections = [
        *extra,
        *summary.overview(boards),
        *comparison,
        *(details.section(board, gallery) for board in scored),
        *details.provenance(scored),
    ]
    gallery.close()
    for name in markup.FILES:
        write_text(out / name, markup.render(name, sections))
    # Printing comes last, so that a closed pipe costs no file.
    show([*comparison, *extra])
    print(f"\nReport: {out / 'report.html'}")
    return all(entry.status != "failed" for entry in entries)
