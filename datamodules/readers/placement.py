"""A mask's voxels onto its image's grid: by position in the patient, wherever both state one."""

from dataclasses import replace

import numpy as np

from datamodules.readers.grid import PARALLEL, Grid, unit
from datamodules.readers.masks import Outline
from datamodules.readers.orientation import Turn
from datamodules.readers.volume import Volume
from datamodules.utils.errors import InputError

# Moves a point off the boundary between two voxels, the same way however either grid is stored.
TIE_BREAK_MM = 0.003
# Grids that agree within this share of a voxel are the same grid.
SAME_VOXEL = 0.1


def place(outline: Outline, turn: Turn, stored_slice: int | None) -> np.ndarray:
    """The outline on the turned image. A flat mask without a height goes on `stored_slice`."""
    mask, image = outline.source, turn.source
    if mask.grid is None or image.grid is None or not has_position(mask, image):
        return turn.array(_by_index(outline, image, stored_slice))
    source, grid = mask.grid, turn.grid()
    if source.shape[0] == 1 and (_is_flat_file(source) or _is_flat_file(image.grid)):
        height = image.grid.origins[_flat_masks_slice(mask, image, stored_slice), 2]
        source = replace(source, stated_origins=np.array([[*source.origins[0, :2], height]]))
    elif source.is_even and source.thickness is None:
        alike = Turn.towards(grid.steps, mask)
        if alike.shape == grid.shape and _is_same_grid(alike.grid(), grid):
            return alike.array(outline.voxels)
    placed = _resample(outline.voxels, source, grid)
    if not placed.any():
        raise InputError(
            f"the mask {mask.name} covers no voxel of {image.name} at the position that it states. "
            "Check that it was drawn on this image, or export it on the image's grid"
        )
    return placed


def has_position(mask: Volume, image: Volume) -> bool:
    """Whether both headers can be believed. Saving a bare array leaves a default one."""
    if mask.grid is None or image.grid is None:
        return False
    if _within(mask.grid.centre, image.grid.centre, image.grid, voxels=1):
        return True
    if mask.shape not in (image.shape, (1, *image.shape[1:])):
        return image.grid.has_default_pose or not mask.grid.has_default_pose
    is_bare_image = image.grid.is_blank and not np.allclose(mask.spacing or 1, 1)
    is_flattened = _is_flat_file(mask.grid) and abs(image.grid.normal[2]) < PARALLEL
    return not (mask.grid.has_default_pose or is_bare_image or is_flattened)


def _is_flat_file(grid: Grid) -> bool:
    """A two-dimensional file reads as an axial slice at height zero."""
    is_level = not grid.steps[1:, 2].any() and not grid.origins[0, 2]
    return grid.shape[0] == 1 and is_level and grid.stated_origins is None


def _flat_masks_slice(mask: Volume, image: Volume, stored_slice: int | None) -> int:
    if stored_slice is None and image.shape[0] > 1:
        raise InputError(
            f"the mask {mask.name} is one slice but {image.name} has {image.shape[0]}. "
            "Say which in the column z"
        )
    return stored_slice or 0


def _by_index(outline: Outline, image: Volume, stored_slice: int | None) -> np.ndarray:
    voxels, mask = outline.voxels, outline.source
    # Some drawing tools ignore EXIF.
    if voxels.shape != image.shape and image.exif_orientation > 1:
        from datamodules.readers.pictures import turned_by_exif

        voxels = np.stack([turned_by_exif(plane, image.exif_orientation) for plane in voxels])
    if voxels.shape == image.shape:
        return voxels
    if voxels.shape != (1, *image.shape[1:]):
        sizes = ["x".join(map(str, v.shape[::-1])).removesuffix("x1") for v in (mask, image)]
        raise InputError(
            f"the mask {mask.name} is {sizes[0]} but its image is {sizes[1]}, and they do not both "
            "state a position. Export it at the image's size"
        )
    placed = np.zeros(image.shape, bool)
    placed[_flat_masks_slice(mask, image, stored_slice)] = voxels[0]
    return placed


def _within(first: np.ndarray, second: np.ndarray, grid: Grid, voxels: float) -> bool:
    return bool(np.abs(first - second).max() <= voxels * np.linalg.norm(grid.steps, axis=1).min())


def _is_same_grid(mask: Grid, image: Grid) -> bool:
    """Also where the mask's is the image's as ITK loads it: evenly spaced and without its tilt."""
    extents = np.array(image.shape[1:])[:, None]
    if not _within(mask.steps[1:] * extents, image.steps[1:] * extents, image, SAME_VOXEL):
        return False
    if _within(mask.origins, image.origins, image, SAME_VOXEL):
        return True
    is_tilted = not np.allclose(unit(image.steps[0]), image.normal, atol=0.001)
    is_uneven = np.ptp(image.gaps) > SAME_VOXEL * image.gaps.min()
    shares_an_end = any(
        _within(mask.origins[e], image.origins[e], image, SAME_VOXEL) for e in (0, -1)
    )
    return image.is_ordered and (is_tilted or is_uneven) and shares_an_end


def _resample(voxels: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """Each target voxel takes its nearest source voxel. Only the lesion's box is visited."""
    thickness = 0.0 if source.shape[0] == 1 else source.thickness
    if thickness == 0:  # slices of unknown thickness reach the target's nearest voxels
        steps = np.array([target.gaps.min() * target.normal, *target.steps[1:]])
        thickness = np.abs(steps @ source.normal).max()
    marked = [np.flatnonzero(voxels.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    ends = [at[[0, -1]] + np.array([-1, 1]) for at in marked[1:]]
    corners = np.array([source.points(index, *ends) for index in marked[0].tolist()]).reshape(-1, 3)
    reach = (thickness or source.gaps.max()) * unit(source.steps[0])
    corners = np.concatenate([corners - reach, corners + reach])
    heights = corners @ target.normal
    rows, columns = (
        np.arange(max(int(at.min()) - 1, 0), min(int(at.max()) + 2, size))
        for at, size in zip(target.locate(corners)[1:], target.shape[1:], strict=True)
    )
    placed = np.zeros(target.shape, bool)
    near = (target.heights >= heights.min()) & (target.heights <= heights.max())
    for index in np.flatnonzero(near).tolist():
        points = target.points(index, rows, columns) + TIE_BREAK_MM
        placed[index][np.ix_(rows, columns)] = _sample(voxels, source, points, thickness)
    return placed


def _sample(
    voxels: np.ndarray, grid: Grid, points: np.ndarray, thickness: float | None
) -> np.ndarray:
    slices, *fractions = grid.locate(points)
    rows, columns = np.rint(fractions).astype(int)
    heights = points @ grid.normal
    if thickness is None:
        is_inside = grid.spans(heights)
    else:
        is_inside = np.abs(heights - grid.heights[slices]) <= thickness / 2
    is_inside &= (rows >= 0) & (rows < grid.shape[1]) & (columns >= 0) & (columns < grid.shape[2])
    return is_inside & voxels[slices, rows * is_inside, columns * is_inside]
