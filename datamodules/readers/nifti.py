"""NIfTI, through nibabel: ITK refuses a skewed header and turns NaN into 0."""

import math
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from datamodules.readers.grid import Grid, Shape
from datamodules.readers.volume import (
    Volume,
    as_spacing,
    luminance,
    require_one_volume,
    require_size_in_limits,
)
from datamodules.utils.errors import InputError

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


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
            raise InputError(f"{path.name} is truncated or damaged. Copy it again") from error
        if stored.dtype.names:
            stored = structured_to_unstructured(stored)
        return stored.reshape(columns, rows, slices, -1, order="F").transpose(2, 1, 0, 3)

    def plane(index: int) -> np.ndarray:
        stored = whole()[index]
        if stored.shape[-1] > 1:
            return luminance(stored)
        slope, intercept = np.float64([file.dataobj.slope, file.dataobj.inter])
        return (
            stored[..., 0] if (slope, intercept) == (1, 0) else stored[..., 0] * slope + intercept
        )

    unit = file.header.get_xyzt_units()[0]
    grid = _grid(file, shape, MM_PER_UNIT.get(unit, 1.0))
    if grid:
        lengths = np.linalg.norm(grid.steps[1:], axis=1).astype(np.float32)  # as it is stored
    else:
        lengths = file.header["pixdim"][2:0:-1] * MM_PER_UNIT.get(unit, 1.0)
    is_default = grid.is_blank if grid else math.prod(lengths) == 1
    spacing = None if is_default and unit == "unknown" else as_spacing(*lengths)
    return Volume(path.name, shape, plane, spacing, grid, is_ct=None)


def open_layers(path: Path) -> list[Volume]:
    return [open_image(path)]


def _grid(file: Any, shape: Shape, mm_per_unit: float) -> Grid | None:
    is_stated = file.header["sform_code"] or file.header["qform_code"]
    if not is_stated or not abs(np.linalg.det(file.affine)) > 0:
        return None
    affine = RAS_TO_LPS @ file.affine
    affine[:3] *= mm_per_unit
    return Grid(shape, affine)
