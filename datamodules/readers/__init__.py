"""Image files to pixels. Each format's library is imported only when such a file is read."""

from pathlib import Path

from datamodules.readers.volume import Volume
from datamodules.utils.errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
VOLUME_SUFFIXES = (".nii", ".nii.gz", ".mha", ".mhd")
SUFFIXES = (*PICTURE_SUFFIXES, *VOLUME_SUFFIXES, ".dcm", ".dicom")


def open_volume(path: Path, as_mask: bool = False) -> Volume:
    """Any supported file, or a folder that holds one DICOM series."""
    name = path.name.lower()
    if name.endswith(PICTURE_SUFFIXES):
        from datamodules.readers.pictures import open_picture

        return open_picture(path, as_mask)
    if name.endswith(VOLUME_SUFFIXES):
        from datamodules.readers.itk import open_itk

        return open_itk(path)
    from datamodules.readers import dicom

    if path.is_dir():
        return dicom.open_series(path)
    if dicom.is_dicom(path):
        return dicom.open_file(path)
    raise InputError(f"{path.name} is not PNG, JPEG, TIFF, DICOM, NIfTI or MetaImage. Convert it")


def files_behind(path: Path) -> list[Path]:
    """Every file that reading `path` depends on."""
    if path.is_dir():
        return sorted(path.iterdir())
    if path.suffix.lower() == ".mhd":
        return [path, path.parent / meta_header(path).get("ElementDataFile", "")]
    return [path]


def meta_header(path: Path) -> dict[str, str]:
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    return {key.strip(): value.strip() for key, _, value in (x.partition("=") for x in lines)}
