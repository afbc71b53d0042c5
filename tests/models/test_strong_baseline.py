import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import nodulebench
from benchmark.cli import main
from benchmark.config import recipes
from benchmark.runs import store
from models.components.measures import measure
from tests import tiny as runs
from tests.fakes.pictures import save, write_csv
from tests.fakes.table import write_table


def test_measures_tell_a_star_from_a_disc():
    disc, star = np.zeros((2, 64, 64), np.uint8)
    cv2.circle(disc, (32, 32), 20, 1, -1)
    angles = np.arange(16) * np.pi / 8
    points = 32 + np.tile([24, 8], 8) * [np.cos(angles), np.sin(angles)]
    cv2.fillPoly(star, [points.T.round().astype(np.int32)], 1)
    smooth, spiky = (measure(200 * mask, mask, 100.0) for mask in (disc, star))
    assert np.exp(smooth[0]) == pytest.approx(100)
    assert 4 * np.pi <= np.exp(smooth[1]) < 16 < np.exp(spiky[1])  # between a circle and a square
    assert smooth[2] > 0.95 > 0.5 > spiky[2]  # solidity
    assert len(measure(disc, 0 * disc, 1.0)) == len(smooth)


@pytest.mark.parametrize("recipe", ["strong_baseline", "strong_baseline_image_only"])
def test_masks_count_only_where_the_table_says_so(tiny, cases, tmp_path, recipe):
    run = runs.fit(recipe, cases, tmp_path)
    other = shutil.copytree(cases.parent, tmp_path / "other")
    for path in (other / "masks").iterdir():
        Image.fromarray(np.roll(np.asarray(Image.open(path)), 5, axis=0)).save(path)
    command = ["apply", str(run.folder), f"--data={other / cases.name}", f"--out={other / 'out'}"]
    assert main(command) == 0
    before = runs.logits(run)
    after = pd.read_csv(other / "out" / "predictions.csv", index_col="id").logit[before.index]
    says_so = run.record.uses_mask
    assert says_so == (recipe == "strong_baseline") == (not np.allclose(before, after, rtol=1e-3))


def test_without_masks_it_runs_on_the_image_and_says_so(tiny, tmp_path):
    run = runs.fit("strong_baseline", write_table(tmp_path, masks=False), tmp_path / "out")
    assert any("image alone" in note for note in run.record.notes)


def test_its_control_differs_in_the_mask_alone():
    full, control = (
        dict(recipes.flatten(recipes.read(recipes.find(name))))
        for name in ("strong_baseline", "strong_baseline_image_only")
    )
    differing = {key for key in full | control if full.get(key) != control.get(key)}
    assert differing == {"control", "model.use_mask", "model.measures_weight"}


def test_it_is_tested_on_views_that_it_trains_on(tiny):
    model = nodulebench.create_model("strong_baseline_image_only").eval()
    image, seen = torch.rand(1, 1, 32, 32), []
    model.network.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    model(image)
    assert torch.equal(torch.cat(seen), torch.cat([image, image.flip(-1)]))
    augment = recipes.get(recipes.read(recipes.find("strong_baseline")), "data.augment")
    assert "HorizontalFlip" in [step["transform"] for step in augment]


def test_lesion_shape_tells_outlines_apart_where_size_cannot(tiny, tmp_path):
    random, rows = np.random.default_rng(0), []
    for number in range(60):
        radius, stretch = random.uniform(7, 12), 1.6 if number % 2 else 1.0
        down, across = np.indices((48, 48)) - 24
        mask = np.hypot(down / stretch, across * stretch) < radius
        save(tmp_path / f"{number}.png", random.integers(0, 255, mask.shape, dtype=np.uint8))
        save(tmp_path / f"m{number}.png", mask)
        rows.append([f"{number}.png", f"m{number}.png", number % 2])
    table = write_csv(tmp_path / "t.csv", ["image", "mask", "label"], rows)
    controls = ["lesion_shape", "lesion_size"]
    results = nodulebench.bench(controls, table, protocol="cv5", out=tmp_path / "out")
    auroc = results[results.metric == "auroc"].set_index("recipe").value
    assert auroc["lesion_shape"] > 0.95 > 0.75 > auroc["lesion_size"]
    assert all(run.record.uses_mask for run in store.find_runs(tmp_path / "out"))
