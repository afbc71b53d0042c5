"""One scan gives one input, however it and its mask are stored."""

from dataclasses import replace
from itertools import permutations

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from datamodules import sources
from datamodules.preprocess.prepare import View, prepare
from datamodules.readers import open_volume
from datamodules.readers.cases import Box, read_case
from datamodules.readers.dicom import pixels
from datamodules.readers.files import Files
from datamodules.utils.errors import InputError
from tests.fakes import scans
from tests.fakes.pictures import save, write_csv
from tests.fakes.scans import CENTRE, Scan, chest, save_nifti, save_seg, save_series
from tests.fakes.volumes import save_itk

SCAN, MASK = chest()
AXES = list(permutations(range(3)))
WRITERS = {
    ".nii": save_nifti,
    ".nii.gz": save_nifti,
    **dict.fromkeys((".mha", ".mhd", ".nrrd", ".nhdr", ".itk.nii"), scans.save_with_itk),
}
FRAME_WRITERS = {"": save_series, ".dcm": scans.save_enhanced, ".seg.dcm": save_seg}


def read(image, *masks, **place):
    return read_case(Files(image, masks, **place))


def assert_is_the_nodule(case):
    assert np.array_equal(case.pixels, SCAN.voxels[3])
    assert np.array_equal(case.mask, MASK.voxels[3])
    assert case.spacing == pytest.approx((0.9, 0.7))


def storage(*formats):
    axes, flips = st.permutations(range(3)), st.tuples(*[st.booleans()] * 3)
    return st.tuples(axes, flips, st.sampled_from([*WRITERS, *formats]), st.integers(0, 99))


def store(stem, scan, axes, flips, suffix, seed):
    stored, path = scan.transposed(axes).flipped(flips), stem.with_name(stem.name + suffix)
    if suffix in WRITERS:
        return WRITERS[suffix](path, stored).name
    order = np.random.default_rng(seed).permutation(len(stored.voxels)).tolist()
    return FRAME_WRITERS[suffix](path, stored, order=order).name


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(
    image=storage("", ".dcm"),
    mask=storage(".seg.dcm"),
    extent=st.sampled_from(["whole", "cropped", "finer"]),
    tilt=st.sampled_from([0, 12]),
)
def test_any_storage_gives_the_same_model_input(tmp_path_factory, image, mask, extent, tilt):
    folder, turn = tmp_path_factory.mktemp("scan"), np.eye(4)
    turn[:3, :3] = Rotation.from_euler("xz", [tilt, -tilt], degrees=True).as_matrix()
    scan, drawn = (Scan(one.voxels, turn @ one.affine) for one in (SCAN, MASK))
    grids = {"whole": drawn, "cropped": drawn.cut(*np.s_[2:6, 5:13, 8:]), "finer": drawn.finer(2)}
    plain = [save_nifti(folder / "a.nii", SCAN).name, save_nifti(folder / "m.nii", MASK).name]
    other = [store(folder / "b", scan, *image), store(folder / "n", grids[extent], *mask)]
    rows = [
        [*plain, "", "", ""],
        [*other, "", "", ""],
        [plain[0], "", *SCAN.at(*CENTRE)],
        [other[0], "", *(f"{mm:.6f}" for mm in scan.at(*CENTRE))],
    ]
    table = write_csv(folder / "t.csv", ["image", "mask", "x_mm", "y_mm", "z_mm"], rows)
    manifest = sources.load(str(table), labelled=False)
    prepared = prepare(manifest, View(32))
    assert_is_the_nodule(read_case(manifest.samples[1].origin))
    assert np.array_equal(prepared.images[0::2], prepared.images[1::2])
    assert np.array_equal(prepared.masks[0::2], prepared.masks[1::2])
    cubes = prepare(manifest, View(13, kind="volume"))
    np.testing.assert_allclose(cubes.images[0::2], cubes.images[1::2], atol=1)
    assert np.array_equal(cubes.masks[0::2], cubes.masks[1::2])


@pytest.mark.parametrize("axes", AXES)
def test_the_array_and_affine_come_in_one_orientation(tmp_path, axes):
    path = save_nifti(tmp_path / "a.nii", SCAN.transposed(axes).flipped([1, 0, 1]))
    volume = open_volume(path)
    assert np.array_equal(volume.array(), SCAN.voxels)
    assert volume.grid.affine == pytest.approx(SCAN.affine, abs=1e-4)
    assert open_volume(path, "stored").shape == SCAN.voxels.transpose(axes).shape


@pytest.mark.parametrize("axes", AXES)
def test_voxels_and_bare_masks_count_as_the_file_stores_them(tmp_path, axes):
    point = np.zeros_like(MASK.voxels)
    point[CENTRE[::-1]] = 1
    image, mask, point = (
        one.transposed(axes).flipped([1, 1, 0]) for one in (SCAN, MASK, MASK.holding(point))
    )
    path = save_nifti(tmp_path / "a.nii", image)
    z, y, x = np.argwhere(point.voxels)[0].tolist()
    case = read(path, point=(x, y), slice=z)
    assert (case.point, case.pixels.tolist()) == (CENTRE[:2], SCAN.voxels[3].tolist())

    assert_is_the_nodule(read(path, save_itk(tmp_path / "bare.mha", mask.voxels)))
    assert_is_the_nodule(read(path, save_itk(tmp_path / "b.mha", mask.voxels, [*mask.spacing])))
    for affine in (np.eye(4), None):
        nibabel.save(nibabel.Nifti1Image(mask.voxels.T, affine), tmp_path / "bare.nii")
        assert_is_the_nodule(read(path, tmp_path / "bare.nii"))

    # What was drawn on a stored slice is shown in that slice.
    drawn = mask.voxels[z] > 0
    flat = read(path, save(tmp_path / "m.png", drawn), slice=z, boxes=(Box.around(drawn),))
    assert np.array_equal(flat.mask, flat.pixels == scans.NODULE_HU)
    assert (flat.boxes, flat.mask.sum()) == ((Box.around(flat.mask),), drawn.sum())


def test_a_card_can_keep_the_stored_orientation(tmp_path):
    for name, scan in (("a.nii", SCAN), ("m.nii", MASK)):
        save_nifti(tmp_path / name, scan.flipped([0, 1, 1]))
    table = write_csv(tmp_path / "t.csv", ["image", "mask"], [["a.nii", "m.nii"]])
    (sample,) = sources.load(str(table), False, {"orientation": "stored"}).samples
    assert np.array_equal(read_case(sample.origin).pixels, SCAN.voxels[3, ::-1, ::-1])


def test_a_single_slice_takes_its_part_of_a_volumes_mask(tmp_path):
    image = scans.save_slice(tmp_path / "a.dcm", SCAN.flipped([0, 1, 1]), 3)
    assert_is_the_nodule(read(image, save_nifti(tmp_path / "m.nii", MASK)))
    assert_is_the_nodule(read(image, save_seg(tmp_path / "m.dcm", MASK)))
    flat = save_itk(tmp_path / "m.mha", MASK.voxels[3], [0.7, 0.9], SCAN.at(0, 0, 3)[:2])
    assert_is_the_nodule(read(image, flat))
    with pytest.raises(InputError, match=r"n\.dcm covers no voxel of a\.dcm"):
        read(image, save_seg(tmp_path / "n.dcm", MASK, order=[2, 4]))


def test_an_x_ray_is_shown_as_it_was_taken(tmp_path):
    image = scans.save_slice(tmp_path / "a.dcm", SCAN.flipped([0, 1, 1]), 3, Modality="MG")
    assert np.array_equal(read(image).pixels, SCAN.voxels[3, ::-1, ::-1])


@pytest.mark.parametrize("write", [save_nifti, save_seg])
def test_a_mask_of_one_slice_lands_on_its_own(tmp_path, write):
    mask = write(tmp_path / "m.nii", MASK.cut(np.s_[3:4]))
    assert_is_the_nodule(read(save_series(tmp_path / "scan", SCAN), mask))


@pytest.mark.parametrize("box", [np.s_[3:4, 6:11, 8:15], np.s_[3:4, 6:11, 7:15]])
def test_a_mask_cropped_to_its_lesion_is_neither_inverted_nor_refused(tmp_path, box):
    drawn = MASK.holding(np.zeros_like(MASK.voxels))
    drawn.voxels[box] = 1
    drawn.voxels[3, 6, 7] = 0
    case = read(
        save_nifti(tmp_path / "a.nii", SCAN), save_nifti(tmp_path / "m.nii", drawn.cut(*box))
    )
    assert np.array_equal(case.mask, drawn.voxels[3])


def test_a_bare_mask_of_another_shape_is_not_taken_to_lie_at_zero(tmp_path):
    scan, _ = chest(origin=(-1, -1, -1))
    with pytest.raises(InputError, match="is 8x22x26 but its image is 26x22x8"):
        read(save_nifti(tmp_path / "a.nii", scan), save_itk(tmp_path / "m.mha", MASK.voxels.T))


def test_a_segs_absent_slices_stay_empty(tmp_path):
    image, seg = save_nifti(tmp_path / "a.nii", SCAN), save_seg(tmp_path / "s", MASK, order=[4, 2])
    assert np.array_equal(read(image, seg, slice=4).mask, MASK.voxels[4])
    with pytest.raises(InputError, match="empty in slice 3"):
        read(image, seg, slice=3)


def test_a_mask_of_the_images_size_goes_where_it_says(tmp_path):
    image = save_nifti(tmp_path / "a.nii", SCAN)
    wider = MASK.holding(np.pad(MASK.voxels, ((0, 1), (0, 0), (0, 4))))
    assert_is_the_nodule(read(image, save_nifti(tmp_path / "m.nii", wider.cut(*np.s_[1:, :, 4:]))))
    elsewhere = replace(MASK, affine=chest(origin=(-31.3, -42.1, 300))[1].affine)
    with pytest.raises(InputError, match=r"n\.nii covers no voxel of a\.nii"):
        read(image, save_nifti(tmp_path / "n.nii", elsewhere))


def tilted(scan, degrees):
    """As a tilted gantry leaves it: the slices lean, and the table still moves along z."""
    affine = scan.affine.copy()
    affine[:3, 1] = Rotation.from_euler("x", degrees, degrees=True).apply(affine[:3, 1])
    return replace(scan, affine=affine)


def drawn_in_itk(series, path, voxels):
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series))
    mask = sitk.GetImageFromArray(voxels)
    mask.CopyInformation(sitk.ReadImage(files))
    sitk.WriteImage(sitk.DICOMOrient(mask, "RAI"), path)
    return path


@pytest.mark.parametrize("degrees", [0.06, 15, -25])
def test_tilted_gantries_and_skewed_headers(tmp_path, degrees):
    scan, mask = tilted(SCAN, degrees), tilted(MASK, degrees)
    series, skewed = save_series(tmp_path / "scan", scan), save_nifti(tmp_path / "m.nii", mask)
    assert_is_the_nodule(read(save_nifti(tmp_path / "a.nii", scan), skewed))
    assert_is_the_nodule(read(series, skewed))
    assert_is_the_nodule(read(series, drawn_in_itk(series, tmp_path / "n.nii", MASK.voxels)))
    assert read(series, point_mm=scan.at(*CENTRE)).point == CENTRE[:2]


def test_a_series_may_change_its_step(tmp_path):
    kept = [0, 1, 2, 3, 5, 7]
    series = save_series(tmp_path / "scan", SCAN, kept)
    assert_is_the_nodule(read(series, save_nifti(tmp_path / "m.nii", MASK)))
    assert_is_the_nodule(read(series, drawn_in_itk(series, tmp_path / "n.nii", MASK.voxels[kept])))
    for index in kept:
        case = read(series, point_mm=SCAN.at(1, 2, index))
        assert np.array_equal(case.pixels, SCAN.voxels[index])


def test_uneven_sagittal_slices_are_refused_by_name(tmp_path):
    series = save_series(tmp_path / "side", SCAN.transposed((2, 0, 1)), [0, 1, 2, 4, 6, 8])
    with pytest.raises(InputError, match="side is not axial and its slices are unevenly spaced"):
        open_volume(series)


@pytest.mark.parametrize("series_uid", ["1.2.3", "1.2.4"])
def test_localizers_and_segs_in_a_series_folder_are_left_out(tmp_path, series_uid):
    series, coronal = save_series(tmp_path / "scan", SCAN), SCAN.transposed((1, 0, 2))
    tags = {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], "SeriesInstanceUID": series_uid}
    scans.save_slice(series / "0.dcm", coronal, 5, **tags)
    assert_is_the_nodule(read(series, save_seg(series / "seg.dcm", MASK)))
    scans.save_slice(series / "0.dcm", coronal, 5)
    with pytest.raises(InputError, match=r"scan/0\.dcm lies in another plane"):
        read(series, slice=3)


@pytest.mark.parametrize("implicit", [True, False])
def test_dicom_without_a_preamble(tmp_path, implicit):
    series = save_series(tmp_path / "scan", SCAN)
    for path in sorted(series.iterdir()):
        bare = pydicom.Dataset(pydicom.dcmread(path))
        pydicom.dcmwrite(path, bare, implicit_vr=implicit, little_endian=True)
        assert b"DICM" not in path.read_bytes()
    assert_is_the_nodule(read(series, save_nifti(tmp_path / "m.nii", MASK)))
    assert np.array_equal(read(series / "003.dcm").pixels, SCAN.voxels[3])


def test_only_the_lesions_slice_is_decoded_even_if_it_is_turned(tmp_path, monkeypatch):
    decoded, decode = [], pixels.pixel_array
    monkeypatch.setattr(pixels, "pixel_array", lambda p, **k: decoded.append(p) or decode(p, **k))
    series = save_series(tmp_path / "scan", SCAN.flipped([0, 1, 1]))
    assert_is_the_nodule(read(series, save_nifti(tmp_path / "m.nii", MASK)))
    assert decoded == [series / "003.dcm"]


def test_nifti_units_and_rescale(tmp_path):
    in_metres = np.diag([-0.001, -0.001, 0.001, 1]) @ SCAN.affine
    file = nibabel.Nifti1Image(2 * (SCAN.voxels.T + 1000), in_metres)
    file.header.set_xyzt_units("meter")
    file.header.set_slope_inter(0.5, -1000)
    nibabel.save(file, tmp_path / "a.nii")
    assert_is_the_nodule(read(tmp_path / "a.nii", save_nifti(tmp_path / "m.nii", MASK)))
