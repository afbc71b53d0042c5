"""What every reader returns: slices that are decoded on demand, and where they lie."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from datamodules.readers.cases import Window
from datamodules.readers.grid import Grid, Point, Shape, Spacing
from datamodules.utils.errors import InputError

# A mammogram has 30 million pixels, and a thin-slice whole-body CT 600 million voxels.
MAX_SLICE_PIXELS = 80_000_000
MAX_VOXELS = 2_000_000_000


@dataclass(frozen=True, eq=False)
class Volume:
    """A stack of slices. A flat picture is a stack of one."""

    name: str
    shape: Shape
    # A slice is grey, except that a mask's may have a last axis of colours.
    plane: Callable[[int], np.ndarray]
    # In mm. None where the file states none.
    spacing: Spacing | None = None
    # None where the file states no position.
    grid: Grid | None = None
    # None where the format does not record the modality.
    is_ct: bool | None = False
    # X-rays and ultrasound are shown as they were taken, whichever way the patient lay.
    keeps_view: bool = False
    patient: str = ""
    # The values that stand for "outside the picture", and the range that a viewer would show.
    padding: Window | None = None
    window: Window | None = None
    # The EXIF orientation by which the picture has been turned.
    exif_orientation: int = 1
    # A slice with a last axis of red, green and blue, where the file has them.
    colours: Callable[[int], np.ndarray] | None = None

    def array(self) -> np.ndarray:
        """Every slice, decoded."""
        return np.stack([self.plane(index) for index in range(self.shape[0])])

    def from_colours(self) -> "Volume":
        """The grey volume of one whose slices are in colour."""
        return replace(
            self,
            plane=lambda index: luminance(self.plane(index)),
            colours=lambda index: self.plane(index)[..., :3],
        )

    def voxel(self, point_mm: Point) -> Point:
        """The column, row and slice of a point in the patient, which must be in the volume."""
        if self.grid is None:
            raise InputError(f"{self.name} records no position in mm. Give x, y and z in voxels")
        return self.grid.voxel(point_mm)


def require_size_in_limits(name: str, slices: int, rows: int, columns: int) -> None:
    if rows * columns > MAX_SLICE_PIXELS or slices * rows * columns > MAX_VOXELS:
        raise InputError(
            f"{name} is {columns}x{rows}x{slices}; the limits are {MAX_SLICE_PIXELS:,} pixels per "
            f"slice and {MAX_VOXELS:,} per volume. Crop it"
        )


def require_one_volume(name: str, count: int) -> None:
    if count > 1:
        raise InputError(f"{name} holds {count} volumes. Save the one to use")


def damaged(name: str) -> InputError:
    return InputError(f"{name} is truncated or damaged. Copy it again")


def as_spacing(row: float, column: float) -> Spacing | None:
    """Zero is how files say that they do not know."""
    return (float(row), float(column)) if 0 < row < np.inf and 0 < column < np.inf else None


def luminance(rgb: np.ndarray) -> np.ndarray:
    """ITU-R 601 grey, in whole numbers, so that equal channels come back unchanged."""
    return np.rint(rgb[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32))
