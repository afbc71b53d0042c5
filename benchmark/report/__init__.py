"""From run folders to the terminal table, results files, figures and report.html.

    publish_entries([from_row(row, 0.5) for row in rows], out, [Section("Table 1", [
        "A paragraph.",
        Table("Printed and rerun", ["Row", "Printed", "Rerun"], [["ResNet-50", "0.95", estimate]]),
        Figure(out / "figures" / "response.png", "A caption."),
    ])])

A cell is plain text or a scoring.Estimate; each format escapes text itself. `show` prints
sections without scoring or writing anything, and `csv_text` makes a CSV file that is safe to open.
"""

from collections.abc import Sequence
from pathlib import Path

from benchmark.report import details, figures, kept, markup, spreadsheets, summary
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


def publish(rows: Sequence[Row], out: Path) -> bool:
    """Score a sweep's rows, print their table, and write the report into `out`.

    False means that a row failed, or that its files could not be scored; the table says why.
    """
    return _publish([from_row(row, YOUDEN) for row in rows], out)


def publish_entries(entries: Sequence[Entry], out: Path, verdicts: Sequence[Section] = ()) -> bool:
    """`publish`, with papers' tables first in the files, and last in the terminal.

    Without `verdicts`, the files keep those that an earlier report in `out` was given.
    """
    if not verdicts:
        return _publish(entries, out, opening=kept.load(out))
    kept.save(verdicts, out)
    return _publish(entries, out, opening=verdicts, printed=verdicts)


def _publish(
    entries: Sequence[Entry],
    out: Path,
    opening: Sequence[Section] = (),
    printed: Sequence[Section] = (),
) -> bool:
    boards = arrange(entries)
    comparison = [Section("Comparison", [summary.table(board) for board in boards])] * bool(boards)
    for name, records in spreadsheets.FILES.items():
        write_text(out / name, records(boards))
    scored = [board for board in boards if board.scored]
    gallery = figures.Gallery(out / "figures")
    sections = [
        *opening,
        *summary.overview(boards),
        *comparison,
        *(details.section(board, gallery) for board in scored),
        *details.provenance(scored),
    ]
    gallery.close()
    for name in markup.FILES:
        write_text(out / name, markup.render(name, sections))
    # Printing comes last, so that a closed pipe costs no file.
    show([*comparison, *printed])
    print(f"\nReport: {out / 'report.html'}")
    return all(entry.status != "failed" for entry in entries)
