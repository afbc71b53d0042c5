"""NIfTI, through nibabel: ITK refuses a skewed header and turns NaN into 0."""

import zlib
from functools import cache
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from datamodules.readers.grid import Grid, Shape, Spacing
from datamodules.readers.volume import (
    Volume,
    as_spacing,
    damaged,
    require_one_volume,
    require_size_in_limits,
)

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
# By the header's code for metres, mm and microns.
SPACE_UNIT_BITS, MM_PER_UNIT = 0b111, {1: 1000.0, 2: 1.0, 3: 0.001}


def open_image(path: Path) -> Volume:
    file: Any = nibabel.load(path)
    columns, rows, slices, volumes, channels = (*file.shape, 1, 1, 1, 1)[:5]
    require_one_volume(path.name, volumes * (1 if channels in (3, 4) else channels))
    shape = (slices, rows, columns)
    require_size_in_limits(path.name, *shape)

    @cache
    def whole() -> np.ndarray:
        try:
            stored = np.asarray(file.dataobj.get_unscaled())  # mapped, unless it is compressed
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise damaged(path.name) from error
        if stored.dtype.names:
            stored = structured_to_unstructured(stored)
        return stored.reshape(columns, rows, slices, -1, order="F").transpose(2, 1, 0, 3)

    def plane(index: int) -> np.ndarray:
        stored = whole()[index]
        if stored.shape[-1] > 1:
            return stored
        slope, intercept = np.array([file.dataobj.slope, file.dataobj.inter], float)
        return (
            stored[..., 0] if (slope, intercept) == (1, 0) else stored[..., 0] * slope + intercept
        )

    volume = Volume(path.name, shape, plane, *_geometry(file, shape), is_ct=None)
    return volume.from_colours() if channels > 1 or file.get_data_dtype().names else volume


def open_layers(path: Path) -> list[Volume]:
    return [open_image(path)]


def _geometry(file: Any, shape: Shape) -> tuple[Spacing | None, Grid | None]:
    header = file.header
    unit = int(header["xyzt_units"]) & SPACE_UNIT_BITS
    to_mm = np.diag([MM_PER_UNIT.get(unit, 1.0)] * 3 + [1.0])
    pixel = header["pixdim"][2:0:-1] * to_mm[0, 0]
    is_stated = (header["sform_code"] or header["qform_code"]) and abs(
        np.linalg.det(file.affine)
    ) > 0
    grid = Grid(shape, to_mm @ RAS_TO_LPS @ file.affine) if is_stated else None
    if grid is None or grid.is_blank:  # saved from a bare array, though perhaps with a spacing
        if (pixel != 1).any():
            return as_spacing(*pixel), None
        if grid is None or unit not in MM_PER_UNIT:
            return None, grid
    return as_spacing(*np.linalg.norm(grid.steps[1:], axis=1).astype(np.float32)), grid
