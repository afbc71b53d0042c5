"""Window, enhance, crop and resize every image once, into a memory-mapped cache."""

import math
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from datamodules.manifest import Crop, Manifest, Sample
from datamodules.readers.cases import (
    Box,
    Case,
    Window,
    grey_range,
    own_range,
    read_case,
    read_slice,
    to_levels,
)
from datamodules.readers.crops import lesion_frame
from datamodules.utils.cache import Cache, Format
from datamodules.utils.errors import InputError, UnsupportedError
from datamodules.utils.keys import code_key, content_key
from datamodules.utils.processes import in_threads

# Maps an 8-bit grey image to another of its size. A plain function, or a dataclass.
Enhance = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class View:
    """What a model sees of each case.

    Args:
        size: The side of the square input, in pixels.
        crop: `whole` image, a crop around the `lesion`, or the data set's own default.
        interpolation: How images are resized.
        scaling: The data set's window, or each image to its own range.
        antialias: Shrink by averaging instead.
    """

    size: int
    crop: Crop = "auto"
    interpolation: Literal["linear", "cubic"] = "linear"
    scaling: Literal["dataset", "minmax"] = "dataset"
    antialias: bool = True


@dataclass(frozen=True)
class Prepared:
    """Images and masks as N x S x S bytes, in the manifest's order."""

    path: Path
    shape: tuple[int, int, int]
    view: str

    @cached_property
    def images(self) -> np.ndarray:
        return np.memmap(self.path, np.uint8, "r", shape=self.shape)

    @cached_property
    def masks(self) -> np.ndarray:
        return np.memmap(self.path, np.uint8, "r", math.prod(self.shape), self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Prepared, (self.path, self.shape, self.view)


def resolve(manifest: Manifest, view: View) -> View:
    """The view with its crop decided, or why these data cannot give it."""
    crop = manifest.crop if view.crop == "auto" else view.crop
    if crop == "lesion" and not manifest.has_places:
        raise UnsupportedError(
            f"a lesion crop needs a mask, box or point for every case, and {manifest.name} lacks "
            "some. Use crop: whole."
        )
    if crop == "whole" and manifest.patches:
        raise UnsupportedError(f"{manifest.name} is read as patches. Use crop: lesion.")
    return replace(view, crop=crop)


def view_name(manifest: Manifest, view: View) -> str:
    return "lesion crop" if resolve(manifest, view).crop == "lesion" else "whole image"


def prepare(
    manifest: Manifest,
    view: View,
    positions: Iterable[int] | None = None,
    enhance: Enhance | None = None,
) -> Prepared:
    """Prepare all samples, or at least those at `positions`; the other rows may stay black."""
    view = resolve(manifest, view)
    if view.crop == "lesion" and manifest.units == "mixed" and manifest.has_fixed_crops:
        raise UnsupportedError(
            f"a crop's side is in mm, and some images of {manifest.name} state no pixel spacing "
            "(see the audit's cases_as_read.csv). Exclude them, or name a `pixel_mm` column."
        )
    wanted = None if positions is None else set(positions)
    # Only test_only samples are ever skipped, so that folds and protocols share one file.
    rows = [
        row
        for row, sample in enumerate(manifest.samples)
        if wanted is None or row in wanted or not sample.test_only
    ]
    contents = [sample.content for sample in manifest.samples]
    key = content_key(contents, rows, astuple(view), code_key(__name__), _identify(enhance))
    shape = (len(manifest.samples), view.size, view.size)

    def read(path: Path) -> Prepared:
        if path.stat().st_size != 2 * math.prod(shape):
            raise EOFError(f"{path} is truncated")
        return Prepared(path, shape, view_name(manifest, view))

    return Cache("prepared", Format(".u8", partial(_write, manifest, view, enhance), read)).get(
        key, lambda: rows
    )


def _identify(enhance: Enhance | None) -> object:
    return enhance and (getattr(enhance, "__name__", repr(enhance)), code_key(enhance.__module__))


def _write(
    manifest: Manifest, view: View, enhance: Enhance | None, path: Path, rows: list[int]
) -> None:
    count, area = len(manifest.samples), view.size**2
    samples = [manifest.samples[row] for row in rows]
    rendered = in_threads(lambda sample: render(sample, view, enhance), samples, "Preparing images")
    # Plain writes, because a full disk kills a process that writes through a memory map.
    with path.open("wb") as file:
        file.truncate(2 * count * area)
        for (image, mask), row in zip(rendered, rows, strict=True):
            file.seek(row * area)
            file.write(image.tobytes())
            if mask.any():
                file.seek((count + row) * area)
                file.write(mask.tobytes())


def render(
    sample: Sample, view: View, enhance: Enhance | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """One sample's image and mask under a resolved view. `enhance` sees the whole slice."""
    try:
        case = read_case(sample.origin)
    except InputError as error:
        raise InputError(f"{sample.mention}: {error}.") from error
    region = case.region()
    frame = Box(0, 0, *case.pixels.shape[::-1])
    if view.crop == "lesion":
        frame = lesion_frame(case, region, sample.window, sample.field_of_view) or frame
    rows, columns = _overlap(frame, case.pixels.shape)
    pixels = case.pixels[rows, columns]
    window = own_range(pixels) if view.scaling == "minmax" else grey_range(case, sample.window)[0]
    if enhance:
        levels = _enhanced_crop(sample, case, frame, window, enhance)
    else:
        levels = _pad(to_levels(pixels, window), frame)
    image = _resize(levels, view)
    if region is None:
        return image, np.zeros_like(image)
    cover = _resize(_pad(region[rows, columns].astype(np.float32), frame), View(view.size))
    # A lesion smaller than one output pixel keeps the pixel that it covers most.
    return image, ((cover >= min(0.5, cover.max())) & (cover > 0)).astype(np.uint8)


def _enhanced_crop(
    sample: Sample, case: Case, frame: Box, window: Window, enhance: Enhance
) -> np.ndarray:
    if hasattr(sample.origin, "whole_slice"):
        patch, case = case, read_slice(sample.origin)
        across, down = np.subtract(case.point, patch.point)  # type: ignore[arg-type]
        frame = frame._replace(x=frame.x + across, y=frame.y + down)
    enhanced = enhance(to_levels(case.pixels, window))
    return _pad(enhanced[_overlap(frame, enhanced.shape)], frame)


def _overlap(frame: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    x, y, width, height = map(int, frame.within(shape))
    return slice(y, y + height), slice(x, x + width)


def _pad(inside: np.ndarray, frame: Box) -> np.ndarray:
    """Black where the frame leaves the image, so the lesion stays central and to scale."""
    padded = np.zeros((int(frame.height), int(frame.width)), inside.dtype)
    top, left = int(max(-frame.y, 0)), int(max(-frame.x, 0))
    padded[top : top + inside.shape[0], left : left + inside.shape[1]] = inside
    return padded


def _resize(image: np.ndarray, view: View) -> np.ndarray:
    import cv2

    method = cv2.INTER_CUBIC if view.interpolation == "cubic" else cv2.INTER_LINEAR
    if view.antialias and min(image.shape) > view.size:
        method = cv2.INTER_AREA
    return cv2.resize(image, (view.size, view.size), interpolation=method)
