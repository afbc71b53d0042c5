"""NIfTI and MetaImage."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from datamodules.errors import InputError
from datamodules.reading import files_behind, meta_header
from datamodules.reading.volume import Volume, luminance, require_size_in_limits

RAW_TYPES = {"MET_UCHAR": "u1", "MET_SHORT": "<i2", "MET_USHORT": "<u2", "MET_FLOAT": "<f4"}


def open_itk(path: Path) -> Volume:
    return _open(path, tuple(file.stat().st_ctime_ns for file in files_behind(path)))


@lru_cache(maxsize=2)  # an image and its mask: a scan's lesions are read one after another
def _open(path: Path, _changed: tuple[int, ...]) -> Volume:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    size: list[int] = [*reader.GetSize(), 1]
    columns, rows, slices, *further = size
    if math.prod(further) > 1:
        raise InputError(f"{path.name} holds {math.prod(further)} volumes. Save the one to use")
    shape = (slices, rows, columns)
    require_size_in_limits(path.name, *shape)

    @cache
    def whole() -> np.ndarray:
        voxels = sitk.GetArrayFromImage(reader.Execute())
        return (luminance(voxels) if reader.GetNumberOfComponents() > 1 else voxels).reshape(shape)

    plane = _raw_slices(path, shape) or (lambda index: whole()[index])
    column_spacing, row_spacing = reader.GetSpacing()[:2]
    return Volume(shape, plane, (row_spacing, column_spacing), _affine(reader), is_ct=None)


def _affine(reader: sitk.ImageFileReader) -> np.ndarray:
    stored = reader.GetDimension()
    axes = min(stored, 3)
    steps = np.reshape(reader.GetDirection(), (stored, stored)) * reader.GetSpacing()
    affine = np.eye(4)
    affine[:axes, :axes] = steps[:axes, :axes]
    affine[:axes, 3] = reader.GetOrigin()[:axes]
    return affine


def _raw_slices(path: Path, shape: tuple[int, int, int]) -> Callable[[int], np.ndarray] | None:
    """Map a plain .raw file, so that only the rows in use are read from disk."""
    if path.suffix.lower() != ".mhd":
        return None
    header = meta_header(path)
    encoded = ("CompressedData", "BinaryDataByteOrderMSB", "ElementByteOrderMSB")
    if header["ElementType"] not in RAW_TYPES or any(
        header.get(key, "").lower() == "true" for key in encoded
    ):
        return None
    raw, dtype = files_behind(path)[1], np.dtype(RAW_TYPES[header["ElementType"]])
    missing = math.prod(shape) * dtype.itemsize - raw.stat().st_size
    if missing > 0:
        raise InputError(f"{raw.name} is {missing:,} bytes short. Copy it again")
    return np.asarray(np.memmap(raw, dtype, "r", shape=shape)).__getitem__ if not missing else None
