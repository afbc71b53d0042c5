"""One orientation for every scan, however its file orders and directs the axes.

Slices are axial and run from foot to head. The patient's front is at the top of a slice and their
left at its right, as CT scanners store it. Voxels are only reordered, never interpolated.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from typing import Literal

import numpy as np

from datamodules.readers.cases import Box
from datamodules.readers.grid import Grid, Point, Shape, unit
from datamodules.readers.volume import Volume
from datamodules.utils.errors import InputError

Orientation = Literal["standard", "stored"]

LEFT, BACK, HEAD = np.eye(3)
# Where slices, rows and columns run in a sagittal, a coronal and an axial view.
VIEWS = np.array([[LEFT, -HEAD, BACK], [BACK, -HEAD, LEFT], [HEAD, BACK, LEFT]])


@dataclass(frozen=True, eq=False)
class Turn:
    """A reordering of a volume's voxels: sort the slices, exchange axes, then reverse some."""

    source: Volume
    # The source's slices by position. None where they are in that order already.
    order: np.ndarray | None = None
    # For each axis of the result, the source's axis.
    axes: tuple[int, ...] = (0, 1, 2)
    reversed_axes: tuple[int, ...] = ()

    @classmethod
    def to(cls, orientation: Orientation, volume: Volume, keep_plane: bool = False) -> "Turn":
        """With `keep_plane`, and for a single slice, the picture turns only within its plane."""
        grid = volume.grid
        is_flat = 1 in volume.shape
        is_picture = volume.keeps_view or (is_flat and grid is not None and grid.has_default_pose)
        if orientation == "stored" or grid is None or is_picture:
            return cls(volume)
        if not (keep_plane or is_flat):
            return cls.towards(VIEWS[2], volume)
        through = 0 if keep_plane else volume.shape.index(1)
        normal = np.cross(*np.delete(grid.steps, through, axis=0))
        return cls.towards(VIEWS[np.abs(normal).argmax()], volume, through)

    @classmethod
    def towards(cls, directions: np.ndarray, volume: Volume, through: int | None = None) -> "Turn":
        """The turn that brings slices, rows and columns nearest to these directions."""
        assert volume.grid
        cosines = unit(directions) @ unit(volume.grid.steps).T
        choices = [axes for axes in permutations(range(3)) if through in (None, axes[0])]
        axes = max(choices, key=lambda axes: np.abs(cosines[(0, 1, 2), axes]).sum())
        against = tuple(axis for axis in range(3) if cosines[axis, axes[axis]] < 0)
        return cls(volume, None if volume.grid.is_ordered else volume.grid.order, axes, against)

    @property
    def shape(self) -> Shape:
        slices, rows, columns = (self.source.shape[axis] for axis in self.axes)
        return slices, rows, columns

    @property
    def _slices(self) -> np.ndarray:
        return np.arange(self.source.shape[0]) if self.order is None else self.order

    @property
    def changes_nothing(self) -> bool:
        return self.order is None and self.axes == (0, 1, 2) and not self.reversed_axes

    def array(self, voxels: np.ndarray) -> np.ndarray:
        """An array on the source's grid."""
        ordered = voxels if self.order is None else voxels[self.order]
        return np.flip(ordered.transpose(self.axes), self.reversed_axes)

    def voxel(self, voxel: Point) -> Point:
        """A column, row and slice of the source."""
        if self.changes_nothing:
            return voxel
        column, row, index = voxel
        at = np.array([np.argsort(self._slices)[round(index)], row, column], float)[list(self.axes)]
        for axis in self.reversed_axes:
            at[axis] = self.shape[axis] - 1 - at[axis]
        index, row, column = at.tolist()
        return column, row, index

    def box(self, box: Box) -> Box:
        """A box in the source's plane, which the turn must keep."""
        if self.axes[1] == 2:
            box = Box(box.y, box.x, box.height, box.width)
        _, rows, columns = self.shape
        return box._replace(
            x=columns - box.x - box.width if 2 in self.reversed_axes else box.x,
            y=rows - box.y - box.height if 1 in self.reversed_axes else box.y,
        )

    def volume(self) -> Volume:
        """The source, turned. Where its plane stays, slices are still decoded one at a time."""
        source = self.source
        if self.changes_nothing:
            return source
        grid = self.grid()
        whole = cache(lambda: self.array(source.array()))
        stored_index = self._slices[:: -1 if 0 in self.reversed_axes else 1]

        def plane(index: int) -> np.ndarray:
            if self.axes[0]:
                return whole()[index]
            stored = source.plane(int(stored_index[index]))[None]
            return np.flip(stored.transpose(self.axes), self.reversed_axes)[0]

        spacing = None
        if source.spacing:
            assert source.grid
            lengths = (float(np.linalg.norm(source.grid.steps[0])), *source.spacing)
            spacing = (lengths[self.axes[1]], lengths[self.axes[2]])
        colours = source.colours and self._colours
        return replace(
            source, shape=self.shape, plane=plane, spacing=spacing, grid=grid, colours=colours
        )

    def _colours(self, index: int) -> np.ndarray:
        colours = self.source.colours
        assert colours

        def channel(number: int) -> Volume:
            grey = replace(self.source, plane=lambda at: colours(at)[..., number])
            return replace(self, source=grey).volume()

        return np.dstack([channel(number).plane(index) for number in range(3)])

    def grid(self) -> Grid:
        grid = self.source.grid
        assert grid
        if self.changes_nothing:
            return grid
        if self.axes[0] and not grid.is_even:
            raise InputError(
                f"{self.source.name} is not axial and its slices are unevenly spaced, so it has no "
                "axial plane. Resample it, or set `orientation: stored` in a data card"
            )
        steps, origins = grid.steps[list(self.axes)], grid.origins[self._slices]
        if self.axes[0]:
            origins = origins[0] + np.outer(np.arange(self.shape[0]), steps[0])
        for axis in self.reversed_axes:
            origins = origins + (self.shape[axis] - 1) * steps[axis] if axis else origins[::-1]
            steps[axis] *= -1
        affine = np.vstack([np.column_stack([*steps[::-1], origins[0]]), [0, 0, 0, 1]])
        return replace(grid, shape=self.shape, affine=affine, stated_origins=origins)
