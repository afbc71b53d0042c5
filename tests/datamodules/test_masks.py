"""A mask gives the outline that was drawn, or a refusal that says why not."""

import io

import numpy as np
import pytest
import SimpleITK as sitk
from matplotlib.image import imsave
from PIL import Image
from scipy.ndimage import binary_dilation, gaussian_filter

from datamodules import sources
from datamodules.readers.cases import read_case
from datamodules.readers.files import Files
from datamodules.utils.errors import InputError
from tests.fakes.pictures import lesion, save, write_csv
from tests.fakes.scans import chest, item, save_nifti, save_seg
from tests.fakes.volumes import save_dicom, save_itk

PICTURE, MASK = lesion(0, 1, (48, 64))
ORGAN = binary_dilation(MASK, iterations=5)
LIT = 255 * MASK.astype(np.uint8)


@pytest.fixture
def outline(tmp_path):
    image = save(tmp_path / "a.png", PICTURE)
    return lambda *masks, labels=(): read_case(Files(image, masks, mask_labels=labels)).mask


def coloured(indices, *colours):
    return np.array(colours, np.uint8)[indices.astype(int)]


def save_palette(path, indices, *colours):
    image = Image.fromarray(indices.astype(np.uint8)).convert("P")
    image.putpalette(np.ravel(colours).tolist())
    image.save(path)


def as_jpeg(array):
    Image.fromarray(array).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(Image.open(file))


EXACT = {
    "255.png": lambda path: save(path, MASK),
    "ones.png": lambda path: save(path, MASK.astype(np.uint8)),
    "1-bit.png": lambda path: save(path, MASK, "1"),
    "16-bit.png": lambda path: save(path, MASK.astype(np.uint16)),
    "opaque.png": lambda path: save(path, MASK, "RGBA"),
    "dark-blue.png": lambda path: save(path, coloured(MASK, (0, 0, 0), (0, 0, 1))),
    "alpha.png": lambda path: save(path, coloured(MASK, (0, 0, 0, 0), (0, 0, 0, 255))),
    "overlay.png": lambda path: save(path, coloured(MASK, (255, 255, 255, 0), (255, 0, 0, 90))),
    "lossy.jpg": lambda path: save(path, MASK),
    "was-jpeg.png": lambda path: save(path, as_jpeg(LIT)),
    "black-on-white.png": lambda path: save(path, ~MASK),
    "black-on-white.jpg": lambda path: save(path, ~MASK),
    "red-on-white.png": lambda path: save(path, coloured(MASK, (255, 255, 255), (255, 0, 0))),
    "viridis.png": lambda path: imsave(path, MASK),
    "brown.png": lambda path: save_palette(path, MASK, (120, 70, 20), (0, 200, 0)),
    "white-first.png": lambda path: save_palette(path, ~MASK, (255, 255, 255), (0, 0, 0)),
    "one-and-two.mha": lambda path: save_itk(path, MASK.astype(np.uint8) + 1),
    "air-outside.nii": lambda path: save_itk(path, np.where(MASK, 1, -1024).astype(np.int16)),
    "nan-outside.nii": lambda path: save_itk(path, np.where(MASK, 1, np.nan)),
    "mask.dcm": lambda path: save_dicom(path, LIT),
}
SOFT = {
    "resized.png": np.asarray(Image.fromarray(LIT).resize((150, 110), 3).resize((64, 48), 3)),
    "blurred.png": gaussian_filter(LIT, 1.5),
    "cubic.tif": np.asarray(
        Image.fromarray(np.float32(LIT)).resize((71, 55), 3).resize((64, 48), 1)
    ),
    "red.png": gaussian_filter(LIT, 1)[..., None] * np.uint8([1, 0, 0]),
    "alpha.png": gaussian_filter(LIT, 1)[..., None] * np.uint8([0, 0, 0, 1]),
    "red.jpg": LIT[..., None] * np.uint8([1, 0, 0]),
    "viridis.jpg": coloured(MASK, (68, 1, 84), (253, 231, 36)),
    "probability.tif": gaussian_filter(MASK.astype(np.float32), 1.5) * 0.97 + 0.01,
    "label-two.tif": gaussian_filter(2 * MASK.astype(np.float32), 1),
}


@pytest.mark.parametrize("name", EXACT)
def test_masks_as_tools_save_them(outline, tmp_path, name):
    EXACT[name](tmp_path / name)
    assert np.array_equal(outline(tmp_path / name), MASK)


@pytest.mark.parametrize("name", SOFT)
def test_a_soft_edge_is_cut_at_half_height(outline, tmp_path, name):
    assert (outline(save(tmp_path / name, SOFT[name])) != MASK).sum() < 0.05 * MASK.sum()


TWO = ORGAN.astype(np.uint8) + MASK
RED_GREEN = ((0, 0, 0), (255, 0, 0), (0, 255, 0))
CLOSE = np.where(MASK, 102, (100 + np.arange(64) // 32) * ORGAN).astype(np.uint8)
ATLAS = np.where(MASK, 117, np.arange(64, dtype=np.uint8) // 4 * 7 * ORGAN).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "write", "listed", "label"),
    [
        ("m.nii", lambda path: save_itk(path, TWO), "1, 2", "2"),
        ("m.mha", lambda path: save_itk(path, TWO.astype(np.float32)), "1, 2", "2.0"),
        ("m.png", lambda path: save(path, np.uint8([0, 128, 255])[TWO]), "128, 255", "255"),
        ("m.png", lambda path: save(path, np.uint8([0, 255, 1])[TWO]), "1, 255", "1"),
        ("m.nii", lambda path: save_itk(path, CLOSE), "100, 101, 102", "102"),
        ("m.png", lambda path: save(path, ATLAS), r"\d+, .* more", "117"),
        ("m.png", lambda path: save_palette(path, TWO, *RED_GREEN), "1, 2", "2"),
        ("m.png", lambda path: save(path, coloured(TWO, *RED_GREEN)), "00ff00, ff0000", "#00FF00"),
    ],
)
def test_several_labels_need_mask_label(outline, tmp_path, name, write, listed, label):
    write(path := tmp_path / name)
    with pytest.raises(InputError, match=rf"{name} has the labels {listed}\. .*`mask_label`"):
        outline(path)
    assert np.array_equal(outline(path, labels=(label,)), MASK)
    with pytest.raises(InputError, match=f"has no label 9, only {listed}"):
        outline(path, labels=("9",))


def test_overlapping_segments_of_a_seg_and_of_slicer(tmp_path):
    scan, nodule = chest()
    lung = nodule.holding(binary_dilation(nodule.voxels, iterations=2).astype(np.uint8))
    image = save_nifti(tmp_path / "a.nii", scan)
    layered = sitk.GetImageFromArray(np.stack([lung.voxels, nodule.voxels], -1), isVector=True)
    layered.CopyInformation(sitk.ReadImage(image))
    for number in (0, 1):
        for key, value in (("ID", f"s{number}"), ("Layer", number), ("LabelValue", 1)):
            layered.SetMetaData(f"Segment{number}_{key}", str(value))
    sitk.WriteImage(layered, tmp_path / "m.seg.nrrd")
    for mask in (save_seg(tmp_path / "m.dcm", lung, nodule), tmp_path / "m.seg.nrrd"):
        with pytest.raises(InputError, match="has the labels 1, 2"):
            read_case(Files(image, (mask,)))
        for label, expected in (("1", lung), ("2", nodule)):
            case = read_case(Files(image, (mask,), mask_labels=(label,)))
            assert np.array_equal(case.mask, expected.voxels[3])


def test_a_fractional_seg_without_positions(outline, tmp_path):
    tags = {"SegmentationType": "FRACTIONAL", "MaximumFractionalValue": 200}
    shares = np.uint8([0, 99, 100])[TWO]
    seg = save_dicom(tmp_path / "m.dcm", shares, SegmentSequence=[item(SegmentNumber=1)], **tags)
    assert np.array_equal(outline(seg), MASK)


def test_mask_labels_and_several_masks_in_a_table(outline, tmp_path):
    corner = np.pad(np.ones((2, 2), bool), ((1, 45), (1, 61)))
    for name, mask in (("m[1].png", MASK), ("m[1]b.png", corner), ("two.png", TWO)):
        save(tmp_path / name, mask)
    header = ["image", "mask", "mask_label"]

    def areas(*rows, **options):
        table = write_csv(tmp_path / "t.csv", header, [["a.png", *row] for row in rows])
        return [one.lesion_area for one in sources.load(str(table), False, options).samples]

    assert areas(["m[1].png; m[1]b.png", ""], ["m[1]*.png", ""]) == [MASK.sum() + 4] * 2
    assert areas(["two.png", ""], ["two.png", 2], mask_label=[1, 2]) == [ORGAN.sum(), MASK.sum()]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (0 * LIT, "is empty"),
        (0 * LIT + 255, "covers the whole image"),
        (coloured(0 * LIT, (68, 1, 84)), "covers the whole image"),
        (LIT[:-1], "is 64x47 but its image is 64x48"),
    ],
)
def test_masks_that_outline_nothing_are_refused_by_row(outline, tmp_path, mask, message):
    save(tmp_path / "m.png", mask)
    table = write_csv(tmp_path / "t.csv", ["image", "mask"], [["a.png", "m.png"]])
    with pytest.raises(InputError, match=f"row 2: the mask m.png {message}"):
        sources.load(str(table), labelled=False)


def test_a_flat_mask_goes_on_the_named_frame_of_a_video(tmp_path):
    frames = np.array([PICTURE // 4, PICTURE // 2, PICTURE])
    video, mask = save_dicom(tmp_path / "v.dcm", frames), save(tmp_path / "m.png", MASK)
    case = read_case(Files(video, (mask,), slice=2))
    assert np.array_equal(case.pixels, PICTURE)
    assert np.array_equal(case.mask, MASK)
    with pytest.raises(InputError, match=r"is one slice but v\.dcm has 3\. Say which"):
        read_case(Files(video, (mask,)))
