"""The figures folder. A figure is drawn again only when its data or the drawing code changed."""

import json
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib

from benchmark.report.boards import Board
from benchmark.report.document import Figure
from benchmark.report.entries import BoardEntry
from benchmark.report.figures.plots import Plot
from datamodules.utils.cache import FILES, JSON, UNREADABLE, Cache
from datamodules.utils.files import write_bytes, write_text
from datamodules.utils.keys import content_key, source_key
from datamodules.utils.processes import follow_parent

INDEX = ".drawn.json"
MAX_WORKERS = 16

SUFFIXES = (".png", ".pdf")
CACHE = Cache("figures", FILES)

# A plot's name, title and data.
Order = tuple[str, str, dict[str, Any]]


class Gallery:
    """Its index names the files that it wrote, so it removes its own stale ones and no others."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.source = source_key(Path(__file__).parent)
        self.earlier: set[str] = set()
        with suppress(*UNREADABLE):
            self.earlier = set(JSON.read(folder / INDEX))
        self.current: set[str] = set()
        self.wanted: dict[Path, tuple[str, Order]] = {}

    def path(self, *words: str) -> Path:
        """A file name that is safe whatever the user's names hold, and not yet taken."""
        stem = "-".join(re.sub(r"\W+", "_", word)[:40].strip("_") for word in words if word).lower()
        while any(self._is_taken(stem + suffix) for suffix in SUFFIXES):
            stem += "_"
        return self.folder / f"{stem}.png"

    def _is_taken(self, name: str) -> bool:
        return name in self.current or (name not in self.earlier and (self.folder / name).exists())

    def draw(self, board: Board, plot: Plot) -> Figure:
        """Its files exist once the gallery is closed."""
        site = board.dataset, board.qualifier, board.trained_on and f"from {board.trained_on}"
        png = self.path(*(() if plot.title else site), plot.prefix, plot.name)
        order = plot.name, plot.title or board.title, plot.data
        self.wanted[png] = content_key(self.source, order), order
        self.current |= {png.with_suffix(suffix).name for suffix in SUFFIXES}
        return Figure(png, plot.caption)

    def copy(self, board: Board, entry: BoardEntry) -> list[Figure]:
        """The model's own figures. Its pictures/ show the user's images, and stay out."""
        figures = []
        for run in entry.runs[:1]:
            for source in sorted((run.folder / "figures").glob("*.png")):
                path = self.path(board.dataset, board.qualifier, entry.name, source.stem)
                write_bytes(path, source.read_bytes())
                self.current.add(path.name)
                figures.append(Figure(path, f"{entry.first_run}: {source.stem.replace('_', ' ')}."))
        return figures

    def close(self) -> None:
        # First, or a kill would leave files that the next report takes for the user's.
        write_text(self.folder / INDEX, json.dumps(sorted(self.earlier | self.current)))
        orders = dict(self.wanted.values())
        _draw_all({key: order for key, order in orders.items() if CACHE.load(key) is None})
        for png, (key, _) in self.wanted.items():
            for suffix, content in _drawn(key, orders[key]).items():
                write_bytes(png.with_suffix(suffix), content)
        for name in self.earlier - self.current:
            (self.folder / Path(name).name).unlink(missing_ok=True)
        write_text(self.folder / INDEX, json.dumps(sorted(self.current)))


def _drawn(key: str, order: Order) -> dict[str, bytes]:
    def draw() -> dict[str, bytes]:
        from benchmark.report.figures.render import render

        return render(*order, SUFFIXES)

    return CACHE.get(key, draw)


def _draw_all(orders: dict[str, Order]) -> None:
    """In forks, as a fresh process imports for longer than it draws. Only Linux forks safely."""
    cores = joblib.cpu_count() if sys.platform == "linux" else 1
    if (workers := min(cores, len(orders), MAX_WORKERS)) > 1:
        import_module("benchmark.report.figures.render")
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(workers, context, follow_parent) as pool:
            list(pool.map(_drawn, orders, orders.values()))
