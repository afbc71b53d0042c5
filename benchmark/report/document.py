"""What a report is made of. Each format renders these same blocks, and escapes their text."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmark.scoring import Estimate

UNDEFINED = "undefined"
# The folders of an absolute path. Those with a space in their name end at the next slash.
FOLDERS = re.compile(r"(?<![\w.:/~)\]])/(?:[^/\s,;()]+(?: [^/\s,;():]+){0,3}/)+")

Cell = str | Estimate


@dataclass(frozen=True)
class Table:
    """A row may be shorter than the header. The first `labels` columns say which row it is."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    labels: int = 1

    @cached_property
    def filled_rows(self) -> list[list[Cell]]:
        return [[*row, *[""] * (len(self.header) - len(row))] for row in self.rows]

    @cached_property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so are aligned to the right."""
        return [
            index >= self.labels
            and any(map(is_number, cells))
            and all(len(parts(cell)[0]) <= 20 for cell in cells)
            for index, (_, *cells) in enumerate(zip(self.header, *self.filled_rows, strict=True))
        ]


@dataclass(frozen=True)
class Figure:
    """A PNG file, which report.html embeds."""

    path: Path
    caption: str


# A str is a paragraph.
Block = str | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def is_number(cell: Cell) -> bool:
    return isinstance(cell, Estimate) or cell.lstrip("-+<")[:1].isdigit()


def one_line(text: str) -> str:
    """Users' text without the line breaks and control codes that a format would act on."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def without_folders(text: str) -> str:
    """A report is shared, and a path can name a person or a hospital."""
    return FOLDERS.sub("", text)


def number(value: float, digits: int = 3) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:z.{digits}f}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p)


def parts(cell: Cell) -> tuple[str, str]:
    """A cell's text and its interval, if it has one. Percentages get two decimals."""
    if isinstance(cell, str):
        return one_line(cell), ""
    digits = 2 if any(abs(value) >= 10 for value in (cell.value, cell.low, cell.high)) else 3
    if math.isnan(cell.low):
        return number(cell.value, digits), ""
    low, high = number(cell.low, digits), number(cell.high, digits)
    return number(cell.value, digits), f"{low} to {high}" if cell.low < 0 else f"{low}-{high}"


def inline(cell: Cell) -> str:
    text, interval = parts(cell)
    return f"{text} ({interval})" if interval else text
