"""Image files of every format, and the coordinates inside them."""

import gzip
from pathlib import Path

import cv2
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pydicom import DataElement, uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate
from scipy.spatial.transform import Rotation

from datamodules import sources
from datamodules.manifest import Entry
from datamodules.readers import open_volume, volume
from datamodules.readers.cases import Box, read_case, to_grey
from datamodules.readers.files import Files
from datamodules.sources.luna16 import Candidate
from datamodules.utils.errors import InputError
from tests.fakes.pictures import lesion, save, write_csv
from tests.fakes.scans import item
from tests.fakes.volumes import save_ct_slice, save_dicom, save_itk

PICTURE, MASK = lesion(0, 1, (24, 32))
WIDE = PICTURE.astype(np.uint16)


def entry(origin):
    return Entry(id="a", patient="a", label=0, origin=origin)


def read(image, *masks, **place):
    return read_case(Files(image, masks, **place))


def palette_dicom(path):
    tags = {}
    for colour in ("Red", "Green", "Blue"):
        table = (255 - np.arange(256, dtype="<u2")) * 257
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = table.tobytes()
    return save_dicom(path, 255 - PICTURE, "PALETTE COLOR", **tags)


def palette_png(path):
    image = Image.fromarray(255 - PICTURE).convert("P")
    image.putpalette(np.repeat(255 - np.arange(256), 3).tolist())
    image.save(path)
    return path


STORED_AS = {
    "grey.PNG": lambda path: save(path, PICTURE),
    "rgba.png": lambda path: save(path, PICTURE, "RGBA"),
    "palette.png": palette_png,
    "16-bit.png": lambda path: save(path, WIDE * 257),
    "float.tiff": lambda path: save(path, PICTURE.astype(np.float32)),
    "monochrome2.dcm": lambda path: save_dicom(path, PICTURE),
    "monochrome1.dcm": lambda path: save_dicom(path, 255 - PICTURE, "MONOCHROME1"),
    "slope.dcm": lambda p: save_dicom(p, WIDE * 2 + 100, RescaleSlope=0.5, RescaleIntercept=-50),
    "palette.dcm": palette_dicom,
    "IM0001": lambda path: save_dicom(path, np.dstack([PICTURE] * 3), "RGB"),
    "flat.nii.gz": lambda path: save_itk(path, PICTURE),
    "one-slice.mha": lambda path: save_itk(path, PICTURE[None]),
    "dicom-named.jpg": lambda path: save_dicom(path, PICTURE),
    "flat.nrrd": lambda path: save_itk(path, PICTURE),
    "raw.mhd": lambda path: save_itk(path, WIDE),
}


@pytest.mark.parametrize("name", STORED_AS)
def test_one_picture_gives_the_same_pixels_in_any_format(tmp_path, name):
    case = entry(Files(STORED_AS[name](tmp_path / name)))
    assert np.array_equal(to_grey(read_case(case.origin), case.window), PICTURE)


def test_dicom_compressed_as_hospital_archives_do():
    plain, compressed = (
        Path(get_testdata_file(f"MR_small{kind}.dcm", download=False))
        for kind in ("", "_jpeg_ls_lossless")
    )
    assert np.array_equal(read(compressed).pixels, read(plain).pixels)


def test_deep_monochrome1_matches_monochrome2(tmp_path):
    stored = WIDE * 11 + 7
    plain = save_dicom(tmp_path / "2.dcm", stored, bits=12)
    inverted = save_dicom(tmp_path / "1.dcm", 4095 - stored, "MONOCHROME1", bits=12)
    assert np.array_equal(read(inverted).pixels, read(plain).pixels)


@pytest.mark.parametrize("write", [lambda p, a: save_ct_slice(p, a, 0), save_itk])
def test_ct_gets_the_lung_window_whatever_its_padding(tmp_path, write):
    hounsfield = np.array([[-3024, -1000], [-300, 900]], np.int16)
    case = entry(Files(write(tmp_path / ("a.nii" if write is save_itk else "a.dcm"), hounsfield)))
    assert to_grey(read_case(case.origin), case.window).tolist() == [[0, 0], [128, 255]]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mask_as_stored", [False, True])
def test_exif_rotation_keeps_mask_and_box_on_the_lesion(tmp_path, orientation, mask_as_stored):
    stored = np.zeros((24, 40), np.uint8)
    stored[0:8, 8:24] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif)
    shown = read(tmp_path / "a.jpg").pixels > 127
    assert shown.shape == ((40, 24) if orientation > 4 else (24, 40))
    # A mask of the stored size is told apart only where turning changes the size.
    mask = save(tmp_path / "mask.png", stored if mask_as_stored and orientation > 4 else shown)
    assert np.array_equal(read(tmp_path / "a.jpg", mask).mask, shown)
    assert np.array_equal(read(tmp_path / "a.jpg", boxes=(Box.around(shown),)).region(), shown)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bit_colour_keeps_its_depth(tmp_path, name):
    cv2.imwrite(tmp_path / name, np.dstack([WIDE * 16] * 3))
    assert np.array_equal(read(tmp_path / name).pixels, WIDE * 16)


@pytest.mark.parametrize("stored", [255 - PICTURE, 65535 - WIDE * 257])
def test_a_tiff_whose_zero_is_white(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    assert np.array_equal(to_grey(read(tmp_path / "a.tif"), None), PICTURE)


@pytest.mark.parametrize("stored", [PICTURE, np.dstack([PICTURE] * 3)])
def test_a_screen_capture_of_ct_is_not_in_hounsfield_units(tmp_path, stored):
    kind = "RGB" if stored.ndim == 3 else "MONOCHROME2"
    case = read(save_dicom(tmp_path / "a.dcm", stored, kind, Modality="CT"))
    assert np.array_equal(to_grey(case, None), PICTURE)


def test_a_modality_table_applies_before_the_inversion(tmp_path):
    table = (np.arange(256) ** 2).astype("<u2")
    lut = item(LUTDescriptor=[256, 0, 16], LUTData=table.tobytes())
    lut["LUTDescriptor"].VR, lut["LUTData"].VR = "US", "OW"
    path = save_dicom(tmp_path / "a.dcm", WIDE, "MONOCHROME1", 8, ModalityLUTSequence=[lut])
    assert np.array_equal(read(path).pixels, 255**2 - WIDE**2)


@pytest.mark.parametrize("kind", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("declared", ["padding", "window", "both"])
def test_padding_or_a_marker_does_not_set_an_x_rays_range(tmp_path, kind, declared):
    def stored(values):
        return 65535 - values if kind == "MONOCHROME1" else values

    shown = WIDE * 10 + 300
    shown[0, :3] = 300, 2850, 65535
    window = {"WindowCenter": [stored(1575), 0], "WindowWidth": [2550, 1]}
    padding = {0x0028_0120: DataElement(0x0028_0120, "US", stored(65535))}
    tags = {"padding": padding, "window": window, "both": padding | window}[declared]
    path = save_dicom(tmp_path / "a.dcm", stored(shown), kind, Modality="CR")
    file = pydicom.dcmread(path)
    file.update(tags)
    file.save_as(path)
    assert np.array_equal(to_grey(read(path), None)[1:], PICTURE[1:])


def test_an_ordinary_x_ray_keeps_its_own_range(tmp_path):
    tags = {"Modality": "DX", "WindowCenter": 1200, "WindowWidth": 1500}
    plain, windowed = (
        read(save_dicom(tmp_path / name, WIDE * 10, **own))
        for name, own in (("a", {}), ("b", tags))
    )
    assert np.array_equal(to_grey(windowed, None), to_grey(plain, None))


def region(x_cm, y_cm, x_units=3):
    units = {"PhysicalUnitsXDirection": x_units, "PhysicalUnitsYDirection": 3}
    return item(PhysicalDeltaX=x_cm, PhysicalDeltaY=y_cm, **units)


@pytest.mark.parametrize(
    ("tags", "spacing"),
    [
        ({"PixelSpacing": [0.5, 0.25], "ImagerPixelSpacing": [1, 1]}, (0.5, 0.25)),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.1, 0.2]}, (0.1, 0.2)),
        ({"NominalScannedPixelSpacing": [0.3, 0.3]}, (0.3, 0.3)),
        ({"SequenceOfUltrasoundRegions": [region(9, 9, 4), region(0.025, 0.05)]}, (0.5, 0.25)),
        ({"SequenceOfUltrasoundRegions": [region(0.01, 0.01), region(0.02, 0.02)]}, None),
        ({"PixelSpacing": [0, 0]}, None),
        ({}, None),
    ],
)
def test_spacing_comes_from_wherever_the_modality_keeps_it(tmp_path, tags, spacing):
    assert read(save_dicom(tmp_path / "a.dcm", PICTURE, **tags)).spacing == spacing


def test_a_blank_header_states_no_spacing(tmp_path):
    assert read(save_itk(tmp_path / "a.mha", PICTURE)).spacing is None
    assert read(save_itk(tmp_path / "b.mha", PICTURE, origin=(3, 4))).spacing == (1, 1)
    for affine in (np.eye(4), None):
        nibabel.save(nibabel.Nifti1Image(PICTURE.T - np.int16(900), affine), tmp_path / "a.nii")
        case = read(tmp_path / "a.nii")
        assert (case.spacing, (case.pixels + 900).tolist()) == (None, PICTURE.tolist())
    file = nibabel.Nifti1Image(PICTURE.T, np.eye(4))
    file.header.set_zooms((0.25, 0.5))
    nibabel.save(file, tmp_path / "b.nii")
    assert read(tmp_path / "b.nii").spacing == (0.5, 0.25)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.mha"])
def test_nan_is_refused_by_row(tmp_path, name):
    save_itk(tmp_path / name, np.where(MASK, np.nan, -900).astype(np.float32))
    with pytest.raises(InputError, match="row 2: the image holds NaN"):
        sources.load(str(write_csv(tmp_path / "t.csv", ["image"], [[name]])), labelled=False)


def compressed(path, syntax, stream):
    file = pydicom.dcmread(save_dicom(path, PICTURE))
    file.file_meta.TransferSyntaxUID, file.PixelData = syntax, encapsulate([stream])
    file["PixelData"].VR = "OB"
    file.save_as(path)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.mha", lambda path: path.write_bytes(b"%PDF-1.7 a report"), "is a PDF document"),
        ("a.mha", lambda path: path.write_bytes(b"a report"), "has no valid MetaImage header"),
        ("a.nii", lambda path: path.write_bytes(b"<html>Sign in"), "is a web page"),
        ("a.nii", lambda path: path.write_bytes(gzip.compress(b"n+1")), "is compressed, unlike"),
        ("a.png", Path.touch, "is an empty file"),
        ("a.dcm", lambda path: compressed(path, uid.MPEG4HP41, b"00"), "holds a video .MPEG-4"),
        ("a.dcm", lambda path: compressed(path, uid.HTJ2K, b"00"), "is compressed as High-Thr"),
        ("a.dcm", lambda p: save_dicom(p, PICTURE, Modality="RTSTRUCT"), "is an RTSTRUCT"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_true_cause(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name} {cause}"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    "name", ["a.png", "a.jpg", "a.dcm", "a.nii", "a.nii.gz", "a.mha", "a.mhd", "a.nrrd"]
)
def test_a_truncated_file_is_never_read(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, (64, 64), dtype=np.uint8)
    write = {"png": save, "jpg": save, "dcm": save_dicom}.get(name[-3:], save_itk)
    path = write(tmp_path / name, noise)
    data = path.with_suffix(".raw") if name == "a.mhd" else path
    data.write_bytes(data.read_bytes()[:-1000])
    with pytest.raises(InputError, match=r"a\.\w+"):
        read(path)


def test_an_image_over_the_limit_is_refused_from_its_header(tmp_path, monkeypatch):
    monkeypatch.setattr(volume, "MAX_SLICE_PIXELS", 500)
    for name in ("grey.PNG", "monochrome2.dcm", "flat.nii.gz"):
        with pytest.raises(InputError, match="32x24x1; the limits are 500 pixels"):
            open_volume(STORED_AS[name](tmp_path / name))


def test_a_reversed_scan_uses_its_whole_affine(tmp_path):
    direction = (-1, 0, 0, 0, -1, 0, 0, 0, 1)
    scan = np.zeros((8, 32, 32), np.int16)
    opened = open_volume(
        save_itk(tmp_path / "a.mhd", scan, None, (100, 100, 0), direction), "stored"
    )
    assert opened.voxel((90, 80, 5)) == (10, 20, 5)
    with pytest.raises(InputError, match=r"voxel \(-10, 20, 5\), outside"):
        opened.voxel((110, 80, 5))


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    voxel=st.tuples(st.integers(0, 31), st.integers(0, 15), st.integers(0, 7)),
    spacing=st.tuples(*[st.floats(0.4, 4)] * 3),
    origin=st.tuples(*[st.integers(-500, 500)] * 3),
    angles=st.tuples(*[st.sampled_from([0, 17, 90, 180])] * 3),
    suffix=st.sampled_from([".mhd", ".mha", ".nii.gz"]),
)
def test_a_bright_voxel_is_its_patchs_centre(
    tmp_path_factory, voxel, spacing, origin, angles, suffix
):
    scan = np.full((8, 16, 32), -1000, np.int16)
    scan[voxel[::-1]] = 500
    turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    path = tmp_path_factory.mktemp("scan") / f"a{suffix}"
    save_itk(path, scan, spacing, origin, turn.ravel().tolist())
    point = tuple(turn @ np.multiply(voxel, spacing) + origin)
    patch = Candidate(path, point, 20).read().pixels
    assert np.argwhere(patch == 500).tolist() == [[side // 2 for side in patch.shape]]
    assert read(path, point_mm=point, orientation="stored").point == voxel[:2]
    case = read(path, point_mm=point)
    assert case.pixels[round(case.point[1]), round(case.point[0])] == 500


def write_series(folder, heights):
    for number, z in enumerate(heights):
        save_ct_slice(folder / f"{number}.dcm", np.full((4, 6), z), z, number=number, spacing=0.5)
    return folder


def test_slices_are_ordered_by_position(tmp_path):
    series = open_volume(write_series(tmp_path, [4, -2, 2, 0]))
    assert [series.plane(index)[0, 0] for index in range(4)] == [-2, 0, 2, 4]
    assert series.voxel((2.5, 1, 2)) == (5, 2, 2)


@pytest.mark.parametrize(
    ("heights", "message"),
    [([0, 2, 6], "gap from 2 to 6 mm"), ([0, 2, 2], "repeats the slice at 2")],
)
def test_gaps_and_repeats_are_reported(tmp_path, heights, message):
    with pytest.raises(InputError, match=message):
        open_volume(write_series(tmp_path, heights))


@pytest.fixture
def scan(tmp_path):
    """A volume whose voxels hold their slice's number, and a mask that is largest in slice 3."""
    mask = np.zeros((5, 8, 10), np.uint8)
    mask[2, 1, 2] = mask[3, 1:3, 2:5] = 1
    return save_itk(tmp_path / "a.nii.gz", np.indices(mask.shape, np.int16)[0]), mask


def test_a_volume_gives_its_lesions_slice(tmp_path, scan):
    image, mask = scan
    assert read(image, save_itk(tmp_path / "m.nii.gz", mask)).pixels[0, 0] == 3
    assert read(image, point=(2, 1), slice=4).pixels[0, 0] == 4
    with pytest.raises(InputError, match="has 5 slices"):
        read(image)
    with pytest.raises(InputError, match="outside the image of 10x8x5"):
        read(image, point=(2, 1), slice=-1)


def test_a_mask_stored_the_other_way_round_still_lines_up(tmp_path, scan):
    image, mask = scan
    direction = (1, 0, 0, 0, -1, 0, 0, 0, -1)
    turned = save_itk(tmp_path / "m.nii.gz", mask[::-1, ::-1], None, (0, 7, 4), direction)
    assert np.array_equal(read(image, turned).mask, mask[3])
    elsewhere = save_itk(tmp_path / "n.nii.gz", mask, direction=direction)
    with pytest.raises(InputError, match="covers no voxel"):
        read(image, elsewhere)
