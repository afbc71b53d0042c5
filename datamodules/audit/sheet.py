"""A contact sheet of what a model will see."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from datamodules.audit import CLASSES
from datamodules.manifest import Manifest, Sample
from datamodules.prepare import View, render, resolve, view_name
from datamodules.storage import atomic

SIDE, ACROSS, DOWN, LINE = 128, 10, 3, 16
OUTLINE = (255, 200, 0)


def write_contact_sheet(manifest: Manifest, path: Path) -> None:
    """Cases from all through each class, with their masks or boxes outlined."""
    view = resolve(manifest, View(SIDE))
    classes = {
        name: members
        for label, name in CLASSES.items()
        if (members := [sample for sample in manifest.samples if sample.label == label])
    }
    sheet = Image.new(
        "RGB", (ACROSS * (SIDE + 2), len(classes) * (DOWN * (SIDE + LINE) + 2 * LINE)), "white"
    )
    draw = ImageDraw.Draw(sheet)
    top = 0
    for name, members in classes.items():
        shown = np.linspace(0, len(members) - 1, min(len(members), ACROSS * DOWN)).astype(int)
        heading = f"{name}: {len(shown)} of {len(members):,} ({view_name(manifest, view)})"
        draw.text((2, top + 6), heading, "black", font_size=LINE)
        for place, index in enumerate(shown):
            x, y = place % ACROSS * (SIDE + 2), top + 2 * LINE + place // ACROSS * (SIDE + LINE)
            sheet.paste(_tile(members[index], view), (x, y))
            draw.text((x, y + SIDE), members[index].id[-22:], "black")
        top = y + SIDE + LINE
    with atomic(path) as draft:
        sheet.crop((0, 0, sheet.width, top)).save(draft)


def _tile(sample: Sample, view: View) -> Image.Image:
    grey, mask = render(sample, view)
    grown = np.asarray(Image.fromarray(mask).filter(ImageFilter.MaxFilter(3)))
    colour = np.dstack([grey] * 3)
    colour[grown > mask] = OUTLINE
    return Image.fromarray(colour)
