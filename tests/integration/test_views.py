"""Planes, volumes and colour, from training to `apply` and `explain`."""

import shutil

import numpy as np
import onnxruntime
import pytest
import SimpleITK as sitk
from pytorch_lightning import Trainer, seed_everything

import nodulebench
from benchmark.cli import main
from benchmark.runs import store
from datamodules.module import NoduleData
from models.plain import Plain
from models.training.phase import Phase
from models.volumetric import Volumetric
from tests import tiny as runs
from tests.fakes.cubes import write_cubes
from tests.fakes.pictures import save, write_csv
from tests.fakes.table import write_table

pytestmark = [pytest.mark.usefixtures("tiny"), pytest.mark.filterwarnings("ignore")]
QUIET = {"enable_progress_bar": False, "logger": False, "enable_checkpointing": False}
BRISK = Phase(epochs=12, learning_rate=3e-3)
SMALL = ["--data.image_size=16", "--model.width=4"]


def auroc(model, source, **settings):
    data = NoduleData(source, batch_size=8, split={"test": 0.5}, **settings)
    trainer = Trainer(**QUIET)
    trainer.fit(model, data)
    return trainer.test(model, data, verbose=False)[0]["test_auroc"]


def plain():
    return Plain("resnet18.a1_in1k", phase=BRISK)


def test_a_class_that_shows_outside_the_central_slice_is_learnt_from_the_volume_alone(tmp_path):
    seed_everything(0)
    card = write_cubes(tmp_path, 120, off_centre=True)
    assert auroc(Volumetric(4, phase=BRISK), card, view="volume", image_size=16) > 0.95
    assert auroc(plain(), card, view="slice", image_size=32) < 0.7


def test_a_class_that_shows_in_colour_is_learnt_from_colour_alone(tmp_path):
    seed_everything(0)
    random, rows = np.random.default_rng(0), []
    for number in range(120):
        picture = np.kron(random.integers(0, 255, (8, 8, 1)), np.ones((4, 4, 3))).astype(np.uint8)
        picture[8:24, 8:24] = (200, 0, 0) if number % 2 else (0, 53, 250)  # equally bright
        rows.append([save(tmp_path / f"{number}.png", picture).name, number % 2])
    table = write_csv(tmp_path / "doppler.csv", ["image", "label"], rows)
    assert auroc(plain(), table, colour=True, image_size=32) > 0.95
    assert auroc(plain(), table, image_size=32) < 0.7


@pytest.mark.parametrize(
    ("recipe", "options", "view"),
    [
        ("resnet18_planes", ["--model.phase.cutmix=1"], "three planes through the lesion"),
        ("resnet18_3d", SMALL, "cube around the lesion"),
        ("strong_baseline", [], "three planes through the lesion"),
        ("dinov2_probe", ["--data.view=planes"], "three planes through the lesion"),
        ("rnnet_mst", ["--data.colour=true"], "lesion crop in colour"),
    ],
)
def test_apply_and_explain_keep_to_a_runs_view(cubes, tmp_path, recipe, options, view):
    run = runs.fit(recipe, cubes, tmp_path, *options)
    assert run.record.view == view
    # The table alone, so the cube's side must come from the run.
    again = nodulebench.load(run.folder).predict(cubes.with_suffix(".csv")).set_index("id")
    np.testing.assert_allclose(again.logit[runs.logits(run).index], runs.logits(run), atol=1e-4)
    assert main(["explain", str(run.folder)]) == 0
    found = run.measurements()
    assert 0 < found["heat_in_lesion"] < 1
    if "planes" in view:
        data = nodulebench.create_datamodule(recipe, cubes, runs.BUDGET, view="planes")
        data.setup()
        share = data.prepared.masks[data.parts.test].mean()
        assert found["heat_in_lesion_uniform"] == pytest.approx(share)


def test_a_sweep_skips_what_the_data_or_a_model_cannot_take(cases, cubes, tmp_path, capsys):
    command = ["bench", f"--budget={runs.BUDGET}", f"--out={tmp_path}", "--recipes", "lesion_size"]
    assert main([*command, "resnet18_3d", f"--data={cases}"]) == 0
    assert "needs volumes" in " ".join("".join(capsys.readouterr()).split())
    assert main([*command, "se_hybrid", f"--data={cubes}", "--set", "data.view=planes"]) == 0
    assert "grey slices, not three planes" in " ".join("".join(capsys.readouterr()).split())
    assert {run.record.recipe for run in store.find_runs(tmp_path)} == {"lesion_size"}


def test_a_change_outside_the_slice_makes_a_new_run_only_where_it_is_seen(cubes, tmp_path):
    card = shutil.copytree(cubes.parent, tmp_path / "copy") / cubes.name

    def folders():
        wanted = ["resnet18_3d", "strong_baseline", "lesion_size"]
        jobs = nodulebench.bench(wanted, card, budget=runs.BUDGET, out=tmp_path, dry_run=True)
        return jobs.folder

    before = folders()
    volume = sitk.ReadImage(path := card.parent / "images" / "000.nii.gz")
    volume[12, 12, 2] = 400
    sitk.WriteImage(volume, path)
    assert (folders() != before).tolist() == [True, True, False]


def flattened(cubes, folder):
    """The same cases, as their middle slices."""
    folder = shutil.copytree(cubes.parent, folder)
    for path in folder.glob("*/*.nii.gz"):
        sitk.WriteImage(sitk.ReadImage(path)[:, :, 7:8], path)
    return folder / cubes.name


def test_the_strong_baseline_moves_between_slices_and_volumes(cubes, tmp_path):
    slices = flattened(cubes, tmp_path / "flat")
    run = runs.fit("strong_baseline", slices, tmp_path / "a", "--data.crop=lesion")
    on_slices = nodulebench.load(run.folder)
    assert on_slices.score(cubes).data.prepared.view == "lesion crop"
    on_planes = nodulebench.load(runs.fit("strong_baseline", cubes, tmp_path / "b").folder)
    assert any("single slices" in warning for warning in on_planes.score(slices).warnings)
    with pytest.raises(nodulebench.InputError, match="needs volumes"):
        nodulebench.load(runs.fit("resnet18_planes", cubes, tmp_path / "c").folder).predict(slices)


def test_an_external_test_keeps_to_the_view_that_was_trained(cubes, tmp_path):
    pictures = write_table(tmp_path / "pictures")
    card = write_cubes(tmp_path / "other", 12, first=100)
    other = card.rename(card.with_stem("other"))
    wanted = ["strong_baseline_image_only", "resnet18_planes"]
    results = nodulebench.bench(
        wanted, [pictures, cubes], external=other, budget=runs.BUDGET, out=tmp_path / "out"
    )
    tested = results[(results.dataset == "other") & (results.metric == "auroc")]
    tested = tested.dropna(subset="value")[["trained_on", "recipe", "view"]]
    assert sorted(map(tuple, tested.values)) == [
        ("cases", "strong_baseline_image_only", "whole image"),
        ("cubes", "resnet18_planes", "three planes through the lesion"),
        ("cubes", "strong_baseline_image_only", "three planes through the lesion"),
    ]


def test_a_trained_model_refuses_another_kind_of_input(cubes):
    model = plain()
    Trainer(max_epochs=1, **QUIET).fit(model, NoduleData(cubes, image_size=32, view="planes"))
    with pytest.raises(nodulebench.InputError, match="trained on three planes"):
        Trainer(**QUIET).predict(model, NoduleData(cubes, image_size=32, colour=True))


def test_the_strong_baseline_exports_its_planes(cubes, tmp_path):
    model = nodulebench.create_model("strong_baseline", runs.BUDGET)
    data = nodulebench.create_datamodule("strong_baseline", cubes, runs.BUDGET)
    Trainer(**QUIET).fit(model, data)
    model.to_onnx(tmp_path / "model.onnx")
    batch = next(iter(data.test_dataloader()))
    image, measures = (tensor.numpy() for tensor in model.inputs(batch))
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (exported,) = session.run(None, {"image": image, "measures": measures})
    np.testing.assert_allclose(exported, model.eval().score(batch).detach(), atol=1e-3)


OWN_NETWORK = """
from torch import nn

def build(axes, channels):
    convolution, pool = (getattr(nn, f"{name}{axes}d") for name in ("Conv", "AdaptiveAvgPool"))
    return nn.Sequential(convolution(channels, 4, 3), pool(1), nn.Flatten(), nn.Linear(4, 1))
"""
OWN_RECIPE = """
model:
  class_path: models.own.OwnNetwork
  init_args: {file: net.py, network: build, arguments: {axes: %d, channels: %d}}
data: {image_size: 16, %s}
"""


@pytest.mark.parametrize(
    "settings", [(3, 1, "view: volume"), (2, 3, "view: planes"), (2, 3, "colour: true")]
)
def test_a_users_network_takes_any_view(cubes, tmp_path, settings):
    (tmp_path / "net.py").write_text(OWN_NETWORK)
    (tmp_path / "mine.yaml").write_text(OWN_RECIPE % settings)
    run = runs.fit(tmp_path / "mine.yaml", cubes, tmp_path)
    assert runs.logits(run).nunique() > 2
    assert main(["explain", str(run.folder)]) == 0
    assert 0 < run.measurements()["heat_in_lesion"] < 1
