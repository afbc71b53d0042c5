"""Image files to voxels and their positions. A format's library is imported on first use."""

from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from types import ModuleType

from datamodules.readers.formats import files_behind, identify
from datamodules.readers.orientation import Orientation, Turn
from datamodules.readers.volume import Volume
from datamodules.utils.files import file_stamps


def open_volume(path: Path, orientation: Orientation = "standard") -> Volume:
    """Any supported file, or a folder that holds one DICOM series."""
    return _open_volume(path, orientation, _changed(path))


def open_layers(path: Path) -> list[Volume]:
    """A mask file's values, as stored. Segments that may overlap have a layer each."""
    return _open_layers(path, _changed(path))


@lru_cache(maxsize=2)  # a scan's lesions are read one after another
def _open_volume(path: Path, orientation: Orientation, _changed: Hashable) -> Volume:
    return Turn.to(orientation, _reader(path).open_image(path)).volume()


@lru_cache(maxsize=1)
def _open_layers(path: Path, _changed: Hashable) -> list[Volume]:
    return _reader(path).open_layers(path)


def _changed(path: Path) -> Hashable:
    return tuple(file_stamps(files_behind(path)))


def _reader(path: Path) -> ModuleType:
    match identify(path):
        case "picture":
            from datamodules.readers import pictures

            return pictures
        case "nifti":
            from datamodules.readers import nifti

            return nifti
        case "dicom":
            from datamodules.readers import dicom

            return dicom
        case "itk":
            from datamodules.readers import itk

            return itk
