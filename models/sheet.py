"""A sheet of grey images in labelled rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

INCHES_AN_IMAGE = 1.6


def save_sheet(rows: Mapping[str, Sequence[np.ndarray]], path: Path) -> None:
    columns = max(map(len, rows.values()))
    size = INCHES_AN_IMAGE * columns + 0.3, INCHES_AN_IMAGE * len(rows)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(len(rows), squeeze=False)[:, 0]
    for axes, (label, images) in zip(panels, rows.items(), strict=True):
        axes.imshow(np.hstack(list(images)), cmap="gray", vmin=0, vmax=255)
        axes.set(ylabel=label, xticks=[], yticks=[])
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
