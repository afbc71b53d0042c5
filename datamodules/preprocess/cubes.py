"""A cube of a set side around a lesion, resampled whole or as its three middle planes."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from datamodules.manifest import Sample
from datamodules.preprocess.views import View
from datamodules.readers.cases import Case, cube_side, grey_range, own_range, to_levels
from datamodules.readers.stacks import Stack, steps_across
from datamodules.utils.errors import InputError

# The voxels beyond a cube that interpolation and smoothing reach.
MARGIN = 1


@dataclass(frozen=True)
class Covered:
    """The scan's own voxels that a cube covers."""

    voxels: np.ndarray
    mask: np.ndarray | None
    # Where its first voxel is in the stack.
    corner: np.ndarray


def stack_of(case: Case) -> Stack:
    if case.stack is None:
        raise InputError("the image is not a volume")
    return case.stack()


def read_block(stack: Stack, side: float) -> Covered:
    """Decodes no other slice, and of a mapped file no other row."""
    corners = (np.indices((2, 2, 2)) - 0.5) * side
    places = stack.locate(corners)[0].reshape(3, -1)
    first = np.floor(places.min(axis=1)).astype(int)
    last = np.ceil(places.max(axis=1)).astype(int)
    first[1:], last[1:] = np.maximum(first[1:] - MARGIN, 0), last[1:] + MARGIN
    slices, window = range(first[0], last[0] + 1), list(map(slice, first[1:], last[1:] + 1))
    voxels = np.array([stack.voxels(index, *window).copy() for index in slices], np.float32)
    if not np.isfinite(voxels).all():
        raise InputError("the volume holds NaN or infinite values. Export it again")
    mask = stack.mask and np.array([stack.mask(index, *window).copy() for index in slices])
    return Covered(voxels, mask, first)


def render_cube(sample: Sample, case: Case, view: View) -> tuple[np.ndarray, np.ndarray]:
    """Black where the cube leaves the scan, so the lesion stays central and to scale."""
    from scipy.ndimage import gaussian_filter, map_coordinates

    stack, side = stack_of(case), cube_side(sample.field_of_view)
    block = read_block(stack, side)
    places, is_inside = stack.locate(side * _offsets(view))
    places -= block.corner.reshape(3, 1, 1, 1)
    steps = np.array([np.median(np.diff(stack.heights)), *stack.pixel_size])
    blur = np.maximum(side / view.size / steps - 1, 0) / 2  # scikit-image's rule for shrinking

    def resample(values: np.ndarray, order: int, antialias: bool) -> np.ndarray:
        smooth = gaussian_filter(values, blur * antialias, mode="nearest")
        return map_coordinates(smooth, places, order=order, mode="nearest")

    if view.scaling == "minmax":
        window = own_range(block.voxels)
    else:
        window = grey_range(replace(case, pixels=block.voxels), sample.window)[0]
    order = 3 if view.interpolation == "cubic" else 1
    image = (
        to_levels(resample(block.voxels.clip(*window), order, view.antialias), window) * is_inside
    )
    if block.mask is None:
        return image, np.zeros_like(image)
    return image, resample(block.mask.astype(np.float32), 1, False) * is_inside


@lru_cache(maxsize=1)
def _offsets(view: View) -> np.ndarray:
    """From the centre of a cube of side 1, towards the next slice, row and column."""
    along = steps_across(1, view.size)
    if view.kind == "volume":
        return np.array(np.meshgrid(along, along, along, indexing="ij"))
    down, across = np.meshgrid(along, along, indexing="ij")
    level = np.zeros_like(down)
    # Axial, coronal and sagittal. The last two have the head at the top.
    return np.stack([(level, down, across), (-down, level, across), (-down, across, level)], axis=1)
