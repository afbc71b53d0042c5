"""A DICOM frame's values, as a viewer would show them: brighter is denser."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

from datamodules.readers.cases import Window
from datamodules.readers.dicom.frames import Frame, read_dataset
from datamodules.readers.volume import luminance
from datamodules.utils.errors import InputError

# Hospital archives often compress in these ways, which pydicom cannot decode by itself.
NEED_GDCM = (
    uid.JPEGExtended12Bit,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    *uid.JPEGLSTransferSyntaxes,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
)
PIXEL_TAGS = (
    *("Rows", "Columns", "SamplesPerPixel", "PlanarConfiguration", "PixelRepresentation"),
    *("BitsAllocated", "BitsStored", "HighBit", "PhotometricInterpretation"),
)


def decode(frame: Frame) -> np.ndarray:
    if has_colours(frame):
        return luminance(colours(frame))
    return _brighter_is_denser(frame, _rescaled(frame, stored_values(frame)))


def has_colours(frame: Frame) -> bool:
    return _has_palette(frame) or frame.header.get("SamplesPerPixel", 1) > 1


def colours(frame: Frame) -> np.ndarray:
    stored = stored_values(frame)
    if not _has_palette(frame):
        return stored
    shown = apply_color_lut(stored, frame.header)[..., :3]
    return shown >> 8 if shown.max() > 255 else shown


def _has_palette(frame: Frame) -> bool:
    return frame.header.get("PhotometricInterpretation") == "PALETTE COLOR"


def padding(frame: Frame) -> Window | None:
    """The lowest and highest decoded values that mark what is outside the picture."""
    tags = ("PixelPaddingValue", "PixelPaddingRangeLimit")
    stored = [value for tag in tags if isinstance(value := frame.header.get(tag), int)]
    return _shown_range(frame, _rescaled(frame, np.array(stored))) if stored else None


def declared_window(frame: Frame) -> Window | None:
    tags = frame.group("FrameVOILUTSequence")
    centre, width = (np.array(tags.get(t), float).flat[0] for t in ("WindowCenter", "WindowWidth"))
    if not width > 0 or np.isnan(centre):
        return None
    return _shown_range(frame, centre + np.array([-width, width]) / 2)


def stored_values(frame: Frame) -> np.ndarray:
    header, name = frame.header, frame.path.name
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in uid.MPEGTransferSyntaxes:
        raise InputError(f"{name} holds a video ({syntax.name}). Export the frame to use")
    try:
        if syntax in NEED_GDCM:
            return _with_gdcm(frame)
        # From a path, pydicom reads only the one frame, but it needs a plain file header.
        is_plain = header.preamble and "MediaStorageSOPClassUID" in header.file_meta
        source = frame.path if is_plain and not syntax.is_deflated else read_dataset(frame.path)
        return pixel_array(source, index=frame.number)
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(
            f"{name} is compressed as {syntax.name}, and could not be decoded. "
            "Export it uncompressed"
        ) from error


def _with_gdcm(frame: Frame) -> np.ndarray:
    """ITK gets the frame without its other tags, or it would apply some and not others."""
    import SimpleITK as sitk

    whole, bare = read_dataset(frame.path), pydicom.Dataset()
    for tag in filter(whole.__contains__, PIXEL_TAGS):
        bare.add(whole[tag])
    if bare.SamplesPerPixel == 1:
        bare.PhotometricInterpretation = "MONOCHROME2"
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    bare.file_meta = pydicom.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = whole.file_meta.TransferSyntaxUID
    count = int(whole.get("NumberOfFrames") or 1)
    bare.PixelData = encapsulate([get_frame(whole.PixelData, frame.number, number_of_frames=count)])
    bare["PixelData"].VR = "OB"
    with TemporaryDirectory() as folder:
        bare.save_as(path := Path(folder, "frame.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))[0]


def _rescaled(frame: Frame, stored: np.ndarray) -> np.ndarray:
    return apply_modality_lut(stored, frame.group("PixelValueTransformationSequence"))


def _brighter_is_denser(frame: Frame, rescaled: np.ndarray) -> np.ndarray:
    """MONOCHROME1 is mirrored within the range that its stored values can reach."""
    header = frame.header
    if header.PhotometricInterpretation != "MONOCHROME1":
        return rescaled
    levels = 2**header.BitsStored
    extremes = np.array([0, levels - 1]) - (levels // 2 if header.PixelRepresentation else 0)
    return _rescaled(frame, extremes).sum(dtype=float) - rescaled


def _shown_range(frame: Frame, rescaled: np.ndarray) -> Window:
    shown = _brighter_is_denser(frame, rescaled)
    return float(shown.min()), float(shown.max())
