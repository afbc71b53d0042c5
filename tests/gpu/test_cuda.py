"""`make test-gpu`: every recipe on CUDA, and replayed steps against ordinary ones."""

import os

import numpy as np
import pandas as pd
import pytest
import torch

from benchmark.cli import main
from benchmark.config import recipes
from benchmark.runs import store
from datamodules.utils import hardware
from models.training.callbacks import RecordCurve
from tests import tiny as runs
from tests.fakes.cubes import write_cubes

pytestmark = [
    pytest.mark.usefixtures("tiny"),
    pytest.mark.skipif(not os.environ.get("NODULEBENCH_TEST_GPU"), reason="see `make test-gpu`"),
]
UNFREEZING = "--model.phase.unfrozen=1 --model.phase.unfreeze_every=2"


def losses(run):
    return pd.read_csv(run.folder / store.CURVES).filter(like="loss")


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("recipe", recipes.names())
def test_a_recipe_trains_and_its_checkpoint_scores_alike(recipe, precision, cases, tmp_path):
    if "volumes" in recipes.read(recipes.find(recipe)).get("needs", ()):
        cases = write_cubes(tmp_path / "cubes")
    longer = "--budget.epochs=2", "--budget.gan_epochs=2"
    run = runs.fit(recipe, cases, tmp_path, f"--trainer.precision={precision}", *longer)
    assert run.record.hardware == hardware.gpus()[0].name
    assert main(["apply", str(run.folder), f"--data={cases}", f"--out={tmp_path / 'new'}"]) == 0
    saved = runs.logits(run)
    again = pd.read_csv(tmp_path / "new" / store.PREDICTIONS, index_col="id").logit[saved.index]
    np.testing.assert_allclose(again, saved, atol=0.05)


def test_heat_maps_are_drawn(cases, tmp_path):
    run = runs.fit("rnnet_mst", cases, tmp_path)
    assert main(["explain", str(run.folder), f"--out={tmp_path / 'maps'}"]) == 0
    assert list((tmp_path / "maps").rglob("*.png"))


@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        ("bt_ll", "--trainer.gradient_clip_val=0.1"),
        ("clahe_resnet50", UNFREEZING),
        ("rnnet_mst", ""),
        ("se_hybrid", "--budget.gan_epochs=3"),
        ("strong_baseline", ""),
    ],
)
def test_replayed_steps_train_as_ordinary_ones(recipe, options, cases, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: replays.append(replay(g)))

    def fit(name, *more):
        monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / name / "cache"))
        return runs.fit(
            recipe, cases, tmp_path / name, "--budget.epochs=4", *options.split(), *more
        )

    ordinary = fit("ordinary", "--trainer.max_steps=9999")
    assert not replays
    replayed = fit("replayed")
    assert replays
    np.testing.assert_allclose(losses(replayed), losses(ordinary), rtol=0.01)
    np.testing.assert_allclose(runs.logits(replayed), runs.logits(ordinary), atol=0.01)


def test_a_killed_run_goes_on_in_every_phase(cases, tmp_path, monkeypatch, capsys):
    record, struck = RecordCurve.on_train_epoch_end, set()

    def die_once_per_phase(callback, trainer, module):
        if module.current_epoch == 1 and module.phase_name not in struck:
            struck.add(module.phase_name)
            raise TimeoutError
        record(callback, trainer, module)

    monkeypatch.setattr("models.training.callbacks.GPU_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(RecordCurve, "on_train_epoch_end", die_once_per_phase)
    command = ["fit", "--config=recipes/se_hybrid.yaml", "--config", runs.BUDGET]
    command += [f"--data.source={cases}", f"--out={tmp_path}"]
    statuses = [main([*command, "--budget.epochs=4", "--budget.gan_epochs=4"]) for _ in range(4)]
    assert statuses == [1, 1, 1, 0]
    assert capsys.readouterr().out.count("epoch 1/4") == 3
