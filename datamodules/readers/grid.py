"""Where a stack of slices lies in the patient. Positions are in mm, in DICOM's axes (LPS)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from datamodules.utils.errors import InputError

Point = tuple[float, float, float]
Spacing = tuple[float, float]  # row, column
Shape = tuple[int, int, int]  # slices, rows, columns

SAME_PLACE_MM = 0.01
# Unit vectors that differ by less than about two degrees.
PARALLEL = 0.9995
# Headers round positions, so a point's voxel means nothing beyond this decimal.
VOXEL_DECIMALS = 3


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Grid:
    """The voxels' centres."""

    shape: Shape
    # (column, row, slice, 1) to (x, y, z, 1). Under uneven steps it holds the mean step.
    affine: np.ndarray
    # Each slice's first voxel, in formats where each slice states its own.
    stated_origins: np.ndarray | None = None
    # Set where slices may be absent between those that are stored, as in a DICOM SEG.
    thickness: float | None = None

    @classmethod
    def stack(cls, shape: Shape, in_plane: np.ndarray, origins: np.ndarray) -> "Grid":
        """From the steps to the next column and row, and each slice's origin, in any order."""
        through = unit(np.cross(*in_plane))
        heights = origins @ through
        if len(origins) > 1:
            through = (origins[heights.argmax()] - origins[heights.argmin()]) / (len(origins) - 1)
            through *= np.sign(heights[-1] - heights[0])
        columns = np.column_stack([*in_plane, through, origins[0]])
        return cls(shape, np.vstack([columns, [0, 0, 0, 1]]), origins)

    @property
    def steps(self) -> np.ndarray:
        """One row for each of the array's axes: to the next slice, row and column."""
        return self.affine[:3, 2::-1].T

    @cached_property
    def origins(self) -> np.ndarray:
        if self.stated_origins is not None:
            return self.stated_origins
        return self.affine[:3, 3] + np.outer(np.arange(self.shape[0]), self.steps[0])

    @cached_property
    def normal(self) -> np.ndarray:
        normal = unit(np.cross(self.steps[2], self.steps[1]))
        return normal * np.sign(normal @ self.steps[0])

    @cached_property
    def heights(self) -> np.ndarray:
        """Each slice's position along the normal."""
        return self.origins @ self.normal

    @cached_property
    def order(self) -> np.ndarray:
        """The slices by height."""
        return np.argsort(self.heights)

    @cached_property
    def gaps(self) -> np.ndarray:
        """The distances between neighbouring slices. A single slice has its affine's."""
        gaps = np.diff(self.heights[self.order])
        return gaps if gaps.size else np.array([self.steps[0] @ self.normal])

    @cached_property
    def is_ordered(self) -> bool:
        return bool((np.diff(self.heights) > 0).all())

    @property
    def is_even(self) -> bool:
        return bool(np.ptp(self.gaps) < 0.1 * self.gaps.min())

    @property
    def centre(self) -> np.ndarray:
        _, rows, columns = self.shape
        return self.origins.mean(axis=0) + np.array([rows - 1, columns - 1]) / 2 @ self.steps[1:]

    @cached_property
    def has_default_pose(self) -> bool:
        """Whether it starts at zero and is unturned, as ITK or nibabel save a bare array."""
        directions = unit(self.steps)[::-1]
        is_unturned = any(np.allclose(directions, np.diag([s, s, 1])) for s in (1, -1))
        return is_unturned and not self.affine[:3, 3].any()

    @property
    def is_blank(self) -> bool:
        """Whether its spacing is the default too."""
        return self.has_default_pose and np.allclose(np.linalg.norm(self.steps, axis=1), 1)

    def points(self, index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The positions of one slice's pixels, as rows x columns x 3."""
        down = np.multiply.outer(rows, self.steps[1])[:, None]
        return self.origins[index] + down + np.multiply.outer(columns, self.steps[2])

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's nearest slice, and its row and column there as fractions."""
        ranks = np.interp(points @ self.normal, self.heights[self.order], range(self.shape[0]))
        slices = self.order[np.rint(ranks.round(VOXEL_DECIMALS + 1)).astype(int)]
        within = (points - self.origins[slices]) @ self._inverse
        return slices, within[..., 1], within[..., 2]

    def spans(self, heights: np.ndarray) -> np.ndarray:
        """Whether these heights lie between the outer faces of the first and last slices."""
        lowest, highest = self.heights[self.order[[0, -1]]]
        return (heights >= lowest - self.gaps[0] / 2) & (heights <= highest + self.gaps[-1] / 2)

    def voxel(self, point_mm: Point) -> Point:
        """The column, row and slice of a point, which must be in the volume."""
        point = np.array(point_mm)
        index, row, column = map(float, self.locate(point))
        if not self.spans(height := point @ self.normal):
            index += (height - self.heights[int(index)]) / self.gaps.min()
        voxel = (round(column, VOXEL_DECIMALS), round(row, VOXEL_DECIMALS), index)
        require_inside(voxel, self.shape)
        return voxel

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self.steps)


def require_inside(voxel: Point, shape: Shape) -> None:
    size = shape[::-1]
    if not all(0 <= round(at) < extent for at, extent in zip(voxel, size, strict=True)):
        raise InputError(
            f"the point is at voxel {tuple(round(at) for at in voxel)}, outside the image of "
            f"{'x'.join(map(str, size))}. Check its coordinates"
        )
