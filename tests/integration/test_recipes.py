"""Every recipe and variant, through the real command line."""

import shutil
import time
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
import torch
from PIL import Image
from pytorch_lightning import Trainer

from benchmark.cli import main
from benchmark.config import recipes
from benchmark.runs import store
from datamodules.module import NoduleData
from models.base import Model
from models.cma_clahe.fitting import EnhancerName
from tests import tiny as runs
from tests.fakes.cubes import write_cubes

pytestmark = pytest.mark.usefixtures("tiny")

NO_GAN = "--model.transfer.sampling=oversample --model.phase.sampling=oversample"
VARIANTS = {
    "bt_ll": [
        "--model.stages=[]",
        "--model.stages=[2,3]",
        "--model.placement=blocks",
        "--model.compensator.branches=lag",
        "--model.compensator.branches=lead",
        "--model.compensator.spatial_filters=false",
        "--model.compensator.t1=0.3",
        "--model.compensator.t2=0.3",
        "--model.phase.sampling=1",
    ],
    "clahe_resnet50": [
        *(f"--model.enhancer={name}" for name in get_args(EnhancerName) if "cma_es" not in name),
        "--model.phase.cutmix=0",
        "--model.phase.class_weights=none",
        "--model.pretrained=false",
    ],
    "se_hybrid": [
        *(f"--model.{switch}=false" for switch in ("se", "residual", "batch_norm")),
        "--model.dropout=0",
        "--data.augment=[]",
        NO_GAN,
        "--model.architecture=plain --model.backbone=test_vit --model.pretrained=false",
        "--model.architecture=small_cnn",
    ],
    "rnnet_mst": [
        "--model.stages=[]",
        "--model.stages=[3]",
        "--model.attention=false",
        "--model.phase.class_weights=after",
    ],
}


@pytest.mark.parametrize("recipe", recipes.names())
def test_fit_then_validate_test_and_predict_from_the_checkpoint(recipe, usable, tmp_path, capsys):
    run = runs.fit(recipe, usable, tmp_path)
    assert str(run.folder) in capsys.readouterr().out
    saved = pd.read_csv(run.folder / store.PREDICTIONS)
    split = pd.read_csv(run.folder / store.SPLIT)
    assert list(saved) == ["id", "patient", "part", "label", "logit"]
    assert sorted(saved.id) == sorted(split[split.part != "train"].id)
    assert saved.logit.nunique() > 2

    checkpoint = ["--ckpt_path", str(run.folder / store.CHECKPOINT), "--out", str(tmp_path)]
    assert main(["validate", *checkpoint]) == 0
    assert main(["test", "--config", f"recipes/{recipe}.yaml", *checkpoint]) == 0
    printed = capsys.readouterr().out
    assert "val_auroc" in printed
    assert "test_auroc" in printed
    assert main(["predict", *checkpoint]) == 0
    again = pd.read_csv(tmp_path / "predictions" / usable.stem / recipe / store.PREDICTIONS)
    np.testing.assert_allclose(again.logit, runs.logits(run), rtol=1e-5)


@pytest.mark.parametrize("recipe", VARIANTS)
def test_every_variant_trains_and_gives_predictions_of_its_own(recipe, cases, tmp_path):
    small_batches = "--data.batch_size=4"
    results = {
        variant: tuple(
            runs.logits(runs.fit(recipe, cases, tmp_path, small_batches, *variant.split()))
        )
        for variant in ["", *VARIANTS[recipe]]
    }
    # On images this small, any two CLAHE settings can give the same image.
    results = {variant: logits for variant, logits in results.items() if "=clahe_" not in variant}
    assert len(set(results.values())) == len(results)


@pytest.mark.parametrize("recipe", recipes.names())
def test_nothing_that_is_fitted_depends_on_the_test_part(
    recipe, has_volumes, tmp_path, monkeypatch
):
    card = (write_cubes if has_volumes else runs.write_unbalanced)(tmp_path / "one", parts=True)
    other = shutil.copytree(card.parent, tmp_path / "other")
    table = pd.read_csv(other / f"{card.stem}.csv")
    held_out = table.part == "test"
    table.loc[held_out, "label"] = table.label.map({"benign": "malignant", "malignant": "benign"})
    table.loc[held_out, "Age"] += 30
    table.to_csv(other / f"{card.stem}.csv", index=False)
    for name in table.image[held_out]:
        if has_volumes:
            sitk.WriteImage(-900 - sitk.ReadImage(other / name), other / name)
        else:
            Image.fromarray(255 - np.asarray(Image.open(other / name))).save(other / name)

    def fitted(folder):
        monkeypatch.setenv("NODULEBENCH_CACHE", str(folder / "cache"))
        return runs.fit(recipe, folder / card.name, folder / "out")

    before, after = fitted(card.parent), fitted(other)
    assert runs.equal(runs.weights(before), runs.weights(after))
    assert before.measurements().get("fid") == after.measurements().get("fid")
    assert runs.logits(before, "val").equals(runs.logits(after, "val"))
    assert runs.logits(before).equals(runs.logits(after)) == (recipe == "lesion_size")


@pytest.mark.parametrize("recipe", ["se_hybrid", "rnnet_mst", "clahe_resnet50"])
def test_a_stored_config_reruns_alike_whether_its_stages_are_cached_or_not(recipe, cases, tmp_path):
    missed = runs.fit(recipe, cases, tmp_path / "miss", "--seed_everything=21")
    config = str(missed.folder / store.CONFIG)
    assert (
        main(["fit", "--config", config, "--data.workers=2", "--out", str(tmp_path / "hit")]) == 0
    )
    (hit,) = store.find_runs(tmp_path / "hit")
    assert hit.folder.name == missed.folder.name
    assert runs.logits(hit).equals(runs.logits(missed))
    reseeded = runs.fit(recipe, cases, tmp_path / "miss", "--seed_everything=22")
    assert not runs.logits(reseeded).equals(runs.logits(missed))


@pytest.mark.parametrize("recipe", ["bt_ll", "se_hybrid", "rnnet_mst", "dinov2_probe"])
def test_mixed_precision_trains_and_scores_without_ties(recipe, cases, tmp_path):
    run = runs.fit(recipe, cases, tmp_path, "--trainer.precision=bf16-mixed")
    assert run.record.precision == "bf16-mixed"
    logits = torch.tensor(runs.logits(run).to_numpy(np.float32))
    assert not torch.equal(logits, logits.bfloat16().float())


def test_training_time_covers_cached_stages_and_the_work_between_them(cases):
    class Slow(Model):
        def fit_stages(self, stages):
            stages.fit("slow", None, lambda _: time.sleep(0.2) or {})
            time.sleep(0.1)

    data = NoduleData(str(cases), image_size=16)
    data.setup()
    for _ in ("computed", "cached"):
        model = Slow()
        model.run_stages(Trainer(logger=False), data)
        assert model.seconds_outside_epochs >= 0.3


def test_a_shortened_run_does_not_carry_its_budgets_plain_name(cases, tmp_path):
    command = [
        "fit",
        "--config=recipes/resnet50.yaml",
        f"--data.source={cases}",
        f"--out={tmp_path}",
    ]
    assert main([*command, "--trainer.max_epochs=1", "--trainer.limit_train_batches=1"]) == 0
    (run,) = store.find_runs(tmp_path)
    assert run.record.budget == "paper (modified)"
    assert len(pd.read_csv(run.folder / store.CURVES)) == 1


OWN_NETWORK = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, outputs):
        pool = nn.AdaptiveAvgPool2d(1), nn.Flatten()
        super().__init__(nn.Conv2d(3, 4, 3), *pool, nn.Linear(4, outputs))

    def forward(self, x):
        self[0](x).view(len(x), -1)  # fails in channels-last
        return super().forward(x)
"""
OWN_RECIPE = """
model:
  class_path: models.own.OwnNetwork
  init_args: {file: models/net.py, network: Net, arguments: {outputs: %d}}
"""


@pytest.mark.parametrize(("outputs", "status"), [(1, 0), (2, 0), (5, 2)])
def test_a_users_network_runs_from_its_file(cases, tmp_path, capsys, outputs, status):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "net.py").write_text(OWN_NETWORK)
    (tmp_path / "mine.yaml").write_text(OWN_RECIPE % outputs)
    sweep = ["--recipes", tmp_path / "mine.yaml", "--data", cases, "--budget", runs.BUDGET]
    command = ["bench", *map(str, sweep), "--out", str(tmp_path / "out")]
    assert main(command) == status
    if status:
        assert "Return one logit per image" in capsys.readouterr().err
        return
    (run,) = store.find_runs(tmp_path / "out")
    assert run.record.recipe == "mine"
    assert main(["explain", str(run.folder)]) == 0
    (tmp_path / "models" / "net.py").write_text(OWN_NETWORK.replace("4", "6"))
    assert main(command) == 0
    assert len(store.find_runs(tmp_path / "out")) == 2
