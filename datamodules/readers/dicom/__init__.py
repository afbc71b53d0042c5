"""DICOM: single files, multi-frame files, series in a folder, and segmentations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from datamodules.readers.dicom import pixels
from datamodules.readers.dicom.frames import Frame, frames_of, grid_of, read_dataset
from datamodules.readers.dicom.series import series_frames
from datamodules.readers.volume import Volume, require_size_in_limits
from datamodules.utils.errors import InputError

X_RAYS = ("CR", "DX", "MG", "XA", "RF", "RG", "IO", "PX")


def open_image(path: Path) -> Volume:
    frames = _frames(path)
    if "SegmentSequence" in frames[0].header:
        raise InputError(f"{path.name} is a DICOM segmentation. Name it as a mask, not as an image")
    return _volume(path.name, frames, pixels.decode)


def open_layers(path: Path) -> list[Volume]:
    frames = _frames(path)
    header = frames[0].header
    if "SegmentSequence" not in header:
        return [_volume(path.name, frames, pixels.decode)]
    # One-bit frames need not start on a byte, so they are unpacked together.
    stored = read_dataset(path).pixel_array if header.BitsAllocated == 1 else None
    half = (header.get("MaximumFractionalValue") or 1) / 2

    def labels(frame: Frame) -> np.ndarray:
        if stored is None:
            values = pixels.stored_values(frame)
        else:
            values = stored.reshape(-1, *frame.size)[frame.number]
        return (
            values
            if header.get("SegmentationType") == "LABELMAP"
            else (values >= half) * np.uint16(_segment(frame))
        )

    segments = defaultdict(list)
    for frame in frames:
        segments[_segment(frame)].append(frame)
    return [_sparse(_volume(path.name, own, labels), own[0]) for own in segments.values()]


def holds_image(path: Path) -> bool:
    """Not so for a report, a structure set or a disc's index."""
    return "Rows" in read_dataset(path, stop_before_pixels=True)


def _frames(path: Path) -> list[Frame]:
    if path.is_dir():
        return series_frames(path)
    header = read_dataset(path, stop_before_pixels=True)
    if "ROIContourSequence" in header or header.get("Modality") == "RTSTRUCT":
        raise InputError(
            f"{path.name} is an RTSTRUCT, which holds contours and no pixels. "
            "Export the lesion as a DICOM SEG, NRRD or NIfTI mask"
        )
    if "Rows" not in header:
        kind = getattr(header.get("SOPClassUID"), "name", "an unknown kind")
        raise InputError(
            f"{path.name} is a DICOM file without an image ({kind}). Name the image's file"
        )
    return frames_of(path, header)


def _volume(name: str, frames: Sequence[Frame], decode: Callable[[Frame], np.ndarray]) -> Volume:
    first = frames[0]
    shape = (len(frames), *first.size)
    require_size_in_limits(name, *shape)
    modality = first.header.get("Modality")
    is_deep = first.header.get("BitsStored", 16) > 8 and first.header.get("SamplesPerPixel", 1) == 1
    intercept = first.group("PixelValueTransformationSequence").get("RescaleIntercept") or 0
    return Volume(
        name,
        shape,
        lambda index: decode(frames[index]),
        first.spacing,
        grid_of(frames),
        # A screen capture keeps its scan's modality, but not its Hounsfield units.
        is_ct=modality == "CT" and (is_deep or intercept < 0),
        keeps_view=modality in (*X_RAYS, "US"),
        patient=str(first.header.get("PatientID") or ""),
        padding=pixels.padding(first) if is_deep else None,
        window=pixels.declared_window(first) if is_deep and modality in X_RAYS else None,
        colours=(lambda i: pixels.colours(frames[i])) if pixels.has_colours(first) else None,
    )


def _segment(frame: Frame) -> int:
    return int(frame.group("SegmentIdentificationSequence").get("ReferencedSegmentNumber") or 1)


def _sparse(volume: Volume, frame: Frame) -> Volume:
    """A segmentation may leave out its empty slices, so its frames do not reach one another."""
    if volume.grid is None:
        return volume
    measures = frame.group("PixelMeasuresSequence")
    stated = abs(measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 0)
    thickness = min(float(stated), volume.grid.gaps.min()) if volume.shape[0] > 1 else 0.0
    return replace(volume, grid=replace(volume.grid, thickness=thickness))
