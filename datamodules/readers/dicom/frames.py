"""What a DICOM header says of each of its frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pydicom
from pydicom import uid

from datamodules.readers.grid import PARALLEL, SAME_PLACE_MM, Grid, Spacing
from datamodules.readers.volume import as_spacing

BARE_SYNTAXES = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
SPACING_TAGS = ("ImagerPixelSpacing", "NominalScannedPixelSpacing")
CENTIMETRES = 3


def read_dataset(path: Path, stop_before_pixels: bool = False) -> pydicom.Dataset:
    """Also of a file that was stored without its preamble and its file header."""
    dataset = pydicom.dcmread(path, stop_before_pixels=stop_before_pixels, force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        is_implicit, is_little = map(bool, dataset.original_encoding)
        dataset.file_meta.TransferSyntaxUID = BARE_SYNTAXES[is_implicit, is_little]
    return dataset


@dataclass(frozen=True, eq=False)
class Frame:
    path: Path
    header: pydicom.Dataset
    number: int

    def group(self, name: str) -> pydicom.Dataset:
        """Where a group of tags lies: enhanced files nest what classic ones keep at the top."""
        for sequence, index in (
            ("PerFrameFunctionalGroupsSequence", self.number),
            ("SharedFunctionalGroupsSequence", 0),
        ):
            if (items := self.header.get(sequence)) and items[index].get(name):
                return items[index][name][0]
        return self.header

    @cached_property
    def position(self) -> np.ndarray:
        """Empty where the frame states none."""
        return np.array(
            self.group("PlanePositionSequence").get("ImagePositionPatient") or (), float
        )

    @cached_property
    def directions(self) -> np.ndarray:
        """Along a row and down a column. Empty where the frame states none."""
        stated = self.group("PlaneOrientationSequence").get("ImageOrientationPatient")
        return np.array(stated or (), float).reshape(-1, 3)

    @property
    def is_placed(self) -> bool:
        return bool(self.position.size and self.directions.any())

    @property
    def size(self) -> tuple[int, int]:
        return self.header.Rows, self.header.Columns

    @property
    def spacing(self) -> Spacing | None:
        stated = [self.group("PixelMeasuresSequence").get("PixelSpacing")]
        stated += [self.header.get(tag) for tag in SPACING_TAGS]
        pairs = [np.resize(np.array(pair, float), 2) for pair in stated if pair]
        return next(filter(None, (as_spacing(*pair) for pair in pairs)), self._ultrasound_spacing())

    def _ultrasound_spacing(self) -> Spacing | None:
        """The scale of the picture's regions in cm, unless they differ, as a zoomed inset does."""
        scales = {
            as_spacing(*(round(10 * abs(region.get(f"PhysicalDelta{a}") or 0), 7) for a in "YX"))
            for region in self.header.get("SequenceOfUltrasoundRegions") or ()
            if all(region.get(f"PhysicalUnits{axis}Direction") == CENTIMETRES for axis in "XY")
        } - {None}
        return scales.pop() if len(scales) == 1 else None

    def is_parallel_to(self, other: "Frame") -> bool:
        return bool(((self.directions * other.directions).sum(axis=1) > PARALLEL).all())


def frames_of(path: Path, header: pydicom.Dataset) -> list[Frame]:
    return [Frame(path, header, number) for number in range(int(header.get("NumberOfFrames") or 1))]


def heights_of(frames: Sequence[Frame]) -> np.ndarray:
    return np.array([frame.position for frame in frames]) @ np.cross(*frames[0].directions)


def grid_of(frames: Sequence[Frame]) -> Grid | None:
    """None unless the frames are parallel slices at distinct places, which a video's are not."""
    first = frames[0]
    if not all(frame.is_placed and frame.is_parallel_to(first) for frame in frames):
        return None
    if (np.diff(np.sort(heights_of(frames))) < SAME_PLACE_MM).any():
        return None
    in_plane = first.directions * np.array((first.spacing or (1, 1))[::-1])[:, None]
    origins = np.array([frame.position for frame in frames])
    return Grid.stack((len(frames), *first.size), in_plane, origins)
