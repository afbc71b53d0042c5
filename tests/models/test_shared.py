"""What all networks share: backbones, precision, phases and selection."""

from types import SimpleNamespace

import pandas as pd
import pytest
import timm
import torch
from torch import nn

from datamodules.utils import hardware
from models.classifier import Classifier
from models.components.backbone import Backbone
from models.components.heads import Logit
from models.plain import Plain
from models.training.cpu_tuning import awkward_convolutions_in_fp32
from models.training.metrics import LogitAuroc
from models.training.phase import Phase
from tests import tiny as runs


def test_large_logits_do_not_tie_under_bf16():
    layer = Logit(1)
    nn.init.ones_(layer.weight)
    nn.init.constant_(layer.bias, 300.0)
    with torch.autocast("cpu", torch.bfloat16):
        logits = layer(torch.tensor([[0.125], [0.25]]).bfloat16())
    assert logits.tolist() == [300.125, 300.25]


def test_unfreezing_goes_down_one_group_at_a_time():
    phase = Phase(unfrozen=2, unfreeze_every=5, unfrozen_at_most=4)
    assert [phase.unfrozen_at(epoch) for epoch in (0, 4, 5, 10, 49)] == [2, 2, 3, 4, 4]
    backbone = Backbone("resnet18", False)
    backbone.train_top(2)
    training = {n.split(".")[0] for n, w in backbone.net.named_parameters() if w.requires_grad}
    assert training == {"layer3", "layer4"}
    assert [backbone.train().net.get_submodule(f"layer{n}.0.bn1").training for n in (2, 3)] == [
        0,
        1,
    ]


@pytest.mark.parametrize("fixed", [True, False])
def test_fixed_statistics_hold_for_pretrained_layers_only(tiny, cases, tmp_path, fixed):
    options = f"--model.phase.fixed_statistics={fixed}", "--model.placement=blocks"
    trained = runs.weights(runs.fit("bt_ll", cases, tmp_path, *options))
    means = {name: value for name, value in trained.items() if name.endswith("running_mean")}
    added = {name for name in means if ".aa." in name or "projections" in name}
    assert {name for name, mean in means.items() if mean.any()} == (added if fixed else set(means))
    assert trained["network.backbone.net.bn1.bias"].any()


@pytest.fixture
def scripted_validation(monkeypatch):
    """Replaces the validation loss by a script, and keeps each epoch's last layer."""
    script, history = [5, 3, 4, 4, 4, 4, 4, 4, 1], []

    def validate(model, batch):
        model.log("val_loss", float(script[model.current_epoch]), batch_size=1)
        history.append(model.network.logit.weight.detach().clone())

    monkeypatch.setattr(Classifier, "validation_step", validate)
    return history


def test_plateau_early_stopping_and_selection(tiny, cases, tmp_path, scripted_validation):
    schedule = ["--model.phase.plateau_epochs=2", "--model.phase.patience=5", "--budget.epochs=9"]
    run = runs.fit("clahe_resnet50", cases, tmp_path, "--model.enhancer=identity", *schedule)
    rates = pd.read_csv(run.folder / "curves.csv").learning_rate
    assert list(rates * 1e4) == pytest.approx([1, 1, 1, 1, 0.5, 0.5, 0.25])
    kept = runs.weights(run)["network.logit.weight"]
    assert [torch.equal(kept, epoch) for epoch in scripted_validation] == [0, 1, 0, 0, 0, 0, 0]


def test_a_perfect_validation_ends_the_phase_and_changes_no_prediction(
    tiny, cases, tmp_path, monkeypatch
):
    script = [0.8, 0.9, 1.0, 0.9, 1 + 1e-7, 1.0]

    def validate(model, batch):
        model.log("val_auroc", script[model.current_epoch], batch_size=1)

    monkeypatch.setattr(Classifier, "validation_step", validate)
    short, whole = (
        runs.fit("efficientnet_b3", cases, tmp_path / name, "--budget.epochs=6", *options)
        for name, options in (("short", ()), ("whole", ("--trainer.min_epochs=6",)))
    )
    assert [len(pd.read_csv(run.folder / "curves.csv")) for run in (short, whole)] == [3, 6]
    ours, theirs = (pd.read_csv(run.folder / "predictions.csv") for run in (short, whole))
    assert ours.equals(theirs)
    assert ours["logit"].nunique() > 1
    assert ["ended early" in " ".join(run.record.notes) for run in (short, whole)] == [True, False]


def test_the_cosine_schedule_spans_the_budget(tiny, cases, tmp_path):
    run = runs.fit("resnet50", cases, tmp_path, "--budget.epochs=3")
    rates = pd.read_csv(run.folder / "curves.csv").learning_rate
    assert list(rates * 1e4) == pytest.approx([1, 0.75, 0.25])


@pytest.mark.parametrize(
    ("visible", "precision"), [("0", "bf16-mixed"), ("1", "16-mixed"), ("0,1", "16-mixed")]
)
def test_precision_follows_the_oldest_visible_card(monkeypatch, visible, precision):
    listing = "0, GPU-a, NVIDIA H100, 9.0, 81559\n1, GPU-b, Tesla T4, 7.5, 15360\n"
    monkeypatch.setattr(hardware, "gpus", hardware.gpus.__wrapped__)
    monkeypatch.setattr(hardware.shutil, "which", str)
    reply = SimpleNamespace(stdout=listing, returncode=0)
    monkeypatch.setattr(hardware.subprocess, "run", lambda *_, **__: reply)
    monkeypatch.setattr(hardware, "_processor", lambda: {"flags": "avx2 avx512f"})
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert hardware.best_precision() == precision
    assert hardware.best_precision("cpu") == "32-true"


@pytest.mark.parametrize("name", ["resnet26d", "efficientnet_b0", "inception_v3", "densenet121"])
@pytest.mark.parametrize("fixed", [True, False])
def test_a_backbone_computes_what_timm_does(name, fixed):
    torch.manual_seed(0)
    ours = Backbone(name, False).double()
    for layer in ours.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
            for values in (layer.weight, layer.bias):
                nn.init.uniform_(values, 0.5, 1.5)
    # Statistics that fit the maps, on more than one value per image, keep rounding from blowing up.
    other, image = torch.rand(2, 3, 1, 112, 112).double()
    with torch.no_grad():
        ours(other)
    stock = timm.create_model(name, num_classes=0).double().train(not fixed)
    stock.load_state_dict(ours.net.state_dict())
    ours.fixed_statistics = fixed
    maps = ours.train()(image), stock.forward_features(ours.normalise(image))
    torch.testing.assert_close(*maps)
    for features in maps:
        features.square().mean().backward()
    torch.testing.assert_close(*([w.grad for w in net.parameters()] for net in (ours, stock)))


def test_select_last_ignores_the_validation_loss(tiny, cases, tmp_path, scripted_validation):
    run = runs.fit(
        "efficientnet_b3", cases, tmp_path, "--budget.epochs=4", "--model.phase.select=last"
    )
    assert torch.equal(runs.weights(run)["network.logit.weight"], scripted_validation[3])


def test_a_smoothed_label_is_best_met_by_its_own_probability():
    model = Classifier(nn.Identity(), Phase(label_smoothing=0.1))
    logits = torch.tensor([0.05, 0.95]).logit().requires_grad_()
    (slope,) = torch.autograd.grad(model.loss_and_logits(logits, torch.eye(2))[0], logits)
    assert slope.abs().max() < 1e-6


def test_gradients_can_be_clipped_in_mixed_precision(tiny, cases, tmp_path):
    mixed = "--trainer.precision=bf16-mixed"
    free = runs.fit("efficientnet_b3", cases, tmp_path, mixed)
    clipped = runs.fit(
        "efficientnet_b3", cases, tmp_path, mixed, "--trainer.gradient_clip_val=1e-12"
    )
    moved = [runs.weights(run)["network.logit.weight"].abs().max() for run in (free, clipped)]
    assert moved[0] > 100 * moved[1]


def test_a_subclass_is_not_replayed_unless_it_asks():
    class Mine(Plain):
        pass

    assert Plain.cuda_graph_safe
    assert not Mine.cuda_graph_safe


def test_slow_depthwise_convolutions_run_in_fp32_only_inside_the_block():
    layer, features = nn.Conv2d(4, 4, 5, groups=4), torch.rand(2, 4, 8, 8)
    exact = layer(features)
    with torch.autocast("cpu", torch.bfloat16):
        with awkward_convolutions_in_fp32(layer):
            assert torch.equal(layer(features), exact)
        assert layer(features).dtype == torch.bfloat16


def test_auroc_ranks_logits_whatever_their_range_in_each_batch():
    metric = LogitAuroc()
    for logits in ([0.1, 0.2], [-5.0, 0.15], [40.0, 41.0]):
        metric.update(torch.tensor(logits), torch.tensor([0, 1]))
    assert metric.compute() == pytest.approx(7 / 9)


def test_a_transformer_runs_at_the_size_that_it_is_given():
    backbone = Backbone("test_vit", False)  # its own size is 160 px, in patches of 16
    assert backbone.as_map(backbone(torch.rand(1, 1, 70, 70))).shape[2:] == (5, 5)


def test_a_backbone_of_one_size_says_that_it_resizes():
    model = Plain("mixer_s32_224", pretrained=False)
    model.image_size = 64
    assert "resized to 224 px" in model.notes()[0]


@pytest.mark.parametrize(
    ("kind", "kernel", "stride", "shape"),
    [
        (torch.nn.Conv3d, 3, 1, (2, 2, 2)),
        (torch.nn.Conv2d, 3, 2, (1, 1)),
        (torch.nn.Conv2d, 5, 1, (1, 1)),
    ],
)
def test_convolutions_on_tiny_maps_have_their_fp32_gradients(kind, kernel, stride, shape):
    layer, features = kind(128, 128, kernel, stride, kernel // 2), torch.randn(16, 128, *shape)
    (expected,) = torch.autograd.grad(layer(features).sum(), layer.weight)
    with torch.autocast("cpu"), awkward_convolutions_in_fp32(layer):
        (found,) = torch.autograd.grad(layer(features).sum(), layer.weight)
    torch.testing.assert_close(found, expected)
