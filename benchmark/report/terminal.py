"""Sections in the terminal. A wide table is stacked, then split: a number is never cut."""

import re
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from benchmark.report.document import Block, Cell, Section, Table, inline, one_line, parts

GAP = 2
# Text longer than this wraps when the table is too wide.
WRAP = 28


def stacked(cell: Cell) -> Text:
    text, interval = parts(cell)
    if not interval:
        return Text(text)
    return Text.assemble(text, "\n", (re.sub(r"\b0\.", ".", interval), "dim"))


def width(heading: str, cells: Sequence[Text], limit: int) -> int:
    lines = [line for cell in cells for line in cell.plain.splitlines()]
    return min(limit, max(map(cell_len, [" ", *heading.split(), *lines])))


def grid(table: Table, columns: Sequence[int], room: int, gap: int = GAP) -> Grid | None:
    """These columns in the roomiest layout that fits, if one does."""
    numeric, is_first = table.numeric, list(columns) == list(range(len(columns)))
    rows = [[row[index] for index in columns] for row in table.filled_rows]
    headings = [one_line(table.header[index]) for index in columns]
    flat = [[Text(inline(cell)) for cell in row] for row in rows]
    tall = [[stacked(cell) for cell in row] for row in rows]
    for cells, limit in ((flat, room), (tall, room), (tall, 2 * WRAP), (tall, WRAP)):
        widths = [width(name, [row[i] for row in cells], limit) for i, name in enumerate(headings)]
        if sum(widths) + gap * (len(widths) - 1) <= room:
            # The box itself puts one space between columns.
            drawn = Grid(
                box=box.SIMPLE_HEAD, show_edge=False, padding=(0, gap - 1, 0, 0), pad_edge=False
            )
            # A window too narrow for even one figure wraps the lines, and still cuts nothing.
            drawn.width = sum(widths) + gap * (len(widths) - 1)
            for index, name, size in zip(columns, headings, widths, strict=True):
                drawn.add_column(
                    Text(name),
                    justify="right" if numeric[index] else "left",
                    width=size,
                    overflow="fold",
                )
            for row in cells:
                if is_first or any(row[table.labels :]):
                    drawn.add_row(*row)
            return drawn
    return None


def bands(table: Table, room: int) -> Iterator[Grid]:
    """The table in as few pieces as fit, each with the columns that name the rows."""
    labels = list(range(table.labels))
    start, stop = table.labels, len(table.header)
    while True:
        columns = [*labels, *range(start, stop)]
        if drawn := grid(table, columns, room) or grid(table, columns, room, gap=1):
            yield drawn
            if stop == len(table.header):
                return
            start, stop = stop, len(table.header)
        elif stop > start + 1:
            stop -= 1
        else:
            room += 1


def lay_out(block: Block, room: int) -> Iterator[Text | Grid]:
    if isinstance(block, str):
        yield Text(one_line(block))
    elif isinstance(block, Table):
        yield Text(f"\n{one_line(block.title)}", "bold")
        for band in bands(block, room):
            yield from (band, Text())
        yield from (Text(one_line(note)) for note in block.notes)


def show(sections: Sequence[Section]) -> None:
    console = Console()
    with console.capture() as captured:
        for section in sections:
            console.print(Text(f"\n{one_line(section.title)}", "bold underline"))
            for block in section.blocks:
                for piece in lay_out(block, console.width):
                    console.print(piece, crop=False)
    for line in captured.get().splitlines():
        print(line.rstrip())
