import shutil

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nodulebench
from benchmark.cli import main
from models.components import features
from models.components.features import FrozenFeatures
from models.plain import PlainNetwork
from tests import tiny as runs

pytestmark = [pytest.mark.usefixtures("tiny"), pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def computed(monkeypatch, tmp_path):
    """The images that have gone through a backbone, from an empty cache."""
    monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / "cache"))
    images, compute = [], features._compute
    monkeypatch.setattr(features, "_compute", lambda f, x: images.extend(x) or compute(f, x))
    return images


def test_folds_seeds_and_other_data_share_each_images_features(cases, tmp_path, computed):
    nodulebench.bench(
        "dinov2_probe", cases, budget=runs.BUDGET, protocol="cv5", seeds=2, out=tmp_path / "out"
    )
    copy = shutil.copytree(cases.parent, tmp_path / "copy") / cases.name
    scored = nodulebench.load(tmp_path / "out" / "runs" / "cases" / "dinov2_probe").predict(copy)
    assert len(computed) == len(scored)


def test_other_weights_or_precision_get_features_of_their_own(computed):
    network, images = PlainNetwork("test_vit", False).eval(), torch.rand(2, 1, 32, 32)
    frozen = FrozenFeatures(network.backbone, network.features)
    first, _ = frozen(images)
    with torch.autocast("cpu"):
        frozen(images)
    assert np.array_equal(frozen(images.flip(0))[0], first[::-1])
    assert len(computed) == 4
    network.load_state_dict(PlainNetwork("test_vit", False).state_dict())
    assert not np.allclose(frozen(images)[0], first)


def test_it_is_a_logistic_regression_on_features_at_the_recipes_size(cases, tmp_path, computed):
    options = ["--model.backbone=test_vit", "--model.pretrained=false", "--model.costs=[0.5]"]
    run = runs.fit("dinov2_probe", cases, tmp_path, *options, "--data.image_size=48")
    assert {image.shape for image in computed} == {(1, 48, 48)}
    (model,) = nodulebench.load(run.folder).models
    data = nodulebench.create_datamodule("dinov2_probe", cases, runs.BUDGET, image_size=48)
    data.setup()
    with torch.no_grad():
        table = model.network.features(torch.tensor(data.prepared.images)[:, None] / 255).double()
    train, test = data.parts.train, data.parts.test
    regression = make_pipeline(StandardScaler(), LogisticRegression(C=0.5))
    expected = regression.fit(table[train], data.labels[train]).decision_function(table[test])
    np.testing.assert_allclose(runs.logits(run), expected, atol=0.01)


def test_it_refuses_augmentation(cases, tmp_path, capsys):
    command = ["fit", "--config=recipes/dinov2_probe.yaml", f"--data.source={cases}"]
    assert main([*command, f"--out={tmp_path}", "--data.augment=[{transform: D4}]"]) == 2
    assert "Leave out data.augment" in capsys.readouterr().err
