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


def fit(
    headings: Sequence[str], cells: list[list[Text]], room: int, narrowest: int
) -> list[int] | None:
    """The columns' widths. The widest give way, but to no less than `narrowest`."""
    natural = []
    for index, heading in enumerate(headings):
        lines = [line for row in cells for line in row[index].plain.splitlines()]
        natural.append(max(map(cell_len, [" ", *heading.split(), *lines])))
    for limit in range(max(room, narrowest), narrowest - 1, -1):
        if sum(widths := [min(size, limit) for size in natural]) <= room:
            return widths
    return None


def grid(table: Table, columns: Sequence[int], room: int, gap: int = GAP) -> Grid | None:
    """These columns with intervals beside their values, or else below them, if either fits."""
    is_first = list(columns) == list(range(len(columns)))
    rows = [[row[index] for index in columns] for row in table.filled_rows]
    rows = [row for row in rows if is_first or any(row[table.labels :])]
    headings = [one_line(table.header[index]) for index in columns]
    gaps = gap * (len(columns) - 1)
    cells = [[Text(inline(cell)) for cell in row] for row in rows]
    if not (widths := fit(headings, cells, room - gaps, narrowest=room)):
        cells = [[stacked(cell) for cell in row] for row in rows]
        if not (widths := fit(headings, cells, room - gaps, narrowest=WRAP)):
            return None
    # The box itself puts one space between columns.
    drawn = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, gap - 1, 0, 0), pad_edge=False)
    # In a window too narrow for even one number the lines wrap, and still nothing is cut.
    drawn.width = sum(widths) + gaps
    for index, name, size in zip(columns, headings, widths, strict=True):
        numeric = table.numeric[index]
        drawn.add_column(
            Text(name), justify="right" if numeric else "left", width=size, overflow="fold"
        )
    for line in cells:
        drawn.add_row(*line)
    return drawn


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
