"""PNG, JPEG and TIFF, turned the way a viewer shows them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from datamodules.readers.volume import Volume, require_size_in_limits

DEEP_MODES = ("I", "F")
EXIF_TURNS: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    5: np.transpose,
    6: partial(np.rot90, k=-1),
    7: lambda array: np.rot90(array, 2).T,
    8: np.rot90,
}


def open_picture(path: Path, as_mask: bool) -> Volume:
    with Image.open(path) as image:
        # The further frames of a JPEG are previews; those of a TIFF are slices.
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        require_size_in_limits(path.name, pages, image.height, image.width)
        turn = EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        first = _decode(image, as_mask)

    def plane(page: int) -> np.ndarray:
        if page == 0:
            return first
        with Image.open(path) as image:
            image.seek(page)
            return _decode(image, as_mask)

    return Volume((pages, first.shape[0], first.shape[1]), plane, turn=turn)


def _decode(stored: Image.Image, as_mask: bool) -> np.ndarray:
    image = ImageOps.exif_transpose(stored)
    if image.mode.startswith(DEEP_MODES):
        return np.asarray(image)
    if not as_mask:
        return np.asarray(image.convert("L"))
    red, green, blue, alpha = (np.asarray(band) for band in image.convert("RGBA").split())
    ink = np.maximum(np.maximum(red, green), blue)
    if stored.format == "JPEG":  # compression leaves faint ripples around the outline
        return ink > ink.max() // 2
    marked = (ink > 0) & (alpha > 0)
    drawn_in_black = not marked.any() and not alpha.all()
    return alpha > 0 if drawn_in_black else marked
