"""A case held in ordinary files: an image or a volume, with its masks, boxes or point."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from datamodules.readers import files_behind, open_volume
from datamodules.readers.cases import Box, Case
from datamodules.readers.volume import Point, Volume
from datamodules.utils.errors import InputError

# Only Hounsfield units go this far below zero, and nearly every CT picture holds some air.
AIR_BELOW = -200


@dataclass(frozen=True, slots=True)
class Files:
    image: Path
    mask: Path | None = None
    second_mask: Path | None = None
    boxes: tuple[Box, ...] = ()
    point: tuple[float, float] | None = None  # column, row
    slice: float | None = None
    point_mm: Point | None = None
    pixel_mm: float | None = None  # for formats that do not record it

    def paths(self) -> list[Path]:
        named = (self.image, self.mask, self.second_mask)
        return [file for path in named if path for file in files_behind(path)]

    def read(self) -> Case:
        volume = open_volume(self.image)
        mask, second = (
            _read_mask(path, volume) if path else None for path in (self.mask, self.second_mask)
        )
        point, index = self._locate(volume, mask)
        if mask is not None and not mask[index].any():
            raise InputError(f"the mask is empty in slice {index}. Check the lesion's position")
        pixels = volume.plane(index).astype(np.float32)
        return Case(
            pixels,
            (self.pixel_mm, self.pixel_mm) if self.pixel_mm else volume.spacing,
            mask=None if mask is None else mask[index],
            second_mask=None if second is None else second[index],
            boxes=self.boxes,
            point=point,
            is_ct=bool(pixels.min() < AIR_BELOW) if volume.is_ct is None else volume.is_ct,
            from_volume=volume.shape[0] > 1,
            header_patient=volume.patient,
        )

    def _locate(
        self, volume: Volume, mask: np.ndarray | None
    ) -> tuple[tuple[float, float] | None, int]:
        """The lesion's point, if it was given, and its slice."""
        if self.point_mm:
            column, row, depth = volume.voxel(self.point_mm)
            return (column, row), round(depth)
        if self.slice is not None:
            index = round(self.slice)
        elif mask is not None:
            index = int(np.argmax([np.count_nonzero(plane) for plane in mask]))
        elif volume.shape[0] == 1:
            index = 0
        else:
            raise InputError(
                f"{self.image.name} has {volume.shape[0]} slices. Say where the lesion is with a "
                "mask, with x, y and z in voxels, or with x_mm, y_mm and z_mm"
            )
        column, row = self.point or (0.0, 0.0)
        volume.require_inside((column, row, index))
        return self.point, index


def _read_mask(path: Path, image: Volume) -> np.ndarray:
    """The mask as booleans on the image's own grid."""
    volume = open_volume(path, as_mask=True)
    mask = np.stack([volume.plane(index) > 0 for index in range(volume.shape[0])])
    if mask.shape != image.shape and image.turn:  # drawn by a tool that ignores EXIF
        mask = image.turn(mask[0])[None]
    if mask.shape != image.shape:
        sizes = ["x".join(map(str, v.shape[::-1])).removesuffix("x1") for v in (volume, image)]
        raise InputError(
            f"the mask {path.name} is {sizes[0]} but its image is {sizes[1]}. "
            "Export it at the image's size"
        )
    if not mask.any():
        raise InputError(f"the mask {path.name} is empty. Draw it again or leave the cell empty")
    return np.flip(mask, _reversed_axes(path, volume, image))


def _reversed_axes(path: Path, mask: Volume, image: Volume) -> tuple[int, ...]:
    """The array axes along which the mask runs against its image, as converters often save it."""
    if mask.affine is None or image.affine is None:
        return ()
    size = np.array(image.shape[::-1])
    to_image = np.linalg.solve(image.affine, mask.affine)
    steps = to_image[:3, :3]
    cosines = np.where(size > 1, np.diag(steps) / np.linalg.norm(steps, axis=0), 1)
    if (cosines > 0.99).all():
        return ()
    middle = np.append((size - 1) / 2, 1)
    if (np.abs(cosines) < 0.99).any() or np.abs(to_image @ middle - middle).max() > 1:
        raise InputError(
            f"the mask {path.name} is oriented unlike its image. Export it on the image's grid"
        )
    return tuple(2 - int(axis) for axis in np.flatnonzero(cosines < 0))
