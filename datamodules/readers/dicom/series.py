"""The slices of the one DICOM series in a folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from datamodules.readers.dicom.frames import Frame, frames_of, heights_of, read_dataset
from datamodules.readers.formats import is_dicom
from datamodules.readers.grid import SAME_PLACE_MM
from datamodules.utils.errors import InputError


def series_frames(folder: Path) -> list[Frame]:
    """In order of position, whatever names and numbers say. Localizers and reports are left out."""
    files = [file for file in sorted(folder.iterdir()) if file.is_file() and is_dicom(file)]
    images = [
        frames_of(file, header)
        for file in files
        if "Rows" in (header := read_dataset(file, stop_before_pixels=True))
    ]
    if len(images) > 1:
        images = [frames for frames in images if _is_slice(frames[0])]
    if len(images) == 1:
        return images[0]
    frames = [frame for frames in images for frame in frames]
    if not frames:
        raise InputError(
            f"the folder {folder.name} holds no DICOM slices that state their position. "
            "Name an image's file, or the folder that holds the slices themselves"
        )
    if (count := len({frame.header.get("SeriesInstanceUID") for frame in frames})) > 1:
        raise InputError(
            f"the folder {folder.name} holds {count} DICOM series. Give each its own folder"
        )
    _require_one_plane(folder, frames)
    frames = [frames[index] for index in np.argsort(heights_of(frames), kind="stable")]
    _require_every_slice_once(folder, frames)
    return frames


def _is_slice(frame: Frame) -> bool:
    is_localizer = "LOCALIZER" in (frame.header.get("ImageType") or ())
    return frame.is_placed and not is_localizer and frame.header.get("Modality") != "SEG"


def _require_one_plane(folder: Path, frames: Sequence[Frame]) -> None:
    typical = np.median([frame.directions for frame in frames], axis=0)
    usual = min(frames, key=lambda frame: np.abs(frame.directions - typical).sum())
    for frame in frames:
        if not frame.is_parallel_to(usual):
            raise InputError(
                f"{folder.name}/{frame.path.name} lies in another plane than the rest of its "
                "series, as a localizer does. Take it out of the folder"
            )
    sizes = [frame.size for frame in frames]
    if len(set(sizes)) > 1:
        odd = frames[sizes.index(min(set(sizes), key=sizes.count))]
        raise InputError(
            f"{folder.name}/{odd.path.name} has another size than the rest of its series. "
            "Take it out of the folder"
        )


def _require_every_slice_once(folder: Path, frames: Sequence[Frame]) -> None:
    heights = heights_of(frames)
    steps = np.diff(heights)
    if (repeats := np.flatnonzero(steps < SAME_PLACE_MM)).size:
        at = repeats[0]
        raise InputError(
            f"the series {folder.name} repeats the slice at {heights[at]:g} mm, in "
            f"{frames[at].path.name} and {frames[at + 1].path.name}. Remove the extra file"
        )
    # A scanner that changes its step keeps the new one. A long step on its own is a lost slice.
    padded = np.pad(steps, 1, mode="reflect")
    shorter, longer = np.sort([padded[:-2], padded[2:]], axis=0)
    if (gaps := np.flatnonzero((steps > 1.1 * longer) & (steps > 1.5 * shorter))).size:
        at = gaps[0]
        raise InputError(
            f"the series {folder.name} has a gap from {heights[at]:g} to {heights[at + 1]:g} mm, "
            f"after {frames[at].path.name}. Restore the missing slices"
        )
