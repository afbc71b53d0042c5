"""MetaImage and NRRD, through SimpleITK."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from datamodules.readers.formats import files_behind, parse_header
from datamodules.readers.grid import Grid, Shape
from datamodules.readers.volume import (
    Volume,
    as_spacing,
    damaged,
    require_one_volume,
    require_size_in_limits,
)
from datamodules.utils.errors import InputError

RAW_TYPES = {"MET_UCHAR": "u1", "MET_SHORT": "<i2", "MET_USHORT": "<u2", "MET_FLOAT": "<f4"}
# The voxels, or the name of their file, come last.
META_HEADER, HEADER_BYTES = re.compile(rb".*?ElementDataFile *=.*?\n", re.DOTALL), 16384


def open_image(path: Path) -> Volume:
    reader = _read_header(path)
    volume, channels = _open(path, reader), reader.GetNumberOfComponents()
    if channels in (3, 4):
        return volume.from_colours()
    require_one_volume(path.name, channels)
    return volume


def open_layers(path: Path) -> list[Volume]:
    reader = _read_header(path)
    volume = _open(path, reader)
    if reader.GetNumberOfComponents() == 1 or not reader.HasMetaDataKey("Segment0_ID"):
        return [volume]

    # 3D Slicer keeps overlapping segments in layers, and counts their values from 1 in each.
    def segment(number: int) -> Volume:
        layer, value = (
            int(reader.GetMetaData(key)) if reader.HasMetaDataKey(key) else default
            for key, default in (
                (f"Segment{number}_Layer", number),
                (f"Segment{number}_LabelValue", 1),
            )
        )
        label = np.uint16(number + 1)
        return replace(
            volume, plane=lambda index: (volume.plane(index)[..., layer] == value) * label
        )

    keys = reader.GetMetaDataKeys()
    return [segment(number) for number in range(len(keys)) if f"Segment{number}_ID" in keys]


def _read_header(path: Path) -> sitk.ImageFileReader:
    is_nrrd = path.suffix.lower() in (".nrrd", ".nhdr")
    reader = sitk.ImageFileReader()
    # Naming the format spares ITK from trying each of its readers in turn.
    reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        kind = "NRRD" if is_nrrd else "MetaImage"
        raise InputError(f"{path.name} has no valid {kind} header. Export it again") from error
    return reader


def _open(path: Path, reader: sitk.ImageFileReader) -> Volume:
    size: list[int] = [*reader.GetSize(), 1]
    columns, rows, slices, *further = size
    require_one_volume(path.name, math.prod(further))
    shape = (slices, rows, columns)
    require_size_in_limits(path.name, *shape)

    @cache
    def whole() -> np.ndarray:
        try:
            voxels = sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO=reader.GetImageIO()))
        except RuntimeError as error:  # whose own words are "Reason: Success"
            raise damaged(path.name) from error
        return (
            voxels.reshape(*shape, -1)
            if reader.GetNumberOfComponents() > 1
            else voxels.reshape(shape)
        )

    plane = _raw_slices(path, shape) or (lambda index: whole()[index])
    spacing = as_spacing(*reader.GetSpacing()[1::-1])
    grid = Grid(shape, _affine(reader)) if spacing else None
    return Volume(path.name, shape, plane, spacing, grid, is_ct=None)


def _affine(reader: sitk.ImageFileReader) -> np.ndarray:
    stored = reader.GetDimension()
    axes = min(stored, 3)
    steps = np.reshape(reader.GetDirection(), (stored, stored)) * reader.GetSpacing()
    affine = np.eye(4)
    affine[:axes, :axes] = steps[:axes, :axes]
    affine[:axes, 3] = reader.GetOrigin()[:axes]
    return affine


def _raw_slices(path: Path, shape: Shape) -> Callable[[int], np.ndarray] | None:
    """Map uncompressed MetaImage voxels, so that only the rows in use are read from disk."""
    if path.suffix.lower() not in (".mhd", ".mha"):
        return None
    with path.open("rb") as file:
        found = META_HEADER.match(file.read(HEADER_BYTES))
    header = parse_header(found[0].decode(errors="replace"), "=") if found else {}
    encoded = ("CompressedData", "BinaryDataByteOrderMSB", "ElementByteOrderMSB")
    is_encoded = any(header.get(key, "").lower() == "true" for key in encoded)
    if not found or is_encoded or header.get("ElementType") not in RAW_TYPES:
        return None
    raw, start = files_behind(path)[-1], found.end() if path.suffix.lower() == ".mha" else 0
    dtype = np.dtype(RAW_TYPES[header["ElementType"]])
    missing = start + math.prod(shape) * dtype.itemsize - raw.stat().st_size
    if missing > 0 and raw != path:
        raise InputError(f"{raw.name} is {missing:,} bytes short. Copy it again")
    return None if missing else np.asarray(np.memmap(raw, dtype, "r", start, shape)).__getitem__
