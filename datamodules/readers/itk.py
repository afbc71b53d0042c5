"""NIfTI and MetaImage."""

import gzip
import math
import os
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from datamodules.readers import files_behind, meta_header
from datamodules.readers.volume import Volume, luminance, require_size_in_limits
from datamodules.utils.errors import InputError

RAW_TYPES = {"MET_UCHAR": "u1", "MET_SHORT": "<i2", "MET_USHORT": "<u2", "MET_FLOAT": "<f4"}


def open_itk(path: Path) -> Volume:
    return _open(path, tuple(file.stat().st_ctime_ns for file in files_behind(path)))


@lru_cache(maxsize=2)  # an image and its mask: a scan's lesions are read one after another
def _open(path: Path, _changed: tuple[int, ...]) -> Volume:
    # Naming the format spares ITK from trying each of its readers in turn.
    kind = "MetaImageIO" if path.suffix.lower() in (".mha", ".mhd") else "NiftiImageIO"
    reader = sitk.ImageFileReader()
    reader.SetImageIO(kind)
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
        if kind == "NiftiImageIO":
            _require_whole_nifti(path, reader, math.prod(shape))
        try:
            voxels = sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO=kind))
        except RuntimeError as error:  # whose own words are "Reason: Success"
            raise InputError(f"{path.name} is truncated or damaged. Copy it again") from error
        return (luminance(voxels) if reader.GetNumberOfComponents() > 1 else voxels).reshape(shape)

    plane = _raw_slices(path, shape) or (lambda index: whole()[index])
    column_spacing, row_spacing = reader.GetSpacing()[:2]
    return Volume(shape, plane, (row_spacing, column_spacing), _affine(reader), is_ct=None)


def _require_whole_nifti(path: Path, reader: sitk.ImageFileReader, voxels: int) -> None:
    """ITK fills what a truncated NIfTI file lacks with zeros, and says nothing."""
    start, bits = (float(reader.GetMetaData(key)) for key in ("vox_offset", "bitpix"))
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        if file.seek(0, os.SEEK_END) < start + voxels * bits / 8:
            raise InputError(f"{path.name} is truncated. Copy it again")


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
