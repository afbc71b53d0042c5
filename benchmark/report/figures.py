"""The figures folder. A figure is drawn again only when its data or the drawing code changed."""

import json
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import joblib

from benchmark.report.boards import Board
from benchmark.report.document import Figure
from benchmark.report.entries import Entry
from benchmark.report.plots import Plot
from datamodules.caching import read_json
from datamodules.storage import atomic, content_key, source_key, write_text
from models.processes import follow_parent

INDEX = ".drawn.json"
MOST_WORKERS = 16

# The arguments of drawing.save.
Order = tuple[str, str, dict[str, Any], list[Path]]


class Gallery:
    """Its index names the files that it wrote, so it removes its own stale ones and no others."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.source = source_key(Path(__file__).with_name("drawing.py"))
        self.current: dict[str, str] = {}
        self.earlier = read_json(folder / INDEX) or {}
        self.pending: list[Order] = []

    def path(self, *words: str) -> Path:
        """A file name that is safe whatever the user's names hold, and not yet taken."""
        stem = "-".join(re.sub(r"\W+", "_", word)[:40].strip("_") for word in words if word).lower()
        while f"{stem}.png" in self.current:
            stem += "_"
        return self.folder / f"{stem}.png"

    def draw(self, board: Board, plot: Plot) -> Figure:
        """Its files exist once the gallery is closed."""
        png = self.path(board.dataset, board.qualifier, plot.name)
        paths = [png, png.with_suffix(".pdf")]
        key = content_key(self.source, board.title, plot.name, plot.data)
        if not all(self.earlier.get(path.name) == key and path.is_file() for path in paths):
            self.earlier |= {path.name: "" for path in paths}
            self.pending.append((plot.name, board.title, plot.data, paths))
        self.current |= {path.name: key for path in paths}
        return Figure(png, plot.caption)

    def copy(self, board: Board, entry: Entry) -> list[Figure]:
        """The model's own figures. Its pictures/ show the user's images, and stay out."""
        figures = []
        for run in entry.runs[:1]:
            for source in sorted((run.folder / "figures").glob("*.png")):
                path = self.path(board.dataset, board.qualifier, entry.name, source.stem)
                with atomic(path) as draft:
                    draft.write_bytes(source.read_bytes())
                self.current[path.name] = ""
                figures.append(Figure(path, f"{entry.first_run}: {source.stem.replace('_', ' ')}."))
        return figures

    def close(self) -> None:
        if self.pending:
            # The index forgets first, so an interrupted report leaves no file under a wrong key.
            write_text(self.folder / INDEX, json.dumps(self.earlier))
            _draw_all(self.pending)
        for path in self.folder.glob("*"):
            if path.name in self.earlier and path.name not in self.current:
                path.unlink(missing_ok=True)
        write_text(self.folder / INDEX, json.dumps(self.current))


def _draw_all(orders: list[Order]) -> None:
    """In forks, as a fresh process imports for longer than it draws. Only Linux forks safely."""
    from benchmark.report.drawing import save

    cores = joblib.cpu_count() if sys.platform == "linux" else 1
    if (workers := min(cores, len(orders), MOST_WORKERS)) == 1:
        for order in orders:
            save(*order)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), follow_parent) as pool:
        list(pool.map(save, *zip(*orders, strict=True)))
