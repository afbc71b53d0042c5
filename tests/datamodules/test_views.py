"""Planes, volumes and colour: what reaches a model, and what it took to read it."""

import tracemalloc

import nibabel
import numpy as np
import pytest
from PIL import Image

from datamodules import sources
from datamodules.audit import audit
from datamodules.module import NoduleData
from datamodules.preprocess.contents import fingerprint
from datamodules.preprocess.prepare import prepare
from datamodules.preprocess.views import View, pictures, resolve
from datamodules.readers.dicom import pixels
from datamodules.utils.errors import InputError, UnsupportedError
from tests.fakes.cubes import nodule, write_cubes
from tests.fakes.pictures import save, write_csv
from tests.fakes.scans import Scan, save_nifti, save_series, save_slice, save_with_itk
from tests.fakes.table import write_table
from tests.fakes.volumes import save_dicom, save_itk

POINT = ["image", "x_mm", "y_mm", "z_mm"]
VOLUME, PLANES = View(25, kind="volume"), View(25, kind="planes")


def load(folder, header, rows, **options):
    return sources.load(str(write_csv(folder / "t.csv", header, rows)), False, options)


def air(shape, spacing):
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = -np.array(shape[::-1]) // 2 * spacing
    return Scan(np.full(shape, -1000, np.int16), affine)


def with_ball(scan, centre_mm, radius):
    indices = np.indices(scan.voxels.shape)[::-1].reshape(3, -1)
    places = scan.affine[:3, :3] @ indices + scan.affine[:3, 3:]
    inside = np.linalg.norm(places.T - centre_mm, axis=1) <= radius
    return scan.holding(np.where(inside.reshape(scan.voxels.shape), np.int16(400), scan.voxels))


def middle_of(image):
    return np.array([np.average(axis, weights=image) for axis in np.indices(image.shape)])


@pytest.mark.parametrize("spacing", [(0.6, 0.8, 2.0), (1.5, 1.5, 0.7)])
def test_a_ball_keeps_its_size_and_place_in_mm_whatever_the_voxels(tmp_path, spacing):
    left, back, up = 10, -6, 14
    save_nifti(tmp_path / "a.nii", with_ball(air((80, 70, 90), spacing), (left, back, up), 6))
    manifest = load(tmp_path, POINT, [["a.nii", 0, 0, 0]])
    (cube,) = prepare(manifest, VOLUME).images  # 2 mm voxels
    assert middle_of(cube) == pytest.approx(12 + np.array([up, back, left]) / 2, abs=0.4)
    assert cube.sum() / 255 * 8 == pytest.approx(4 / 3 * np.pi * 6**3, rel=0.1)


def test_the_planes_are_axial_coronal_and_sagittal_with_the_head_at_the_top(tmp_path):
    scan = with_ball(air((60, 60, 60), (1, 1, 1)), (0, 0, 16), 4)
    save_nifti(tmp_path / "a.nii", with_ball(scan, (16, 0, 0), 4))
    manifest = load(tmp_path, POINT, [["a.nii", 0, 0, 0]])
    (planes,) = prepare(manifest, PLANES).images
    above, patients_left = planes[:, 4, 12] > 200, planes[:, 12, 20] > 200
    assert (above.tolist(), patients_left.tolist()) == ([False, True, True], [True, True, False])
    assert np.array_equal(planes, pictures(prepare(manifest, VOLUME).images[0], "volume"))


def test_a_tilted_series_with_a_change_of_step_gives_a_round_ball(tmp_path):
    scan = air((60, 70, 70), (1, 1, 1))
    scan.affine[1, 2], scan.affine[1, 3] = 0.4, -47
    scan = with_ball(scan, (0, 0, 0), 12)
    for index in [*range(0, 30), *range(30, 60, 2)]:
        save_slice(tmp_path / "series" / f"{index}.dcm", scan, index)
    (cube,) = prepare(load(tmp_path, POINT, [["series", 0, 0, 0]]), VOLUME).images
    distance = 2 * np.linalg.norm(np.indices(cube.shape) - 12, axis=0)
    assert cube[distance < 9].min() > 200
    assert cube[distance > 15].max() < 50


def test_only_the_slices_that_a_cube_covers_are_decoded(tmp_path, monkeypatch):
    save_series(tmp_path / "series", with_ball(air((100, 16, 16), (4, 4, 2.5)), (0, 0, 0), 9))
    decoded, decode = set(), pixels.decode
    monkeypatch.setattr(pixels, "decode", lambda frame: decoded.add(frame.path) or decode(frame))
    manifest = load(tmp_path, POINT, [["series", 0, 0, 0]])
    prepare(manifest, View(16))
    assert len(decoded) == 1
    prepare(manifest, VOLUME)
    assert 20 <= len(decoded) <= 23


@pytest.mark.parametrize("name", ["a.nii", "a.mha", "a.mhd"])
def test_an_uncompressed_scan_is_never_loaded_whole(tmp_path, name):
    scan = air((200, 200, 200), (2, 2, 2))
    save_with_itk(tmp_path / name, scan)
    manifest = load(tmp_path, POINT, [[name, 0, 0, 0]])
    prepare(manifest, PLANES)  # which pays for imports
    (tmp_path / name).touch()
    tracemalloc.start()
    prepare(manifest, VOLUME)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scan.voxels.nbytes / 4


def test_a_change_outside_the_slice_rebuilds_the_cube_and_leaves_the_slice(tmp_path):
    versions = []
    for scan in (empty := air((40, 40, 40), (2, 2, 2)), with_ball(empty, (0, 0, 16), 5)):
        save_nifti(tmp_path / "a.nii", scan)
        manifest = load(tmp_path, POINT, [["a.nii", 0, 0, 0]])
        keys = [fingerprint(manifest, view) for view in (View(25), VOLUME)]
        versions.append([*keys, prepare(manifest, VOLUME).images.any()])
    assert [one == other for one, other in zip(*versions, strict=True)] == [True, False, False]


def test_a_bad_value_in_another_slice_is_refused_by_its_row(tmp_path):
    scan = air((20, 20, 20), (2, 2, 2))
    voxels = scan.voxels.astype(np.float32)
    voxels[13, 10, 10] = np.nan
    save_nifti(tmp_path / "a.nii", scan.holding(voxels))
    with pytest.raises(InputError, match="row 2: the volume holds NaN"):
        prepare(load(tmp_path, POINT, [["a.nii", 0, 0, 0]]), VOLUME)


def test_pictures_and_videos_have_no_cube(tmp_path):
    video = np.random.default_rng(0).integers(0, 255, (5, 20, 20), dtype=np.uint8)
    save_dicom(tmp_path / "video.dcm", video, Modality="US", PixelSpacing=[1, 1])
    for manifest in (
        load(tmp_path, ["image", "x", "y", "z"], [["video.dcm", 9, 9, 2]]),
        sources.load(str(write_table(tmp_path, 2))),
    ):
        assert resolve(manifest, View(8, kind="auto")).kind == "slice"
        with pytest.raises(UnsupportedError, match="planes needs volumes"):
            prepare(manifest, PLANES)
    with pytest.raises(InputError, match="grey cube"):
        NoduleData(view="volume", colour=True)


@pytest.mark.parametrize("is_cut_to_fit", [False, True])
def test_the_audit_reports_padding_that_gives_sizes_away(tmp_path, is_cut_to_fit):
    rows = []
    for number in range(24):
        voxels, mask = nodule(number, number % 2)
        at = np.argwhere(mask)
        box = tuple(map(slice, at.min(0) - 1, at.max(0) + 2)) if is_cut_to_fit else ()
        for name, array in (("i", voxels), ("m", mask)):
            save_itk(tmp_path / f"{name}{number}.mha", array[box], (1.0, 1.0, 1.5))
        rows.append([f"i{number}.mha", f"m{number}.mha", number % 2])
    found = " ".join(audit(load(tmp_path, ["image", "mask", "label"], rows)).findings)
    assert "mostly padding: 24 of 24" in found
    for words in ("volumes follows the lesion's size", "volumes alone predicts", "crop follows"):
        assert (words in found) == is_cut_to_fit


def test_preparing_ten_times_the_volumes_takes_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("datamodules.utils.processes.BATCH", 4)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    peaks = []
    for count in (2, 6, 60):  # the first pays for imports
        manifest = sources.load(str(write_cubes(tmp_path / str(count), count)))
        tracemalloc.start()
        prepare(manifest, View(32, kind="volume"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("view", "augment"),
    [
        ("planes", [{"transform": "Affine", "translate_percent": [-0.2, 0.2], "p": 1}]),
        (
            "volume",
            [
                {"transform": "RandAffine", "translate_range": [4, 4, 4], "prob": 1},
                {"transform": "RandShiftIntensity", "offsets": 0.05, "prob": 1},
            ],
        ),
    ],
)
def test_augmentation_moves_the_mask_with_the_lesion_and_follows_its_seed(tmp_path, view, augment):
    data = NoduleData(write_cubes(tmp_path, 16), image_size=24, view=view, augment=augment)
    data.setup()
    images = data.training_images()
    plain, one, again, other = (images[index] for index in (0, (0, 1), (0, 1), (0, 2)))
    assert np.array_equal(one[1], again[1])
    assert not np.array_equal(one[2], other[2])
    assert one[1][one[2] > 0].mean() == pytest.approx(plain[1][plain[2] > 0].mean(), abs=25)
    with pytest.raises(InputError, match="MONAI class"):
        NoduleData(view="volume", augment=[{"transform": "HorizontalFlip"}])


def save_rgb_nifti(path, rgb):
    packed = np.ascontiguousarray(rgb.transpose(1, 0, 2)).view([(c, "u1") for c in "RGB"])
    nibabel.save(nibabel.Nifti1Image(packed, np.eye(4)), path)


COLOUR_WRITERS = {
    "a.png": save,
    "palette.png": lambda path, rgb: Image.fromarray(rgb).quantize().save(path),
    "a.dcm": lambda path, rgb: save_dicom(path, rgb, "RGB"),
    "a.nii": save_rgb_nifti,
}


@pytest.mark.parametrize("name", COLOUR_WRITERS)
def test_colour_is_kept_on_request(tmp_path, name):
    doppler = np.full((8, 8, 3), 60, np.uint8)
    doppler[:2, :4], doppler[5:, 6:] = (200, 0, 0), (0, 30, 250)
    COLOUR_WRITERS[name](tmp_path / name, doppler)
    save(tmp_path / "grey.png", doppler[..., 0])
    manifest = load(tmp_path, ["image"], [[name], ["grey.png"]])
    prepared = prepare(manifest, View(8, colour=True))
    assert prepared.view == "whole image in colour"
    assert np.array_equal(prepared.images[0].transpose(1, 2, 0), doppler)
    assert (prepared.images[1] == doppler[..., 0]).all()
    assert prepare(manifest, View(8)).images[0, 0, 0] == 60  # red is as bright as this grey

    doppler[:2, :4] = 60
    COLOUR_WRITERS[name](tmp_path / name, doppler)
    changed = prepare(load(tmp_path, ["image"], [[name], ["grey.png"]]), View(8, colour=True))
    assert (changed.images[0, :, 0, 0] == 60).all()
