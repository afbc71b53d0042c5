"""The slices around a lesion, and where a cube centred on it lies among them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from datamodules.readers.grid import Grid, Spacing

# Points along a cube's side, for its share outside the scan.
PADDING_POINTS = 32


@dataclass(frozen=True, eq=False)
class Stack:
    """Nothing is decoded until it is asked for. Lengths are in the case's unit."""

    # One slice's values and its mask, within these rows and columns.
    voxels: Callable[[int, slice, slice], np.ndarray]
    mask: Callable[[int, slice, slice], np.ndarray] | None
    size: tuple[int, int]  # rows, columns
    pixel_size: Spacing
    # Each slice's distance from the lesion's centre, rising.
    heights: np.ndarray
    # The row and column of each slice that lie straight above or below that centre.
    centres: np.ndarray

    @classmethod
    def of_grid(
        cls,
        grid: Grid,
        plane: Callable[[int], np.ndarray],
        mask: np.ndarray | None,
        pixel_size: Spacing,
        centre: np.ndarray,
    ) -> Self:
        """`centre` is a slice, row and column. Steps may be uneven, and the gantry tilted."""
        order = grid.order
        heights = grid.heights - np.interp(centre[0], range(len(order)), grid.heights)
        origin = [np.interp(centre[0], range(len(order)), along) for along in grid.origins.T]
        drift = (origin - grid.origins) @ np.linalg.pinv(grid.steps[1:])
        # A blank header says only that voxels are cubes.
        scale = pixel_size[0] if grid.is_blank else 1.0
        return cls(
            lambda index, rows, columns: plane(int(order[index]))[rows, columns],
            None if mask is None else lambda index, *window: mask[order[index]][window],
            grid.shape[1:],
            pixel_size,
            scale * heights[order],
            centre[1:] + drift[order],
        )

    def locate(self, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slice, row and column at offsets from the centre, and whether each is in the scan.

        Both `offsets` and the result have those three along their first axis.
        """
        heights = self.heights
        slices = np.interp(offsets[0], heights, range(len(heights)))
        lowest, highest = 1.5 * heights[[0, -1]] - 0.5 * heights[[1, -2]]
        is_inside = (offsets[0] >= lowest) & (offsets[0] <= highest)
        places = [slices]
        for axis, (step, extent) in enumerate(zip(self.pixel_size, self.size, strict=True)):
            at = np.interp(offsets[0], heights, self.centres[:, axis]) + offsets[axis + 1] / step
            is_inside &= (at >= -0.5) & (at <= extent - 0.5)
            places.append(at.clip(0, extent - 1))
        return np.array(places), is_inside

    def padding(self, side: float) -> float:
        """The share of a cube that lies outside the scan."""
        along = steps_across(side, PADDING_POINTS)
        height, across = np.meshgrid(along, along, indexing="ij")
        level = np.zeros_like(height)
        rows, columns = (
            self.locate(np.array(offsets))[1].mean(axis=1)
            for offsets in ((height, across, level), (height, level, across))
        )
        return float(1 - np.mean(rows * columns))


def steps_across(side: float, count: int) -> np.ndarray:
    """The centres of `count` voxels along a side, from its middle."""
    return (np.arange(count) - (count - 1) / 2) * side / count


def centre_of(mask: np.ndarray, index: int) -> np.ndarray:
    """The middle of the box around the lesion that crosses one slice, as slice, row and column."""
    first = last = index
    while first > 0 and mask[first - 1].any():
        first -= 1
    while last + 1 < len(mask) and mask[last + 1].any():
        last += 1
    seen = np.asarray(mask[first : last + 1].any(axis=0))
    rows, columns = (np.flatnonzero(seen.any(axis=axis))[[0, -1]] for axis in (1, 0))
    return np.array([(first, last), rows, columns]).mean(axis=1)
