"""Runs that released versions wrote. They are never regenerated: every later version opens them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from sklearn.metrics import roc_auc_score

import nodulebench
from benchmark.cli import main
from benchmark.runs import store
from models.base import Model
from models.plain import Plain
from tests import tiny as runs

HERE = Path(__file__).parent
FORMATS = [HERE / f"format_{version}" for version in range(1, store.FORMAT_VERSION + 1)]
# Every recipe of commit 92d73bf, trained on the `cases` fixture with the backbones of `narrow`.
RECIPES = sorted((HERE / "format_1_recipes").iterdir())


@pytest.fixture
def narrow(tiny, monkeypatch):
    def create(name, **settings):
        if name.startswith("test_"):
            return runs.create_model(name, **settings)
        if "efficientnet" in name:
            return runs.create_model("test_efficientnet", channel_multiplier=0.125, **settings)
        return runs.create_model("test_resnet", channels=(8, 8, 8, 16), stem_width=8, **settings)

    monkeypatch.setattr(timm, "create_model", create)


@pytest.mark.parametrize("folder", FORMATS + RECIPES, ids=lambda folder: folder.name)
@pytest.mark.filterwarnings("ignore:.*are not new")
def test_a_stored_run_keeps_its_predictions(narrow, cases, tmp_path, monkeypatch, folder):
    saved = pd.read_csv(folder / store.PREDICTIONS, index_col="id")
    tested = saved[saved.part == "test"]
    results = nodulebench.report(folder, out=tmp_path / "report").set_index("metric")
    assert results.value["auroc"] == pytest.approx(roc_auc_score(tested.label, tested.logit))
    assert results.n["auroc"] == len(tested)

    again = nodulebench.load(folder).predict(cases).set_index("id")
    np.testing.assert_allclose(again.logit[saved.index], saved.logit, atol=1e-3 * saved.logit.std())

    model = Model.load_from_checkpoint(folder / store.CHECKPOINT)
    assert model.image_size in (16, 32)
    monkeypatch.chdir(cases.parent)
    status = main(["explain", str(folder), f"--out={tmp_path / 'maps'}"])
    assert status == (0 if model.uses_gradients else 2)


def test_a_format_1_transformer_still_gets_images_at_its_native_size(tmp_path):
    checkpoint = torch.load(FORMATS[0] / store.CHECKPOINT, weights_only=True)
    checkpoint["config"]["model"]["init_args"]["backbone"] = "test_vit"
    checkpoint["state_dict"] = Plain("test_vit", pretrained=False).state_dict()
    torch.save(checkpoint, tmp_path / "model.ckpt")
    backbone = Plain.load_from_checkpoint(tmp_path / "model.ckpt").network.backbone
    assert backbone.as_map(backbone(torch.rand(1, 1, 32, 32))).shape[2:] == (10, 10)


def test_a_run_from_a_later_version_is_refused_by_name(cases, tiny, tmp_path, capsys):
    record = runs.fit("lesion_size", cases, tmp_path).folder / store.RECORD
    current = f'"format_version": {store.FORMAT_VERSION}'
    record.write_text(record.read_text().replace(current, '"format_version": 99'))
    assert main(["report", str(record.parent), "--out", str(tmp_path / "report")]) == 2
    assert "later nodulebench" in capsys.readouterr().err
