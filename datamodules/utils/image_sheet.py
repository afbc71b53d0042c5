"""A sheet of grey images in titled rows, with optional outlines, heat maps and captions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, PngImagePlugin

from datamodules.utils.files import atomic

SIDE, GAP, LINE, MAX_COLUMNS = 128, 2, 16, 10
CAPTION_LENGTH = 22
OUTLINE_COLOUR, HEAT_OPACITY = (0, 255, 255), 0.55
# In each sheet's metadata, which tells it from a user's picture of the same name.
SIGNATURE = "nodulebench image sheet"


@dataclass(frozen=True)
class Tile:
    image: np.ndarray
    caption: str = ""
    mask: np.ndarray | None = None
    # Coloured over its own range.
    heat: np.ndarray | None = None


def save_sheet(rows: Mapping[str, Sequence[Tile]], path: Path) -> None:
    """A long row wraps."""
    columns = min(max(map(len, rows.values())), MAX_COLUMNS)
    heights = [2 * LINE + -(-len(tiles) // columns) * (SIDE + LINE) for tiles in rows.values()]
    sheet = Image.new("RGB", (columns * (SIDE + GAP), sum(heights)), "white")
    draw, top = ImageDraw.Draw(sheet), 0
    for (title, tiles), height in zip(rows.items(), heights, strict=True):
        draw.text((GAP, top + LINE // 2), title, "black", font_size=LINE)
        for index, tile in enumerate(tiles):
            line, column = divmod(index, columns)
            x, y = column * (SIDE + GAP), top + 2 * LINE + line * (SIDE + LINE)
            sheet.paste(_paint(tile), (x, y))
            draw.text((x, y + SIDE), tile.caption[-CAPTION_LENGTH:], "black")
        top += height
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("Software", SIGNATURE)
    with atomic(path) as draft:
        sheet.save(draft, pnginfo=metadata)


def _paint(tile: Tile) -> Image.Image:
    picture = Image.fromarray(tile.image).convert("RGB").resize((SIDE, SIDE))
    if tile.heat is not None:
        from matplotlib import colormaps

        scaled = (tile.heat - tile.heat.min()) / (np.ptp(tile.heat) or 1)
        colours = Image.fromarray(colormaps["inferno"](scaled, bytes=True)[..., :3])
        picture = Image.blend(picture, colours.resize(picture.size), HEAT_OPACITY)
    if tile.mask is not None:
        mask = Image.fromarray(tile.mask).resize(picture.size, Image.Resampling.NEAREST)
        outline = np.asarray(mask.filter(ImageFilter.MaxFilter(3))) > np.asarray(mask)
        picture.paste(OUTLINE_COLOUR, mask=Image.fromarray(outline))
    return picture
