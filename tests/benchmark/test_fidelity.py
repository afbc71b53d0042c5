"""At the paper budget a recipe follows its paper, and what is said to have run is what ran."""

import cv2
import numpy as np
import pandas as pd
import pytest

import nodulebench
from benchmark.config import recipes
from benchmark.config.budget import effective
from benchmark.config.compose import compose
from benchmark.config.departures import departures
from benchmark.runs import store
from benchmark.sweep.plan import Sweep, add_controls, configure, requests_for
from datamodules.readers.cases import read_case, to_grey
from models.classifier import balanced_weights
from models.components.calibration import platt
from tests import tiny as runs


def settings(recipe, budget, **given):
    return dict(recipes.flatten(effective(compose(recipe, "lidc_sim", budget, settings=given))))


@pytest.mark.parametrize("recipe", ["bt_ll", "efficientnet_b3", "clahe_inception_v3", "se_hybrid"])
def test_workarounds_belong_to_the_small_budgets(recipe):
    key = "model.phase.fixed_statistics"
    paper, quick = settings(recipe, "paper"), settings(recipe, "quick")
    assert (paper[key], quick[key]) == (False, True)
    assert paper.get("model.dense_scale", 1) == 1
    assert not settings(recipe, "quick", **{key: False})[key]
    assert not settings(recipe, "quick", **{"data.image_size": 224})[key]
    assert nodulebench.create_datamodule(recipe, budget="quick").view.antialias


def test_resnet50_keeps_live_statistics_at_every_budget():
    assert not settings("clahe_resnet50", "quick")["model.phase.fixed_statistics"]
    assert not settings("resnet50", "quick")["model.tuning.fixed_statistics"]


def test_a_setting_that_the_budget_caps_anyway_is_no_departure():
    longer = {"model.phase.epochs": 90, "data.image_size": 512}
    assert departures(compose("bt_ll", "lidc_sim", "quick", overrides=longer)) == {}
    assert departures(compose("bt_ll", "lidc_sim", "paper", overrides=longer)) == longer
    assert (
        departures(compose("bt_ll", "lidc_sim", "quick", settings=longer)).items() >= longer.items()
    )


def test_a_capped_training_set_is_stated_with_its_counts(tiny, cases, tmp_path, capsys):
    given = {"budget.train_samples": 12}
    nodulebench.bench("lesion_size", cases, settings=given, out=tmp_path, verbose=True)
    parts = pd.read_csv(store.find_runs(tmp_path)[0].folder / store.SPLIT).part
    available = parts.isin(["train", "unused"]).sum()
    assert f"capped at 12 of {available} cases" in " ".join(capsys.readouterr().out.split())


def test_a_control_is_the_same_training_without_the_contribution(tmp_path):
    given = {"model.phase.epochs": 7, "model.compensator.t1": 0.3}
    sweep = Sweep(tmp_path, "quick", settings=given)
    _, control = add_controls(requests_for(["bt_ll"], ["lidc_sim"]), sweep)
    config = configure(control, sweep)
    assert (config["recipe"], recipes.get(config, "model.phase.epochs")) == ("efficientnet_b3", 7)
    assert recipes.get(config, "model.compensator") is None

    sweep = Sweep(tmp_path, "quick", settings={"model.enhancer": "wavelet"})
    pair = add_controls(requests_for(["clahe_resnet50"], ["lidc_sim"]), sweep)
    assert [recipes.get(configure(one, sweep), "model.enhancer") for one in pair] == [
        "wavelet",
        "identity",
    ]


@pytest.mark.parametrize(
    ("recipe", "control"), [("bt_ll", "efficientnet_b3"), ("rnnet_mst", "resnet50")]
)
@pytest.mark.parametrize("budget", ["quick", "paper"])
def test_a_control_recipe_shares_every_common_setting(recipe, control, budget):
    ours, theirs = settings(recipe, budget), settings(control, budget)
    differing = {key for key in theirs if theirs[key] != ours.get(key)}
    assert differing == {"recipe", "model.class_path"}


def test_with_controls_adds_each_missing_row_and_answers(tiny, cases, tmp_path, capsys):
    asked = ["clahe_resnet50", "se_hybrid", "strong_baseline", "strong_baseline_image_only"]
    results = nodulebench.bench(asked, cases, budget=runs.BUDGET, with_controls=True, out=tmp_path)
    assert results.recipe.unique().tolist() == [*asked, "clahe_resnet50_raw", "se_hybrid_plain"]
    for out in (tmp_path, tmp_path / "again"):
        if out != tmp_path:
            nodulebench.report(tmp_path, out=out)
        tests = pd.read_csv(out / "comparisons.csv").query("test == 'control'")
        assert set(tests.versus) == {"clahe_resnet50_raw", "se_hybrid_plain", asked[-1]}


def test_platts_scaling_never_reverses_a_ranking():
    rng, labels = np.random.default_rng(0), np.arange(32) % 2
    slopes = [platt(0.36 * labels + rng.normal(size=32), labels)[0] for _ in range(100)]
    assert min(slopes) > 0
    assert max(slopes) > 0.5


def test_bt_ll_shrinks_bicubically_and_deforms_visibly(cases):
    data = nodulebench.create_datamodule("bt_ll", cases, image_size=20)
    data.setup()
    original = to_grey(read_case(data.manifest.samples[0].origin), None)
    expected = cv2.resize(original, (20, 20), interpolation=cv2.INTER_CUBIC)
    assert np.array_equal(data.prepared.images[0], expected)

    augment = nodulebench.create_datamodule("bt_ll", cases).augmentation
    places = np.indices((300, 300), np.float32)
    moved = [augment(places, places[0], seed)[0] - places for seed in range(8)]
    distances = [np.hypot(*shift[:, 20:-20, 20:-20]).mean() for shift in moved if shift.any()]
    assert 2 < np.mean(distances) < 4


def test_rnnet_mst_upsamples_in_both_phases_and_selects_on_its_own_loss(tiny, cases, tmp_path):
    run = runs.fit("rnnet_mst", cases, tmp_path)
    assert recipes.get(run.config(), "model.tuning.sampling") == "oversample"
    split, saved = (pd.read_csv(run.folder / name) for name in (store.SPLIT, store.PREDICTIONS))
    weights, val = (
        balanced_weights(split.query("part == 'train'").label),
        saved.query("part == 'val'"),
    )
    losses = weights[val.label] * np.logaddexp(0, (1 - 2 * val.label) * val.logit)
    logged = pd.read_csv(run.folder / store.CURVES).val_weighted_loss.dropna().item()
    assert logged == pytest.approx(losses.mean(), rel=1e-4)
