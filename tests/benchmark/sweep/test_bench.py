"""Planning, skipping, and what bad input gets."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmark.cli import main
from benchmark.config import recipes
from benchmark.runs import store
from benchmark.sweep.launchers import local
from datamodules import sources
from datamodules.audit import audit
from tests import tiny as runs
from tests.fakes.table import write_table

pytestmark = pytest.mark.usefixtures("tiny")


def bench(data, out, *options):
    return main(["bench", "--data", str(data), "--budget", runs.BUDGET, f"--out={out}", *options])


def test_all_recipes_meet_the_same_test_cases_and_a_second_sweep_trains_nothing(
    cases, tmp_path, monkeypatch
):
    assert bench(cases, tmp_path) == 0
    results = pd.read_csv(tmp_path / "results.csv")
    assert set(results[results.metric == "auroc"].dropna(subset="value").recipe) == set(
        recipes.names()
    ) - {"resnet18_planes", "resnet18_3d"}  # which need volumes
    assert len({tuple(runs.logits(run).index) for run in store.find_runs(tmp_path)}) == 1

    launched = []
    monkeypatch.setattr(local, "launch", lambda jobs, *_: launched.extend(jobs))
    assert bench(cases, tmp_path) == 0
    assert launched == []
    assert pd.read_csv(tmp_path / "results.csv").equals(results)


def test_the_audits_findings_are_printed_with_the_table(cases, tmp_path, capsys):
    assert bench(cases, tmp_path, "--recipes", "lesion_size") == 0
    findings = audit(sources.load(str(cases))).findings
    assert findings
    assert "\n- ".join(["Audit of cases:", *findings]) in capsys.readouterr().out


def test_folds_and_seeds_test_each_case_once_a_seed(cases, tmp_path):
    assert bench(cases, tmp_path, "--recipes", "lesion_size", "--protocol=cv5", "--seeds=2") == 0
    found = store.find_runs(tmp_path)
    assert len({run.record.variant for run in found}) == 1
    assert len({(run.record.fold, run.record.seed) for run in found}) == 10
    tested = pd.concat([runs.logits(run) for run in found]).index.value_counts()
    assert (len(tested), set(tested)) == (48, {2})


def test_a_dry_run_lists_jobs_without_torch_or_writing(cases, tmp_path):
    script = (
        "import sys; from benchmark.cli import main; main(sys.argv[1:]); "
        "sys.exit('torch' in sys.modules)"
    )
    options = ["bench", "--data", cases, "--protocol=cv5", "--dry-run", "--out", tmp_path / "out"]
    options += ["--recipes", "lesion_size", "strong_baseline"]
    done = subprocess.run([sys.executable, "-c", script, *options], capture_output=True, text=True)
    assert done.returncode == 0
    assert done.stdout.count("to run  cases") == 10
    assert done.stdout.count("  about ") == 10
    assert "Estimated time: about" in done.stdout
    assert not (tmp_path / "out").exists()


def test_a_control_that_the_data_cannot_support_is_skipped_with_the_reason(tmp_path, capsys):
    card = write_table(tmp_path, masks=False)
    assert bench(card, tmp_path / "out", "--recipes", "lesion_size", "thumbnail_neighbour") == 0
    assert "needs a mask or a box" in " ".join(capsys.readouterr().out.split())
    assert bench(card, tmp_path / "out", "--recipes", "lesion_size") == 2


def test_a_changed_image_label_or_setting_is_never_answered_from_an_old_run(tmp_path):
    card, out = write_table(tmp_path / "data"), tmp_path / "out"

    def run_count(*options):
        assert bench(card, out, "--recipes", "thumbnail_neighbour", *options) == 0
        assert set(pd.read_csv(out / "results.csv").recipe) == {"thumbnail_neighbour"}
        return len(store.find_runs(out))

    assert run_count() == run_count("--set", "data.workers=0") == 1
    card = card.parent.rename(tmp_path / "moved") / card.name
    assert run_count() == 1
    image = card.parent / "images" / "000.png"
    Image.fromarray(np.asarray(Image.open(image))[::-1]).save(image)
    assert run_count() == 2
    table = card.with_suffix(".csv")
    table.write_text(table.read_text().replace("benign", "malignant", 1))
    assert run_count() == 3
    assert run_count("--set", "data.image_size=8") == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--recipes bt_l", "Did you mean bt_ll?"),
        ("--budget huge", "quick"),
        ("--set model.dropuot=0.1", "dropuot"),
        ("--set data.batchsize=8", "batchsize"),
        ("--set colour=red", "colour"),
        ("--set data.split.ratio=2", "Its settings are"),
        ("--set model.dropout", "KEY=VALUE"),
        ("--set model.dropout=high", "float"),
        ("--set model.phase.epochs=0", "above 0"),
        ("--set model.phase.sampling=gan", "Only se_hybrid"),
        ("--set model.backbone=no_such_net", "timm has no backbone"),
        ("--set model.class_path=nowhere.Net", "not installed"),
        ("--set data.augment=[{transform:Blurr}]", "data.augment"),
        ("--data nowhere.csv", "nowhere.csv"),
    ],
)
def test_bad_input_is_refused_briefly_before_any_training(
    cases, tmp_path, capsys, options, message
):
    assert bench(cases, tmp_path, "--recipes", "efficientnet_b3", *options.split()) == 2
    error = capsys.readouterr().err
    assert message in error
    assert len(error) < 700
    assert not list(tmp_path.rglob("config.yaml"))


@pytest.mark.parametrize("folder_is_set", [True, False])
def test_weights_that_cannot_be_had_stop_the_sweep_and_say_how_to_supply_them(
    cases, tmp_path, capsys, monkeypatch, folder_is_set
):
    monkeypatch.setenv("NODULEBENCH_WEIGHTS", str(tmp_path) if folder_is_set else "")
    monkeypatch.setattr("timm.create_model", runs.create_model)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    (tmp_path / "mine.yaml").write_text(
        "model: {class_path: models.plain.Plain, init_args: {backbone: test_resnet.r160_in1k}}"
    )
    assert bench(cases, tmp_path, "--recipes", "lesion_size", str(tmp_path / "mine.yaml")) == 2
    error = capsys.readouterr().err
    assert "test_resnet.r160_in1k.safetensors" in error
    assert "NODULEBENCH_WEIGHTS" in error
    assert not store.find_runs(tmp_path)


def test_two_recipes_with_one_label_are_refused(cases, tmp_path, capsys):
    (tmp_path / "bt_ll.yaml").write_text((recipes.SHIPPED / "bt_ll.yaml").read_text())
    assert bench(cases, tmp_path, "--recipes", "bt_ll", str(tmp_path / "bt_ll.yaml")) == 2
    assert "both be labelled bt_ll" in capsys.readouterr().err
