"""DICOM files and series, as a viewer would show them: brighter is denser."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom
from pydicom import uid
from pydicom.misc import is_dicom
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

from datamodules.readers.volume import Volume, luminance, require_size_in_limits
from datamodules.utils.errors import InputError

__all__ = ["is_dicom", "open_file", "open_series"]

SAME_PLACE_MM = 0.01
# Hospital archives often compress in these ways, which pydicom cannot decode by itself.
NEED_GDCM = (
    uid.JPEGExtended12Bit,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    *uid.JPEGLSTransferSyntaxes,
)


def _read_header(path: Path) -> pydicom.Dataset:
    return pydicom.dcmread(path, stop_before_pixels=True)


def open_file(path: Path) -> Volume:
    header = _read_header(path)
    if "Rows" not in header:
        raise InputError(f"{path.name} is a DICOM file without an image. Name the image's file")
    shape = (int(header.get("NumberOfFrames") or 1), header.Rows, header.Columns)
    require_size_in_limits(path.name, *shape)
    return Volume(
        shape,
        lambda frame: _decode(path, header, frame),
        _spacing(header),
        _affine([header]) if shape[0] == 1 and _is_placed(header) else None,
        is_ct=header.get("Modality") == "CT",
        patient=str(header.get("PatientID") or ""),
    )


def open_series(folder: Path) -> Volume:
    """A folder's slices in order of position, whatever their names and numbers say."""
    files = [file for file in sorted(folder.iterdir()) if file.is_file() and is_dicom(file)]
    headers = [header for header in map(_read_header, files) if _is_placed(header)]
    series = {header.get("SeriesInstanceUID") for header in headers}
    if len(series) != 1:
        raise InputError(
            f"the folder {folder.name} holds {len(series)} DICOM series. Give each its own folder"
        )
    normal = np.cross(*np.reshape(np.array(headers[0].ImageOrientationPatient, float), (2, 3)))
    headers.sort(key=lambda header: _position(header) @ normal)
    _require_even_steps(folder, np.array([_position(header) @ normal for header in headers]))
    first = headers[0]
    shape = (len(headers), first.Rows, first.Columns)
    require_size_in_limits(folder.name, *shape)
    return Volume(
        shape,
        lambda index: _decode(Path(headers[index].filename), headers[index], 0),
        _spacing(first),
        _affine(headers),
        is_ct=first.get("Modality") == "CT",
        patient=str(first.get("PatientID") or ""),
    )


def _require_even_steps(folder: Path, heights: np.ndarray) -> None:
    steps = np.diff(heights)
    if (repeats := np.flatnonzero(steps < SAME_PLACE_MM)).size:
        raise InputError(
            f"the series {folder.name} repeats the slice at {heights[repeats[0]]:g} mm. "
            "Remove the extra file"
        )
    if steps.size and (gaps := np.flatnonzero(steps > 1.5 * steps.min())).size:
        raise InputError(
            f"the series {folder.name} has a gap from {heights[gaps[0]]:g} to "
            f"{heights[gaps[0] + 1]:g} mm. Restore the missing slices"
        )


def _is_placed(header: pydicom.Dataset) -> bool:
    return bool(header.get("ImagePositionPatient") and header.get("ImageOrientationPatient"))


def _position(header: pydicom.Dataset) -> np.ndarray:
    return np.array(header.ImagePositionPatient, float)


def _shared(header: pydicom.Dataset, group: str) -> pydicom.Dataset:
    """Where a group of tags lies: enhanced files nest what classic ones keep at the top."""
    for sequence in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        if header.get(sequence) and group in header[sequence][0]:
            return header[sequence][0][group][0]
    return header


def _spacing(header: pydicom.Dataset) -> tuple[float, float]:
    stated = _shared(header, "PixelMeasuresSequence").get("PixelSpacing")
    row, column = stated or header.get("ImagerPixelSpacing") or (1, 1)
    return float(row), float(column)


def _affine(headers: Sequence[pydicom.Dataset]) -> np.ndarray:
    along_row, down_column = np.reshape(np.array(headers[0].ImageOrientationPatient, float), (2, 3))
    row_spacing, column_spacing = _spacing(headers[0])
    start, end = _position(headers[0]), _position(headers[-1])
    steps = len(headers) - 1
    through = (end - start) / steps if steps else np.cross(along_row, down_column)
    columns = [along_row * column_spacing, down_column * row_spacing, through, start]
    return np.vstack([np.column_stack(columns), [0, 0, 0, 1]])


def _decode(path: Path, header: pydicom.Dataset, frame: int) -> np.ndarray:
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in NEED_GDCM:
        import SimpleITK as sitk

        # ITK applies the rescale, the palette and MONOCHROME1's inversion itself.
        shown = sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))[frame]
        return luminance(shown) if shown.ndim == 3 else shown
    stored = pixel_array(pydicom.dcmread(path) if syntax.is_deflated else path, index=frame)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(stored, header)
        return luminance(colours >> 8 if colours.max() > 255 else colours)
    if stored.ndim == 3:
        return luminance(stored)
    if header.PhotometricInterpretation == "MONOCHROME1":
        stored = (-1 if header.PixelRepresentation else 2**header.BitsStored - 1) - stored
    return apply_modality_lut(stored, _shared(header, "PixelValueTransformationSequence"))
