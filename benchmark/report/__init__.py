"""From run folders to the terminal table, results files, figures and report.html.

A report is a list of sections. A cell is plain text or an Estimate, and each format escapes text
itself. `show` prints sections without scoring or writing anything.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmark.report import kept
from benchmark.report.boards import arrange
from benchmark.report.document import Figure, Section, Table
from benchmark.report.entries import BoardEntry, from_row
from benchmark.report.figures.gallery import Gallery
from benchmark.report.formats import markup, spreadsheets
from benchmark.report.formats.spreadsheets import as_frame
from benchmark.report.formats.terminal import show
from benchmark.report.sections import across, cohorts, details, findings, methods, summary
from benchmark.runs import external
from benchmark.runs.store import Row, Run, run_folders
from benchmark.scoring.predictions import Rules
from datamodules.utils.csv_text import csv_text
from datamodules.utils.files import write_text
from datamodules.utils.overwriting import refuse_overwriting

__all__ = ["Figure", "Section", "Table", "as_frame", "csv_text", "publish", "show"]


def check_folder(out: Path) -> None:
    """Call this before any long work whose report goes into `out`."""
    refuse_overwriting(out, spreadsheets.OPENINGS | markup.OPENINGS)


def mention_other_runs(reported: Sequence[Run], out: Path) -> None:
    stored = {*run_folders(out / "runs"), *run_folders(out / external.FOLDER)}
    others = stored - {run.folder for run in reported}
    if others:
        folder = shlex.quote(str(out))
        print(
            f"This report leaves out {len(others)} other runs in that folder. To report on all: "
            f"nodulebench report {folder} --out {folder}"
        )


def publish(
    rows: Sequence[Row], out: Path, verbose: bool = True, rules: Rules | None = None
) -> pd.DataFrame:
    """Score a sweep's rows, write the report into `out`, and return results.csv's rows.

    Its `attrs["failed"]` names the rows that failed, or whose files could not be scored.
    """
    return _publish([from_row(row, rules or Rules()) for row in rows], out, verbose)


def publish_entries(
    entries: Sequence[BoardEntry], out: Path, verdicts: Sequence[Section] = (), verbose: bool = True
) -> pd.DataFrame:
    """`publish`, with papers' tables first in the files, and last in the terminal.

    Without `verdicts`, the files keep those that an earlier report in `out` was given.
    """
    if not verdicts:
        return _publish(entries, out, verbose, opening=kept.load(out))
    kept.save(verdicts, out)
    return _publish(entries, out, verbose, opening=verdicts, printed=verdicts)


def _publish(
    entries: Sequence[BoardEntry],
    out: Path,
    verbose: bool,
    opening: Sequence[Section] = (),
    printed: Sequence[Section] = (),
) -> pd.DataFrame:
    boards = arrange(entries)
    tables = [table for board in boards for table in summary.tables(board)]
    comparison = [Section("Comparison", tables)] if boards else []
    sheets = {name: spreadsheets.sheet(name, boards) for name in spreadsheets.FILES}
    for name, (header, rows) in sheets.items():
        write_text(out / name, csv_text(header, rows))
    scored = [board for board in boards if board.scored]
    gallery = Gallery(out / "figures")
    overview = across.overview(boards, gallery)
    sections = [
        *opening,
        *findings.section(scored),
        *overview,
        *comparison,
        *cohorts.section(scored, gallery),
        *methods.section(scored),
        *(details.section(board, gallery) for board in scored),
        *details.provenance(scored),
    ]
    gallery.close()
    for name in markup.FILES:
        write_text(out / name, markup.render(name, sections))
    if verbose:  # last, so that a closed pipe costs no file
        show([*comparison, *(overview if across.has_external(boards) else ()), *printed])
        print(f"\nReport: {out / 'report.html'}")
    results = as_frame(*sheets["results.csv"])
    results.attrs["failed"] = [entry.name for entry in entries if entry.status == "failed"]
    return results
