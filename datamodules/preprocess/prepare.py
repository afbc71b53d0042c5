"""Window, enhance, crop and resize every image once, into a memory-mapped cache."""

import math
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.manifest import Manifest, Sample
from datamodules.preprocess.contents import about, contents
from datamodules.preprocess.cubes import render_cube
from datamodules.preprocess.views import View, has_fixed_side, resolve
from datamodules.readers.cases import (
    Box,
    Case,
    Window,
    grey_range,
    own_range,
    read_slice,
    to_levels,
)
from datamodules.readers.crops import lesion_frame
from datamodules.utils.cache import Cache, Format
from datamodules.utils.errors import UnsupportedError
from datamodules.utils.keys import code_key, content_key
from datamodules.utils.processes import in_threads

# Maps an 8-bit grey image to another of its size. A plain function, or a dataclass.
Enhance = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Prepared:
    """Images and masks as bytes, in the manifest's order and the view's shapes."""

    path: Path
    count: int
    resolved: View

    @property
    def view(self) -> str:
        return self.resolved.name

    @cached_property
    def images(self) -> np.ndarray:
        return np.memmap(self.path, np.uint8, "r", shape=(self.count, *self.resolved.shape))

    @cached_property
    def masks(self) -> np.ndarray:
        shape = (self.count, *self.resolved.mask_shape)
        return np.memmap(self.path, np.uint8, "r", self.images.size, shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Prepared, (self.path, self.count, self.resolved)


def prepare(
    manifest: Manifest,
    view: View,
    positions: Iterable[int] | None = None,
    enhance: Enhance | None = None,
) -> Prepared:
    """Prepare all samples, or at least those at `positions`; the other rows may stay black."""
    view = resolve(manifest, view)
    if manifest.units == "mixed" and has_fixed_side(manifest, view):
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
    code = code_key(__name__), _identify(enhance)
    key = content_key(contents(manifest, view), rows, astuple(view), code)
    count = len(manifest.samples)

    def read(path: Path) -> Prepared:
        if path.stat().st_size != count * sum(_sizes(view)):
            raise EOFError(f"{path} is truncated")
        return Prepared(path, count, view)

    return Cache("prepared", Format(".u8", partial(_write, manifest, view, enhance), read)).get(
        key, lambda: rows
    )


def _sizes(view: View) -> tuple[int, int]:
    """The bytes of one image and of its mask."""
    return math.prod(view.shape), math.prod(view.mask_shape)


def _identify(enhance: Enhance | None) -> object:
    return enhance and (getattr(enhance, "__name__", repr(enhance)), code_key(enhance.__module__))


def _write(
    manifest: Manifest, view: View, enhance: Enhance | None, path: Path, rows: list[int]
) -> None:
    count, (image_size, mask_size) = len(manifest.samples), _sizes(view)
    samples = [manifest.samples[row] for row in rows]
    rendered = in_threads(lambda sample: render(sample, view, enhance), samples, "Preparing images")
    # Plain writes, because a full disk kills a process that writes through a memory map.
    with path.open("wb") as file:
        file.truncate(count * (image_size + mask_size))
        for (image, mask), row in zip(rendered, rows, strict=True):
            file.seek(row * image_size)
            file.write(image.tobytes())
            if mask.any():
                file.seek(count * image_size + row * mask_size)
                file.write(mask.tobytes())


def render(
    sample: Sample, view: View, enhance: Enhance | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """One sample's image and mask under a resolved view. `enhance` sees the whole slice."""
    with about(sample):
        case = sample.origin.read()
        if view.is_cube:
            image, cover = render_cube(sample, case, view)
        else:
            image, cover = _render_slice(sample, case, view, enhance)
    # A lesion smaller than one output pixel keeps the pixel that it covers most.
    return image, ((cover >= min(0.5, cover.max())) & (cover > 0)).astype(np.uint8)


def _render_slice(
    sample: Sample, case: Case, view: View, enhance: Enhance | None
) -> tuple[np.ndarray, np.ndarray]:
    """The image, and how much of each of its pixels is lesion."""
    region = case.region()
    frame = Box(0, 0, *case.pixels.shape[::-1])
    if view.crop == "lesion":
        frame = lesion_frame(case, region, sample.window, sample.field_of_view) or frame
    rows, columns = _overlap(frame, case.pixels.shape)
    if view.colour:
        case = replace(case, pixels=case.in_colour())
    pixels = case.pixels[rows, columns]
    window = own_range(pixels) if view.scaling == "minmax" else grey_range(case, sample.window)[0]
    if enhance:
        levels = _enhanced_crop(sample, case, frame, window, enhance)
    else:
        levels = _pad(to_levels(pixels, window), frame)
    image = _resize(levels, view)
    image = np.moveaxis(image, 2, 0) if view.colour else image
    if region is None:
        return image, np.zeros(view.mask_shape)
    return image, _resize(_pad(region[rows, columns].astype(np.float32), frame), View(view.size))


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
    padded = np.zeros((int(frame.height), int(frame.width), *inside.shape[2:]), inside.dtype)
    top, left = int(max(-frame.y, 0)), int(max(-frame.x, 0))
    padded[top : top + inside.shape[0], left : left + inside.shape[1]] = inside
    return padded


def _resize(image: np.ndarray, view: View) -> np.ndarray:
    import cv2

    method = cv2.INTER_CUBIC if view.interpolation == "cubic" else cv2.INTER_LINEAR
    if view.antialias and min(image.shape[:2]) > view.size:
        method = cv2.INTER_AREA
    return cv2.resize(image, (view.size, view.size), interpolation=method)
