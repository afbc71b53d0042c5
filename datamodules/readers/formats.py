"""Which format a file is in: by its first bytes, and else by its name."""

from pathlib import Path
from typing import Literal

from datamodules.utils.errors import InputError

FileFormat = Literal["picture", "nifti", "itk", "dicom"]

BY_SUFFIX: dict[FileFormat, tuple[str, ...]] = {
    "picture": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"),
    "nifti": (".nii", ".nii.gz"),
    "itk": (".mha", ".mhd", ".nrrd", ".nhdr"),
    "dicom": (".dcm", ".dicom", ".ima"),
}
SUFFIXES = tuple(suffix for suffixes in BY_SUFFIX.values() for suffix in suffixes)
GZIP = b"\x1f\x8b"
PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff")
# What a failed export or download leaves under an image's name.
NOT_IMAGES = {
    b"%PDF": "a PDF document",
    b"PK\x03\x04": "a zip archive",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
    b"version https://git-lfs": "a Git LFS pointer",
}
PREAMBLE = 128
# Without its preamble, DICOM starts with one of the first tags of group 2 or 8.
FIRST_DICOM_GROUPS, LAST_FIRST_ELEMENT = (b"\x02\x00", b"\x08\x00"), 0x60


def is_dicom(path: Path) -> bool:
    return _starts_as_dicom(_head(path))


def identify(path: Path) -> FileFormat:
    if path.is_dir():
        return "dicom"
    head = _head(path)
    if not head:
        raise InputError(f"{path.name} is an empty file. Copy it again")
    if _starts_as_dicom(head):
        return "dicom"
    if head.startswith(PICTURE_SIGNATURES):
        return "picture"
    for signature, kind in NOT_IMAGES.items():
        if head.startswith(signature):
            raise InputError(f"{path.name} is {kind}, not an image. Name the image's own file")
    if path.name.lower().endswith(".nii" if head.startswith(GZIP) else ".nii.gz"):
        raise InputError(
            f"{path.name} is {'' if head.startswith(GZIP) else 'not '}compressed, unlike what its "
            "name says. Add or remove the .gz"
        )
    for name, suffixes in BY_SUFFIX.items():
        if name != "dicom" and path.name.lower().endswith(suffixes):
            return name
    raise InputError(
        f"{path.name} is not PNG, JPEG, TIFF, BMP, DICOM, NIfTI, NRRD or MetaImage. Convert it"
    )


def files_behind(path: Path) -> list[Path]:
    """Every file that reading `path` depends on."""
    if path.is_dir():
        return sorted(path.iterdir())
    if path.suffix.lower() == ".mhd":
        return [path, path.parent / text_header(path, "=").get("ElementDataFile", "")]
    if path.suffix.lower() == ".nhdr":
        header = text_header(path, ":")
        return [path, path.parent / header.get("data file", header.get("datafile", ""))]
    return [path]


def text_header(path: Path, separator: str) -> dict[str, str]:
    return parse_header(path.read_text(encoding="utf-8", errors="replace"), separator)


def parse_header(text: str, separator: str) -> dict[str, str]:
    lines = text.splitlines()
    return {key.strip(): value.strip() for key, _, value in (x.partition(separator) for x in lines)}


def _head(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        return file.read(PREAMBLE + 4)


def _starts_as_dicom(head: bytes) -> bool:
    is_bare = head[:2] in FIRST_DICOM_GROUPS and len(head) > PREAMBLE
    is_bare = is_bare and int.from_bytes(head[2:4], "little") <= LAST_FIRST_ELEMENT
    return head[PREAMBLE:] == b"DICM" or is_bare
