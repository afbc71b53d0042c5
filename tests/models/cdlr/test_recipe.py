import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmark.cli import main
from benchmark.runs import store
from models.cdlr import extraction, figures
from models.cdlr.module import Cdlr
from models.cdlr.svm import Svm
from models.plain import PlainNetwork
from models.training.stages import Stage
from tests.fakes.pictures import save
from tests.fakes.table import write_table
from tests.tiny import BUDGET, equal, fit, logits, weights

pytestmark = pytest.mark.usefixtures("tiny")


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(Cdlr, "draw", lambda *_: None)


def measured(run):
    return json.loads((run.folder / store.MEASUREMENTS).read_text())


def bench(data, out, *options):
    command = ["bench", "--recipes", "cdlr", "--data", data, "--budget", BUDGET, "--out", out]
    return main([*map(str, command), *options])


def edit(card, **columns):
    path = card.with_suffix(".csv")
    pd.read_csv(path).assign(**columns).to_csv(path, index=False)


def test_five_models_share_their_features(cases, tmp_path, monkeypatch, undrawn):
    runs = {"cdlr": fit("cdlr", cases, tmp_path)}
    pooled, features = [], PlainNetwork.features
    monkeypatch.setattr(PlainNetwork, "features", lambda n, x: pooled.append(x) or features(n, x))
    monkeypatch.delattr(Stage, "train")
    monkeypatch.delattr(extraction, "read_case")
    for inputs in ("clinical", "rad", "dtl", "dlr"):
        runs[inputs] = fit("cdlr", cases, tmp_path, "--model.inputs", inputs)
    # Each deep row scores its 12 held-out cases, and takes the training part's from the cache.
    assert sum(len(images) for images in pooled if images.any()) == 2 * 12

    kinds = {
        inputs: {row["feature"][:3] for row in measured(run)["model_inputs"]}
        for inputs, run in runs.items()
    }
    fused = kinds.pop("cdlr") - {"Age"}, kinds.pop("dlr")
    assert all(one and one <= {"DL_", "ori"} for one in fused)
    assert kinds == {
        "clinical": {"Age"},
        "rad": {"ori"},
        "dtl": {"DL_"},
    }
    assert {row["kind"] for row in measured(runs["dlr"])["selection"]} == {"radiomic and deep"}
    assert measured(runs["rad"])["features_extracted"] == 102
    age, smoker = measured(runs["clinical"])["odds_ratios"]
    assert age["multivariable_ci_low"] > 1
    assert smoker["kept"] == "no"
    assert "perturbed masks" in " ".join(runs["cdlr"].record.remarks)
    scored = pd.read_csv(runs["cdlr"].folder / store.PREDICTIONS).query("part == 'test'")
    assert roc_auc_score(scored.label, scored.logit) > 0.9


def test_a_new_process_predicts_the_same_from_the_checkpoint(
    cases, tmp_path, monkeypatch, undrawn, capsys
):
    network = "--model.backbone", "test_resnet", "--model.pretrained", "false"
    run = fit("cdlr", cases, tmp_path, *network)
    assert "_extra_state" in weights(run)
    monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / "empty cache"))
    command = ["predict", "--ckpt_path", str(run.folder / store.CHECKPOINT), "--out", str(tmp_path)]
    script = "import sys; from benchmark.cli import main; sys.exit(main(sys.argv[1:]))"
    subprocess.run([sys.executable, "-c", script, *command], check=True)
    (again,) = (tmp_path / "predictions").rglob("*.csv")
    assert pd.read_csv(again).logit.tolist() == pytest.approx(logits(run).tolist(), abs=1e-5)

    without_covariates = write_table(tmp_path / "new", patients=2)
    assert main([*command, "--data.source", str(without_covariates)]) == 2
    assert "needs the column 'Age'" in capsys.readouterr().err


def test_nothing_is_fitted_on_the_test_part(tmp_path, monkeypatch, undrawn):
    card = write_table(tmp_path / "a", covariates=True, parts=True)
    before = fit("cdlr", card, tmp_path)
    card = shutil.copytree(card.parent, tmp_path / "b") / card.name
    table = pd.read_csv(card.with_suffix(".csv"))
    test = table.part == "test"
    other = table.label.map({"benign": "malignant", "malignant": "benign"})
    edit(card, label=table.label.mask(test, other), Age=table.Age.mask(test, 900))
    for row, image in table.image[test].items():
        save(card.parent / image, np.random.default_rng(row).integers(0, 255, (48, 48), np.uint8))
    monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / "empty cache"))
    after = fit("cdlr", card, tmp_path)
    assert equal(weights(before), weights(after))
    assert not np.allclose(logits(before), logits(after))


def test_shuffled_labels_score_near_chance(tmp_path, undrawn):
    card = write_table(tmp_path, patients=60, covariates=True)
    shuffled = np.random.default_rng(0).permutation(["benign", "malignant"] * 60)
    edit(card, label=shuffled, patient=range(120))
    assert bench(card, tmp_path / "out", "--protocol", "cv5") == 0
    results = pd.read_csv(tmp_path / "out" / "results.csv").set_index("metric")
    assert results.n["auroc"] == 120
    assert results.value["auroc"] == pytest.approx(0.5, abs=0.11)  # two standard errors


def test_without_covariates_it_runs_as_dlr_and_says_so(tmp_path, undrawn, capsys):
    card = write_table(tmp_path)
    combined, dlr = (fit("cdlr", card, tmp_path, "--model.inputs", x) for x in ("cdlr", "dlr"))
    assert logits(combined).equals(logits(dlr))
    assert "Ran as DLR" in " ".join(combined.record.notes)
    bench(card, tmp_path, "--set", "model.inputs=clinical")
    assert "clinical model needs columns" in " ".join("".join(capsys.readouterr()).split())


def test_a_column_that_gives_the_label_away_is_noted_and_all_figures_are_drawn(tmp_path):
    card = write_table(tmp_path, covariates=True)
    edit(card, Smoker=lambda table: table.label.map({"benign": "$a_$", "malignant": r"$\b^$"}))
    run = fit("cdlr", card, tmp_path)
    assert "Smoker separate the classes" in " ".join(run.record.notes)
    drawn = [path.name[:4] for path in sorted((run.folder / "figures").glob("*.png"))]
    assert drawn == ["LASS"] * 2 + ["SHAP"] * 4


def test_shap_values_add_up_to_the_log_odds_and_find_a_tiny_feature():
    labels = np.arange(60) % 2
    features = np.random.default_rng(0).standard_normal((60, 3)) + np.outer(labels, [0, 4, 0])
    features[:, 1] *= 1e-12
    svm = Svm.fit(features, labels, cost=1)
    shown = figures.explain(svm, features, features[:6], list("abc"))
    assert shown.base_values + shown.values.sum(1) == pytest.approx(svm(features[:6]))
    assert np.abs(shown.values).mean(0).argmax() == 1
