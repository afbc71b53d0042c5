"""Results across data sets: each recipe on each, and from the training site to other sites."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchmark.report.boards import Board
from benchmark.report.document import Block, Cell, Section, Table
from benchmark.report.entries import BoardEntry
from benchmark.report.figures import plots
from benchmark.report.figures.gallery import Gallery


def has_external(boards: Sequence[Board]) -> bool:
    return any(board.trained_on for board in boards)


def overview(boards: Sequence[Board], gallery: Gallery) -> list[Section]:
    """With one data set, the comparison table is the overview already."""
    boards = [board for board in boards if not board.is_subset]
    if not has_external(boards):
        return [Section("Overview", [_by_data_set(boards)])] if len(boards) > 1 else []
    figures = (gallery.draw(boards[0], plot) for plot in plots.matrix(boards))
    blocks: list[Block] = [_train_by_test(boards), *figures]
    return [Section("Overview", blocks)]


def _auroc(entry: BoardEntry) -> Cell:
    return entry.auroc if entry.predictions else entry.status


def _by_data_set(boards: Sequence[Board]) -> Table:
    cells: dict[str, list[Cell]] = defaultdict(lambda: [""] * len(boards))
    for index, board in enumerate(boards):
        for entry in board.entries:
            cells[entry.name][index] = _auroc(entry)
    return Table(
        "AUROC (95% interval) of each recipe on each data set",
        ["Recipe", *(board.label for board in boards)],
        [[name, *row] for name, row in cells.items()],
        ["; ".join(board.title for board in boards) + "."],
    )


def _train_by_test(boards: Sequence[Board]) -> Table:
    cells: dict[tuple[str, str], dict[str, Cell]] = defaultdict(dict)
    # A table whose rows were all skipped does not know its data's marks.
    titles = {(b.dataset, b.qualifier): b.site for b in sorted(boards, key=lambda b: len(b.site))}
    for board in sorted(boards, key=lambda board: bool(board.trained_on)):
        for entry in [*board.ranked, *(e for e in board.entries if not e.predictions)]:
            trained_on = "" if entry.is_comparator else board.trained_on or board.dataset
            row = cells[trained_on, entry.name]
            row.setdefault(f"On {titles[board.dataset, board.qualifier]}", _auroc(entry))
            if entry in board.internal:
                row[f"Drop to {board.dataset}"] = board.drops[entry]
    columns = dict.fromkeys(column for row in cells.values() for column in row)
    columns = dict.fromkeys(sorted(columns, key=lambda column: column.startswith("Drop")))
    sites = [*dict.fromkeys(board.trained_on or board.dataset for board in boards), ""]
    return Table(
        "AUROC (95% interval), by training and test set",
        ["Recipe", "Trained on", *columns],
        [
            [name, site, *(cells[site, name].get(column, "") for column in columns)]
            for site, name in sorted(cells, key=lambda key: sites.index(key[0]))
        ],
        list(_notes(boards)),
        labels=2,
    )


def _notes(boards: Sequence[Board]) -> Iterator[str]:
    yield (
        "On its own data set, a recipe has its internal test's result. A drop is that less the "
        "external one, so a negative drop means a higher AUROC there."
    )
    yield "; ".join(board.title for board in boards if not board.trained_on) + "."
