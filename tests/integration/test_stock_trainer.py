"""Every recipe's model and DataModule under a Trainer that knows nothing of this project."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from safetensors.torch import load_file
from sklearn.metrics import roc_auc_score

import nodulebench
from benchmark.config import recipes
from datamodules.module import NoduleData
from models.base import Model
from models.plain import Plain
from models.training.phase import Phase
from tests import tiny as runs

pytestmark = [pytest.mark.usefixtures("tiny"), pytest.mark.filterwarnings("ignore")]
QUIET = {"enable_progress_bar": False, "logger": False, "enable_checkpointing": False}
STAGE_METRICS = {
    "rnnet_mst": {"tuned_resnet/train_loss", "tuned_resnet/val_auroc"},
    "se_hybrid": {"transfer/train_loss", "transfer/val_auroc", "g_ran/generator_loss", "g_ran/fid"},
}


def create(recipe, cases, **arguments):
    model = nodulebench.create_model(recipe, runs.BUDGET, **arguments)
    return model, nodulebench.create_datamodule(recipe, cases, runs.BUDGET)


@pytest.mark.parametrize("recipe", recipes.names())
def test_fit_log_test_predict_and_reload(recipe, usable, tmp_path):
    seed_everything(42)
    model, data = create(recipe, usable)
    trainer = Trainer(logger=CSVLogger(tmp_path), enable_progress_bar=False)
    trainer.fit(model, data)
    assert trainer.current_epoch == 1  # the budget's, and not Lightning's 1,000
    logged = pd.read_csv(Path(trainer.log_dir, "metrics.csv"))
    assert {"train_loss", "val_loss", "val_auroc", *STAGE_METRICS.get(recipe, ())} <= set(logged)

    saved = trainer.checkpoint_callback.best_model_path
    if recipe == "se_hybrid":  # it may end on its first phase's weights, and not on this epoch's
        trainer.save_checkpoint(saved)
    logits = torch.cat(trainer.predict(model, data))
    (metrics,) = trainer.test(model, data, verbose=False)
    assert metrics["test_auroc"] == pytest.approx(
        roc_auc_score(data.labels[data.parts.test], logits)
    )
    command_line = runs.logits(runs.fit(recipe, usable, tmp_path))
    np.testing.assert_allclose(logits, command_line, rtol=1e-5)

    reloaded = Model.load_from_checkpoint(saved)
    assert type(reloaded) is type(model)
    torch.testing.assert_close(torch.cat(Trainer(**QUIET).predict(reloaded, data)), logits)


@pytest.mark.parametrize(
    "recipe", [name for name in recipes.names() if name not in ("clahe_inception_v3", "resnet50")]
)
def test_onnx_gives_the_models_logits_and_leaves_it_working(recipe, usable, tmp_path):
    model, data = create(recipe, usable)
    Trainer(**QUIET).fit(model, data)
    model.to_onnx(tmp_path / "model.onnx")
    batch = next(iter(data.test_dataloader()))
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    given = zip(session.get_inputs(), model.inputs(batch), strict=True)
    (exported,) = session.run(None, {slot.name: tensor.numpy() for slot, tensor in given})
    expected = model.eval().predict_step(batch).detach()
    assert type(expected) is torch.Tensor
    np.testing.assert_allclose(exported, expected, atol=1e-2 * expected.std().item())


def test_fit_starts_from_the_pretrained_weights_unless_it_was_given_others(cases, tmp_path):
    name, data = "resnet18.a1_in1k", NoduleData(cases, image_size=32)
    model = Plain(name, phase=Phase(learning_rate=1e-12))
    Trainer(max_epochs=1, **QUIET).fit(model, data)
    published = load_file(Path(os.environ["NODULEBENCH_WEIGHTS"], f"{name}.safetensors"))
    first = model.network.backbone.net.conv1[0].weight
    torch.testing.assert_close(first, published["conv1.0.weight"], check_stride=False)

    first.data += 1
    model.trainer.save_checkpoint(tmp_path / "mine.ckpt")
    again = Plain.load_from_checkpoint(tmp_path / "mine.ckpt", dropout=0.25)
    Trainer(max_epochs=1, **QUIET).fit(again, data)
    torch.testing.assert_close(again.network.backbone.net.conv1[0].weight, first)
    assert (again.phase, again.network.dropout.p) == (model.phase, 0.25)


@pytest.mark.parametrize("recipe", ["se_hybrid", "clahe_resnet50", "rnnet_mst"])
def test_a_model_leaves_the_datamodule_as_it_was(recipe, cases):
    model, data = create(recipe, cases)
    data.setup()
    before = dict(vars(data))
    Trainer(**QUIET).fit(model, data)
    assert [name for name, value in vars(data).items() if value is not before[name]] == ["trainer"]


def test_an_enhancing_model_refuses_images_that_were_not_enhanced(cases):
    model, data = create("clahe_resnet50", cases)
    Trainer(**QUIET).fit(model, data)
    with pytest.raises(nodulebench.InputError, match="needs enhanced images"):
        Trainer(**QUIET).predict(model, data.derive().test_dataloader())


def test_a_checkpoint_from_any_epoch_is_a_whole_model(cases, tmp_path):
    model, data = create("cdlr", cases)
    every_epoch = ModelCheckpoint(tmp_path, save_top_k=-1)
    Trainer(max_epochs=2, callbacks=every_epoch, logger=False).fit(model, data)
    first, second = (Model.load_from_checkpoint(path) for path in sorted(tmp_path.glob("*.ckpt")))
    assert not runs.equal(first.get_extra_state(), second.get_extra_state())


@pytest.mark.parametrize("recipe", recipes.names())
def test_every_recipe_learns_an_easy_fake(recipe, usable):
    seed_everything(0)
    phases = recipes.get(recipes.read(recipes.find(recipe)), "model.init_args", {})
    brisk = {"epochs": 12, "learning_rate": 3e-3, "fixed_statistics": False, "select": "val_loss"}
    given = {name: brisk for name in ("phase", "tuning", "transfer") if name in phases}
    given |= {"width": 4} if "width" in phases else {}
    # The paper's grids would leave tiles of three pixels here, in which CLAHE erases the lesion.
    given |= {"search": {"tiles": [1, 2]}} if "search" in phases else {}
    model = nodulebench.create_model(recipe, runs.BUDGET, **given)
    data = nodulebench.create_datamodule(
        recipe, usable, runs.BUDGET, batch_size=6, split={"test": 0.3}
    )
    trainer = Trainer(**QUIET)
    trainer.fit(model, data)
    if model.uses_gradients:  # the network itself, and not only a head that was fitted after it
        assert model.curve[-1]["val_auroc"] > 0.85
    assert trainer.test(model, data, verbose=False)[0]["test_auroc"] > 0.85
