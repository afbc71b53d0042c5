"""Find the header and the rows of a CSV, TSV or xlsx file. Every cell stays text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from datamodules.utils.errors import InputError
from datamodules.utils.files import read_text

SUFFIXES = (".csv", ".tsv", ".xlsx")
# LUNA16's largest table has 755,000 rows in 70 MB.
MAX_BYTES, MAX_ROWS = 200_000_000, 1_000_000
HEADER_WITHIN = 50
DELIMITERS = ",;\t|"
# Stands for the rest of a file after an open quote, which a wrong delimiter can also cause.
UNCLOSED = "(an unclosed quote)"

Lines = Iterator[tuple[int, list[str]]]


def plain(name: str) -> str:
    """A column's name without what people vary: letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: list[list[str]]
    # Each row's number as a spreadsheet or an editor shows it.
    numbers: list[int]
    # Rows that could not be divided into the header's columns.
    problems: list[str]
    # Semicolons between cells are the sign of a decimal comma.
    decimal_comma: bool

    def has(self, name: str) -> bool:
        return plain(name) in map(plain, self.header)

    def column(self, name: str) -> list[str]:
        found = [index for index, title in enumerate(self.header) if plain(title) == plain(name)]
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}. Rename one.")
        if not found:
            near = get_close_matches(name, self.header, 1) or self.header
            raise InputError(f"{self.path} has no column {name!r}. It has: {', '.join(near)}.")
        return [row[found[0]] for row in self.rows]

    def only(self, rows: Sequence[int]) -> "Sheet":
        numbers = [self.numbers[row] for row in rows]
        return replace(self, rows=[self.rows[row] for row in rows], numbers=numbers)

    def records(self, *names: str) -> Iterator[tuple[str, ...]]:
        return zip(*map(self.column, names), strict=True)


def read_sheet(
    path: Path, required: Sequence[str], sheet: str | None = None, takes_card: bool = False
) -> Sheet:
    """The table whose header holds the `required` columns, wherever it starts."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Correct the path.")
    _require_bytes_in_limit(path, path.stat().st_size)
    is_workbook = path.suffix.lower() == ".xlsx"
    readings = _worksheets(path, sheet) if is_workbook else _delimited(path)
    wanted = set(map(plain, required))
    found = {}
    seen: list[list[str]] = []
    for name, lines in readings.items():
        for _, cells in islice(lines, HEADER_WITHIN):
            if wanted <= set(map(plain, cells)):
                found[name] = cells
                break
            seen.append(list(filter(None, cells)))
    if not found:
        likeliest = max(
            seen, key=lambda row: (len(wanted & {*map(plain, row)}), len(row)), default=[]
        )
        raise InputError(
            f"{path} has no header with the columns {' and '.join(map(repr, required))}; the "
            f"nearest is {likeliest[:20]}. Rename them"
            + (", or name them under `columns` in a data card." if takes_card else ".")
        )
    if is_workbook and len(found) > 1:
        raise InputError(
            f"{path} has a table in each of the sheets {list(found)}. "
            + ("Choose one with `sheet` in a data card." if takes_card else "Save one alone.")
        )
    name = max(found, key=lambda name: len(found[name]))
    return _collect(path, found[name], readings[name], "" if is_workbook else name)


def _collect(path: Path, header: list[str], lines: Lines, delimiter: str) -> Sheet:
    rows, numbers, problems = [], [], []
    width = max(index for index, title in enumerate(header) if title) + 1
    for number, cells in lines:
        if cells == header:  # tables pasted one under another
            continue
        if cells == [UNCLOSED]:
            raise InputError(f"{path}, row {number}: a quote is never closed. Close or remove it.")
        if delimiter and any(cells[len(header) :]):
            problems.append(
                f"row {number}: it has {len(cells)} cells under a header of {len(header)}. "
                f"Put quotes around a value that holds {delimiter!r}"
            )
        elif any(cells[:width]):
            rows.append(cells[:width] + [""] * (width - len(cells)))
            numbers.append(number)
        if len(rows) > MAX_ROWS:
            raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Divide it.")
    return Sheet(path, header[:width], rows, numbers, problems, decimal_comma=delimiter == ";")


def _require_bytes_in_limit(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds {size:,} bytes; the limit is {MAX_BYTES:,}. Divide it.")


def _lines(rows: Iterable[Iterable[str]]) -> Lines:
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield number, cells


def _delimited(path: Path) -> dict[str, Lines]:
    """The file as each delimiter would divide it."""
    text = read_text(path) + "\n\n"

    def rows(delimiter: str) -> Iterator[list[str]]:
        lines = io.StringIO(text, newline="")
        with suppress(csv.Error):  # a cell of over 131,072 characters
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
                if lines.tell() == len(text) and row:  # it swallowed the empty last line
                    break
                yield row
            else:
                return
        yield [UNCLOSED]

    return {delimiter: _lines(rows(delimiter)) for delimiter in DELIMITERS}


def _worksheets(path: Path, sheet: str | None) -> dict[str, Lines]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            _require_bytes_in_limit(path, sum(member.file_size for member in archive.infolist()))
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx, without a password."
        ) from error
    pages = [
        page
        for page in book.worksheets
        if (plain(page.title) == plain(sheet) if sheet else page.sheet_state == "visible")
    ]
    if not pages:
        raise InputError(f"{path} has no sheet {sheet!r}. It has: {', '.join(book.sheetnames)}.")
    for page in pages:
        page.reset_dimensions()  # some programs state a smaller range than they wrote
    return {page.title: _lines(map(_cell_text, row) for row in page.values) for page in pages}


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
