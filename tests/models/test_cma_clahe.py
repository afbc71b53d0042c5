from dataclasses import replace
from typing import get_args

import cv2
import numpy as np
import pandas as pd
import pytest
from skimage import metrics

import nodulebench
from datamodules import sources
from datamodules.preprocess.prepare import View, prepare
from models.cma_clahe.enhancers import Clahe
from models.cma_clahe.fitting import EnhancerName, fit_enhancer, whole_slice
from models.cma_clahe.quality import measure
from models.cma_clahe.search import Search, cma_es, genetic, particle_swarm
from tests import tiny as runs
from tests.fakes import luna16

SMALL = Search(trials=16, images=2)


def textured(seed, side=64):
    noise = np.random.default_rng(seed).normal(size=(side, side))
    return (110 + 90 * cv2.GaussianBlur(noise, (0, 0), 1.5)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("name", get_args(EnhancerName))
@pytest.mark.parametrize("side", [33, 64])
def test_each_enhancer_keeps_size_and_type_and_only_identity_changes_nothing(name, side):
    image = textured(0, side)
    enhance = fit_enhancer(name, SMALL, [image], seed=0)
    enhanced = enhance(image)
    assert (enhanced.shape, enhanced.dtype) == (image.shape, np.uint8)
    assert np.array_equal(enhanced, image) == (name == "identity")
    assert len(np.unique(enhance(np.zeros_like(image)))) == 1


def test_quality_is_that_of_scikit_image():
    image, blur = textured(1), lambda pixels: cv2.blur(pixels, (3, 3))
    quality = measure(blur, [image])
    assert quality.psnr == pytest.approx(metrics.peak_signal_noise_ratio(image, blur(image)))
    assert quality.nrmse == pytest.approx(metrics.normalized_root_mse(image, blur(image)))
    assert replace(quality, mse=2.34).psnr == pytest.approx(44.44, abs=0.005)  # Table 7, wavelet


@pytest.mark.parametrize("shape", [(7, 7), (40, 93)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (250, 256), (0, 256)])
@pytest.mark.parametrize("enhance", [np.invert, np.flipud, Clahe(2, 2)])
def test_ssim_is_that_of_scikit_image_from_black_to_white(shape, levels, enhance):
    image = np.random.default_rng(0).integers(*levels, shape, dtype=np.uint8)
    expected = metrics.structural_similarity(image, enhance(image))
    assert measure(enhance, [image]).ssim == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("optimiser", [cma_es, genetic, particle_swarm])
def test_searches_find_a_known_optimum_and_repeat_by_seed(optimiser):
    def search(seed):
        return optimiser(lambda c, t: -((10 * (c - 0.3)) ** 2) - (t - 2) ** 2, Search(), seed)

    clip, tile_index = search(3)
    assert (clip, tile_index) == (pytest.approx(0.3, abs=0.05), 2)
    assert search(3) == (clip, tile_index) != search(4)


@pytest.mark.parametrize("side", [224, 500, 512])
def test_clips_give_one_image_exactly_when_their_effective_clip_is_equal(side):
    image = textured(2, side)
    settings = [Clahe(clip, 8) for clip in (0.01, 0.1, 0.12, 0.128, 0.3, 0.5, 2.0)]
    effective = [clahe.effective_clip(image.shape) for clahe in settings]
    images = [clahe(image).tobytes() for clahe in settings]
    assert len(set(effective)) == len(set(images)) == len(set(zip(effective, images, strict=True)))


def test_the_objective_rewards_changing_nothing():
    image = textured(3, 512)
    found = fit_enhancer("clahe_cma_es", replace(SMALL, tiles=(8,), clip=(0.01, 4.0)), [image], 0)
    assert found.clip < 1
    assert measure(found, [image]).psnr > measure(Clahe(2.0, 8), [image]).psnr


def test_a_run_keeps_its_clahe_settings_latency_and_intensity_groups(tiny, cases, tmp_path):
    run = runs.fit("clahe_resnet50", cases, tmp_path)
    found = run.measurements()
    stored = runs.weights(run)["_extra_state"]
    assert stored == {"clip": found["clahe_clip"], "tile": found["clahe_tile"], "whole_slice": True}
    assert 0.01 <= stored["clip"] <= 0.5
    assert found["latency_ms"] > 0
    sheets = {path.name for path in (run.folder / "pictures").iterdir()}
    assert sheets == {"intensity_groups.png", "enhancement.png"}
    assert "acts alike" in run.record.remarks[0]
    assert "train_accuracy" in pd.read_csv(run.folder / "curves.csv")
    split = pd.read_csv(run.folder / "split.csv")
    groups = split[split.part == "train"]["subgroup:intensity"].value_counts()
    assert set(groups.index) == {"low", "medium", "high"}
    assert groups.max() - groups.min() <= 4


def test_the_networks_input_is_cut_from_the_enhanced_slice(tiny, cases):
    model = nodulebench.create_model("clahe_resnet50", enhancer="histogram_equalization")
    data = nodulebench.create_datamodule("clahe_resnet50", cases, crop="lesion", image_size=24)
    batch = next(iter(data.derive(loader_options=model.loader_options).test_dataloader()))
    plain = np.array(data.prepared.images[batch.position[0]])
    # Equalising is a table of grey levels, which the slice and the crop would each fill otherwise.
    whole = whole_slice(batch.cases.samples[0])
    greys, first = np.unique(whole, return_index=True)
    levels = np.interp(plain, greys, cv2.equalizeHist(whole).flat[first])
    errors = [
        np.abs(batch.image[0, 0].numpy() - x).mean()
        for x in (levels, cv2.equalizeHist(plain) * 1.0)
    ]
    assert errors[0] < errors[1] / 3


def test_a_luna16_patch_is_enhanced_with_its_whole_slice(tmp_path):
    manifest, seen = sources.load(f"luna16={luna16.write(tmp_path)}"), []

    def unchanged(image):
        seen.append(image.shape)
        return image

    view = View(32)
    assert np.array_equal(
        prepare(manifest, view, enhance=unchanged).images, prepare(manifest, view).images
    )
    origin = manifest.samples[0].origin
    assert origin.whole_slice.read().pixels.shape in seen
    assert origin.read().pixels.shape not in seen
