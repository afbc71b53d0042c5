from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.special
import SimpleITK as sitk

from datamodules import sources
from datamodules.readers.cases import Case
from datamodules.utils.errors import InputError
from models.cdlr import calculators, extraction, radiomic
from models.cdlr.radiomic import Radiomics, extract, feature_names
from tests.fakes.pictures import lesion, save
from tests.fakes.table import write_table

ALL, PAPER = Radiomics.within("2d", 32, None), Radiomics.within("paper", 32, None)
ORIGINAL = Radiomics.within("2d", 32, ["original"])


def ragged_case():
    image, mask = lesion(3, label=1)
    speckle = np.random.default_rng(0).random(mask.shape) > 0.05
    return Case(image, spacing=(0.5, 0.8), mask=mask & speckle)


@pytest.mark.parametrize(("settings", "count"), [(ALL, 1218), (PAPER, 1561)])
def test_every_feature_equals_that_of_pyradiomics_own_extractor(settings, count):
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    case = ragged_case()
    ours = extract(case, settings)
    volume = settings is PAPER
    images = []
    for array in (case.pixels.astype(np.float32), case.mask.astype(np.uint8)):
        images.append(sitk.GetImageFromArray(array[None] if volume else array))
        images[-1].SetSpacing((0.8, 0.5, 1.0) if volume else (0.8, 0.5))
    extractor = RadiomicsFeatureExtractor(binCount=32, sigma=[1.0, 2.0, 3.0])
    extractor.enableImageTypes(**{name: {} for name in settings.filters})
    extractor.enableFeatureClassByName("shape2D", not volume)
    assert not hasattr(scipy.special, "sph_harm") or scipy.special.sph_harm.__name__ != "<lambda>"
    with calculators._spherical_harmonics():
        theirs = extractor.execute(*images)
    assert list(ours) == feature_names(settings)
    assert len(ours) == count
    assert ours == pytest.approx({name: float(theirs[name]) for name in ours}, rel=1e-6)


def test_features_worked_out_by_hand():
    pixels = np.full((6, 6), 999.0)
    pixels[2:4, 2:4] = [[10, 10], [10, 30]]
    found = extract(Case(pixels, (0.5, 2.0), pixels < 999), replace(ORIGINAL, bins=2))
    expected = {
        "shape2D_PixelSurface": 4,
        "shape2D_MeshSurface": 3.5,  # each corner loses an eighth of a pixel
        "shape2D_Elongation": 0.25,
        "firstorder_Mean": 15,
        "firstorder_Variance": 75,
        "firstorder_Energy": 1200,
        "firstorder_Entropy": 0.811278,  # of 3/4 and 1/4
        "glcm_Contrast": 0.5,  # across, down and the two diagonals: 1/2, 1/2, 1 and 0
        "glszm_ZonePercentage": 0.5,  # two zones in four pixels
    }
    assert {name: found[f"original_{name}"] for name in expected} == pytest.approx(expected)


def test_pyradiomics_says_nothing(caplog):
    extract(ragged_case(), ORIGINAL)
    assert not caplog.records


def test_uint8_and_float_pixels_give_the_same_features():
    case = ragged_case()
    assert case.pixels.dtype == np.uint8
    as_float = replace(case, pixels=case.pixels.astype(float), mask=case.mask * np.uint8(255))
    assert extract(case, ALL) == extract(as_float, ALL)


@pytest.mark.parametrize("place", [np.s_[5, 5], np.s_[0, 2:9], np.s_[:]])
@pytest.mark.parametrize("level", [0, 100])
def test_flat_and_thin_lesions_are_measured(place, level):
    mask = np.zeros((12, 12), bool)
    mask[place] = True
    settings = Radiomics.within("2d", 32, ["original", "exponential", "wavelet"])
    found = extract(Case(np.full(mask.shape, level), mask=mask), settings)
    assert found["original_firstorder_Mean"] == level
    assert found["original_shape2D_PixelSurface"] == mask.sum()


def test_a_filter_that_vanishes_is_an_error():
    case = replace(ragged_case(), spacing=(0.05, 0.05))
    with pytest.raises(InputError, match="gave 195 features, not 288"):
        extract(case, Radiomics.within("2d", 32, ["LoG"]))


def test_an_unknown_filter_is_refused():
    with pytest.raises(InputError, match="Choose from original, wavelet"):
        Radiomics.within("2d", 32, ["original", "wavlet"])


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_workers_fill_a_cache_that_follows_content(tmp_path, own_cache, monkeypatch, capsys):
    here, moved = (sources.load(str(write_table(tmp_path / name, 2))).samples for name in "ab")
    with monkeypatch.context() as patch:
        patch.setattr(extraction, "IMAGES_PER_WORKER", 2)
        patch.setattr(extraction.joblib, "cpu_count", lambda: 2)
        in_workers = extraction.table(here, ORIGINAL)
    assert "Extracting 102 features of 4 lesions" in capsys.readouterr().out

    calls = []
    monkeypatch.setattr(radiomic, "extract", lambda *given: calls.append(1) or extract(*given))
    np.testing.assert_array_equal(extraction.table(moved[::-1], ORIGINAL), in_workers[::-1])
    assert not calls
    damaged = next((own_cache / "radiomics").rglob("*.npy"))
    damaged.write_bytes(damaged.read_bytes()[:300])
    np.testing.assert_array_equal(extraction.table(moved, ORIGINAL), in_workers)
    assert len(calls) == 1


def test_icc_uses_a_second_readers_masks_where_there_are_some(tmp_path):
    card = write_table(tmp_path, patients=6)
    area = feature_names(ORIGINAL).index("original_shape2D_PixelSurface")
    icc, outline = extraction.repeatability(sources.load(str(card)).samples, ORIGINAL)
    assert outline == "perturbed"
    assert 0.75 < icc[area] < 1

    table = pd.read_csv(tmp_path / "cases.csv")
    save(tmp_path / "square.png", np.pad(np.ones((8, 8), bool), 20))
    table.assign(mask2=["square.png"] * 11 + [""]).to_csv(tmp_path / "cases.csv", index=False)
    icc, outline = extraction.repeatability(sources.load(str(card)).samples, ORIGINAL)
    assert outline == "second"
    assert icc[area] == pytest.approx(0)
