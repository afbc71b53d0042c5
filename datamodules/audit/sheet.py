"""A contact sheet of what a model will see."""

from pathlib import Path

import numpy as np

from datamodules.audit import CLASSES
from datamodules.manifest import Manifest, Sample
from datamodules.preprocess.prepare import View, render, resolve, view_name
from datamodules.utils.image_sheet import SIDE, Tile, save_sheet

CASES_PER_CLASS = 30


def write_contact_sheet(manifest: Manifest, path: Path) -> None:
    """Cases from all through each class, with their masks or boxes outlined."""
    view = resolve(manifest, View(SIDE))
    rows = {}
    for label, name in CLASSES.items():
        if members := [sample for sample in manifest.samples if sample.label == label]:
            shown = np.linspace(0, len(members) - 1, min(len(members), CASES_PER_CLASS)).astype(int)
            title = f"{name}: {len(shown)} of {len(members):,} ({view_name(manifest, view)})"
            rows[title] = [_tile(members[index], view) for index in shown]
    save_sheet(rows, path)


def _tile(sample: Sample, view: View) -> Tile:
    image, mask = render(sample, view)
    return Tile(image, sample.id, mask)
