"""CSV files that people open in spreadsheets."""

import csv
import io
import math
from collections.abc import Iterable, Sequence


def safe(value: object) -> object:
    """NaN is an empty cell, and text that a spreadsheet would run as a formula gets a quote."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:z.12g}"
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    # With this line end the writer quotes both CR and LF inside a cell.
    csv.writer(text, lineterminator="\r\n").writerows(map(safe, row) for row in [header, *rows])
    return text.getvalue().replace("\r\n", "\n")
