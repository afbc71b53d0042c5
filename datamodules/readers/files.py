"""A case held in ordinary files: an image or a volume, with its masks, boxes or point."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import numpy as np

from datamodules.readers import open_volume
from datamodules.readers.cases import Box, Case, Window, own_range
from datamodules.readers.formats import files_behind
from datamodules.readers.grid import Point, Spacing, require_inside
from datamodules.readers.masks import Outline, read_outlines
from datamodules.readers.orientation import Orientation, Turn
from datamodules.readers.placement import has_position, place
from datamodules.readers.stacks import Stack, centre_of
from datamodules.readers.volume import Volume
from datamodules.utils.errors import InputError

# Only Hounsfield units go this far below zero, and nearly every CT picture holds some air.
AIR_BELOW = -200
# A range this many times the declared window was set by a marker, not by the anatomy.
STRETCHED = 4
# The EXIF orientations that mirror a picture or turn it by half, and so keep its size.
SAME_SIZE_TURNS = (2, 3, 4)


@dataclass(frozen=True, slots=True)
class Files:
    """Boxes, `point` and `slice` count voxels as the file stores them."""

    image: Path
    # One lesion's masks, which are joined.
    masks: tuple[Path, ...] = ()
    # A second reader's.
    second_masks: tuple[Path, ...] = ()
    boxes: tuple[Box, ...] = ()
    point: tuple[float, float] | None = None  # column, row
    slice: float | None = None
    point_mm: Point | None = None
    pixel_mm: float | None = None  # in place of the file's own
    mask_labels: tuple[str, ...] = ()
    orientation: Orientation = "standard"

    def paths(self) -> list[Path]:
        named = (self.image, *self.masks, *self.second_masks)
        return [file for path in named for file in files_behind(path)]

    def read(self) -> Case:
        stored = open_volume(self.image, "stored")
        first, second = (
            [outline for path in paths for outline in read_outlines(path, self.mask_labels)]
            for paths in (self.masks, self.second_masks)
        )
        named = self._named_voxel(stored)
        turn = Turn.to(self.orientation, stored, self._marks_stored_plane(stored, first))
        volume, stored_slice = turn.volume(), round(named[2]) if named else None
        mask, second_mask = (
            reduce(np.logical_or, (place(one, turn, stored_slice) for one in outlines))
            if outlines
            else None
            for outlines in (first, second)
        )
        point, index = self._locate(turn, volume, named, mask)
        if mask is not None:
            self._require_outline(mask[index], index if stored_slice is None else stored_slice)
        pixels = np.array(volume.plane(index), np.float32, order="C")
        is_ct = bool(pixels.min() < AIR_BELOW) if volume.is_ct is None else volume.is_ct
        pixels, window = (pixels, None) if is_ct else _as_shown(pixels, volume)
        case = Case(
            pixels,
            self._spacing(volume, is_ct),
            mask=None if mask is None else mask[index].copy(),
            second_mask=None if second_mask is None else second_mask[index].copy(),
            boxes=tuple(map(turn.box, self.boxes)),
            point=point,
            is_ct=is_ct,
            from_volume=volume.shape[0] > 1,
            header_patient=volume.patient,
            window=window,
            mask_may_be_turned=any(_fits_either_way(one.source, stored) for one in first),
            colours=volume.colours and partial(volume.colours, index),
        )
        return replace(case, stack=_stack(case, volume, mask, index))

    def _named_voxel(self, stored: Volume) -> Point | None:
        """Where the table puts the lesion, if it names a slice."""
        if self.point_mm:
            return stored.voxel(self.point_mm)
        if self.slice is None:
            return None
        voxel = (*(self.point or (0.0, 0.0)), self.slice)
        require_inside(voxel, stored.shape)
        return voxel

    def _marks_stored_plane(self, stored: Volume, outlines: list[Outline]) -> bool:
        """Whether the lesion was marked on a stored slice, and so is unknown in another plane."""
        masks = (outline.source for outline in outlines)
        has_flat_mask = any(m.shape[0] == 1 and not has_position(m, stored) for m in masks)
        return bool(self.boxes) or has_flat_mask or (self.point is None) != (self.slice is None)

    def _locate(
        self, turn: Turn, volume: Volume, named: Point | None, mask: np.ndarray | None
    ) -> tuple[tuple[float, float] | None, int]:
        """The lesion's point, if it was given, and its slice, both in the turned volume."""
        if self.point_mm:
            column, row, depth = volume.voxel(self.point_mm)
            return (column, row), round(depth)
        voxel = named or (*(self.point or (0.0, 0.0)), 0.0)
        require_inside(voxel, turn.source.shape)
        column, row, depth = turn.voxel(voxel)
        if named is None and mask is not None:
            depth = int(np.argmax([np.count_nonzero(plane) for plane in mask]))
        elif named is None and volume.shape[0] > 1:
            raise InputError(
                f"{volume.name} has {turn.source.shape[0]} slices. Say where the lesion is with a "
                "mask, with x, y and z in voxels, or with x_mm, y_mm and z_mm"
            )
        return self.point and (column, row), round(depth)

    def _require_outline(self, mask: np.ndarray, index: int) -> None:
        if not mask.any():
            raise InputError(f"the mask is empty in slice {index}. Check the lesion's position")
        if mask.all():
            raise InputError(
                f"the mask {self.masks[0].name} covers the whole image, so it outlines nothing. "
                "Draw it again or leave the cell empty"
            )

    def _spacing(self, volume: Volume, is_ct: bool) -> Spacing | None:
        if self.pixel_mm:
            return self.pixel_mm, self.pixel_mm
        # A picture saved as a volume gets a blank header. Only CT is often resampled to 1 mm.
        is_blank = volume.grid is not None and volume.grid.is_blank and volume.is_ct is None
        return None if is_blank and not is_ct else volume.spacing


def _stack(
    case: Case, volume: Volume, mask: np.ndarray | None, index: int
) -> Callable[[], Stack] | None:
    """None for a picture or a video, and where nothing says where in its slice the lesion is."""
    if volume.grid is None or volume.keeps_view or 1 in volume.shape or volume.grid.gaps.min() <= 0:
        return None
    if mask is None and case.boxes:
        mask = np.zeros(volume.shape, bool)
        mask[index] = case.region()
    if mask is not None and mask[index].any():
        centre = centre_of(mask, index)
    elif case.point:
        centre = np.array([index, *case.point[::-1]])
    else:
        return None
    return partial(Stack.of_grid, volume.grid, volume.plane, mask, case.pixel_size, centre)


def _as_shown(pixels: np.ndarray, volume: Volume) -> tuple[np.ndarray, Window | None]:
    """The pixels and their window, where padding or a marker would otherwise set their range."""
    is_padded = False
    if volume.padding:
        is_outside = (pixels >= volume.padding[0]) & (pixels <= volume.padding[1])
        if is_outside.any() and not is_outside.all():
            darkest, brightest = own_range(pixels[~is_outside])
            # Padding a little darker than the picture does no harm.
            is_padded = not 2 * darkest - brightest <= pixels[is_outside].min() <= darkest
            if is_padded:
                pixels = np.where(is_outside, np.float32(darkest), pixels)
    if volume.window and (is_padded or np.ptp(pixels) > STRETCHED * np.ptp(volume.window)):
        return pixels, volume.window
    return pixels, None


def _fits_either_way(mask: Volume, image: Volume) -> bool:
    """Whether its size cannot tell if the mask was drawn before or after the EXIF turn."""
    if image.exif_orientation in (1, mask.exif_orientation):
        return False
    return image.exif_orientation in SAME_SIZE_TURNS or image.shape[1] == image.shape[2]
