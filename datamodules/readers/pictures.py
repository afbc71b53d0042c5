"""PNG, JPEG, TIFF and BMP, turned the way a viewer shows them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from datamodules.readers.volume import Volume, damaged, luminance, require_size_in_limits

DEEP_MODES = ("I", "F")
GREY_MODES = (*DEEP_MODES, "1", "L")
WHITE_IS_ZERO = 0
# A palette with more colours in use holds a picture's shades, not labels.
MAX_PALETTE_LABELS = 32


def open_image(path: Path) -> Volume:
    return _open(path, _grey)


def open_layers(path: Path) -> list[Volume]:
    return [_open(path, _marks)]


def turned_by_exif(pixels: np.ndarray, orientation: int) -> np.ndarray:
    image = Image.fromarray(pixels)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def _open(path: Path, decode: Callable[[Image.Image], np.ndarray]) -> Volume:
    with Image.open(path) as image:
        # The further frames of a JPEG are previews; those of a TIFF are slices.
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        require_size_in_limits(path.name, pages, image.height, image.width)
        is_deep_colour = _is_deep_colour(image)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        has_colours = is_deep_colour or not image.mode.startswith(GREY_MODES)
        first = luminance(_deep_colour(path, 0)) if is_deep_colour else decode(image)

    def read(page: int, decode: Callable[[Image.Image], np.ndarray]) -> np.ndarray:
        with Image.open(path) as image:
            image.seek(page)
            return decode(image)

    def colours(page: int) -> np.ndarray:
        return _deep_colour(path, page) if is_deep_colour else read(page, _rgb)

    def plane(page: int) -> np.ndarray:
        if page == 0:
            return first
        return luminance(colours(page)) if is_deep_colour else read(page, decode)

    return Volume(
        path.name,
        (pages, first.shape[0], first.shape[1]),
        plane,
        exif_orientation=orientation,
        colours=colours if has_colours else None,
    )


def _is_deep_colour(image: Any) -> bool:
    return not image.mode.startswith(DEEP_MODES) and any(";16" in str(t.args) for t in image.tile)


def _deep_colour(path: Path, page: int) -> np.ndarray:
    """Pillow would keep only the upper 8 of each channel's 16 bits."""
    import cv2

    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    is_read, pages = cv2.imreadmulti(str(path), page, 1, flags=flags)
    if not is_read:
        raise damaged(path.name)
    return pages[0][..., ::-1]


def _rgb(stored: Image.Image) -> np.ndarray:
    return np.asarray(ImageOps.exif_transpose(stored).convert("RGB"))


def _grey(stored: Image.Image) -> np.ndarray:
    tags = getattr(stored, "tag_v2", {})
    image = ImageOps.exif_transpose(stored)
    if not image.mode.startswith(DEEP_MODES):
        return np.asarray(image.convert("L"))
    pixels = np.asarray(image)
    if tags.get(ExifTags.Base.PhotometricInterpretation) != WHITE_IS_ZERO:
        return pixels
    return -pixels if image.mode == "F" else ~pixels  # Pillow inverts only up to 8 bits


def _marks(stored: Image.Image) -> np.ndarray:
    """Grey levels, a palette's indices, or colours: whichever tells a mask's regions apart."""
    if stored.mode.startswith(GREY_MODES) and not stored.has_transparency_data:
        return _grey(stored)
    image = ImageOps.exif_transpose(stored)
    *colours, alpha = image.convert("RGBA").convert("RGBa").split()
    red, green, blue = map(np.asarray, colours)
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red if red.any() else np.asarray(alpha)  # drawn in black on a clear ground
    if image.mode == "P" and image.getcolors(MAX_PALETTE_LABELS):
        return np.asarray(image)
    return np.dstack([red, green, blue])
