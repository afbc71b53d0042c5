"""Image files of every format, and the coordinates inside them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pydicom.data import get_testdata_file
from scipy.spatial.transform import Rotation

from datamodules import sources
from datamodules.manifest import Entry
from datamodules.readers import open_volume, volume
from datamodules.readers.cases import Box, read_case, to_grey
from datamodules.readers.files import Files
from datamodules.sources.luna16 import Candidate
from datamodules.utils.errors import InputError
from tests.fakes.pictures import lesion, save, write_csv
from tests.fakes.volumes import save_ct_slice, save_dicom, save_itk

PICTURE, MASK = lesion(0, 1, (24, 32))
WIDE = PICTURE.astype(np.uint16)


def entry(origin):
    return Entry(id="a", patient="a", label=0, origin=origin)


def read(image, *mask, **place):
    return read_case(Files(image, *mask, **place))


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


@pytest.mark.parametrize(
    ("name", "array", "mode"),
    [
        ("255.png", MASK, None),
        ("ones.png", MASK.astype(np.uint8), None),
        ("1-bit.png", MASK, "1"),
        ("opaque.png", MASK, "RGBA"),
        ("dark-blue.png", np.dstack([0 * MASK, 0 * MASK, MASK]).astype(np.uint8), None),
        ("alpha.png", np.dstack([0 * MASK] * 3 + [255 * MASK]).astype(np.uint8), None),
        ("lossy.jpg", MASK, None),
    ],
)
def test_masks_as_tools_save_them(tmp_path, name, array, mode):
    case = read(save(tmp_path / "a.png", PICTURE), save(tmp_path / name, array, mode))
    assert np.array_equal(case.mask, MASK)


def test_empty_and_misfitting_masks_are_refused_by_row(tmp_path):
    save(tmp_path / "a.png", PICTURE)
    save(tmp_path / "empty.png", 0 * PICTURE)
    save(tmp_path / "small.png", MASK[:-1])
    rows = [["a.png", 0, "empty.png"], ["a.png", 1, "small.png"]]
    with pytest.raises(InputError, match=r"(?s)row 2: .* is empty.*row 3: .*32x23 but .* 32x24"):
        sources.load(str(write_csv(tmp_path / "t.csv", ["image", "label", "mask"], rows)))


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.dcm", "a.nii", "a.nii.gz", "a.mha", "a.mhd"])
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
    opened = open_volume(save_itk(tmp_path / "a.mhd", scan, None, (100, 100, 0), direction))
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
    assert read(path, point_mm=point).point == pytest.approx(voxel[:2], abs=0.01)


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
    with pytest.raises(InputError, match="oriented unlike its image"):
        read(image, elsewhere)
