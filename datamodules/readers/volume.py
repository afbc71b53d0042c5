"""What every reader returns: slices that are decoded on demand, and where they lie."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from datamodules.utils.errors import InputError

# A mammogram has 30 million pixels, and a thin-slice whole-body CT 600 million voxels.
MAX_SLICE_PIXELS = 80_000_000
MAX_VOXELS = 2_000_000_000

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Volume:
    """A stack of slices. A flat picture is a stack of one."""

    shape: tuple[int, int, int]  # slices, rows, columns
    plane: Callable[[int], np.ndarray]
    spacing: tuple[float, float] = (1.0, 1.0)  # row, column
    # (column, row, slice, 1) to the patient's x, y, z in mm, as DICOM orients them.
    affine: np.ndarray | None = None
    # None where the format does not record the modality.
    is_ct: bool | None = False
    patient: str = ""
    # Turns an array the way the picture's EXIF tag turned the picture.
    turn: Callable[[np.ndarray], np.ndarray] | None = None

    def voxel(self, point_mm: Point) -> Point:
        """The column, row and slice of a point in the patient, which must be in the volume."""
        if self.affine is None:
            raise InputError("the image records no position in mm. Give x, y and z in voxels")
        x, y, z, _ = np.linalg.solve(self.affine, [*point_mm, 1.0]).tolist()
        self.require_inside((x, y, z))
        return x, y, z

    def require_inside(self, voxel: Point) -> None:
        size = self.shape[::-1]
        if not all(0 <= round(at) < extent for at, extent in zip(voxel, size, strict=True)):
            raise InputError(
                f"the point is at voxel {tuple(round(at) for at in voxel)}, outside the image of "
                f"{'x'.join(map(str, size))}. Check its coordinates"
            )


def require_size_in_limits(name: str, slices: int, rows: int, columns: int) -> None:
    if rows * columns > MAX_SLICE_PIXELS or slices * rows * columns > MAX_VOXELS:
        raise InputError(
            f"{name} is {columns}x{rows}x{slices}; the limits are {MAX_SLICE_PIXELS:,} pixels a "
            f"slice and {MAX_VOXELS:,} a volume. Crop it"
        )


def luminance(rgb: np.ndarray) -> np.ndarray:
    """ITU-R 601 grey, in whole numbers, so that equal channels come back unchanged."""
    return np.rint(rgb[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32))
