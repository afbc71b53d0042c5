"""One config, one key."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nodulebench
from benchmark.config import recipes
from benchmark.config.compose import compose
from benchmark.config.effects import canonical
from benchmark.runs import keys, store
from benchmark.training.parser import RecipeCLI
from datamodules import sources
from tests import tiny as runs

PROJECT = Path(nodulebench.__file__).parent


@pytest.fixture
def key(cases):
    manifest = sources.load(str(cases))

    def of(settings, recipe="bt_ll"):
        return keys.ingredients(compose(recipe, cases, "quick", settings=settings), manifest, "")

    return of


@pytest.mark.parametrize("recipe", recipes.names())
def test_the_parsers_full_config_means_what_the_recipe_does(tiny, recipe, cases):
    callback = {"class_path": "EarlyStopping", "init_args": {"monitor": "val_loss"}}
    settings = {"optimizer": {"class_path": "SGD"}, "trainer.callbacks": [callback]}
    config = compose(recipe, cases, "quick", settings=settings)
    assert canonical(RecipeCLI([config], seeds=False).recipe) == canonical(config)


def test_fit_and_bench_share_a_run(tiny, cases, tmp_path):
    run = runs.fit("clahe_resnet50", cases, tmp_path)
    jobs = nodulebench.bench(
        "clahe_resnet50", cases, budget=runs.BUDGET, out=tmp_path, dry_run=True
    )
    assert jobs[["state", "folder"]].values.tolist() == [["done", str(run.folder)]]
    assert run.config()["budget"]["epochs"] == 1
    assert store.find_runs(tmp_path) == [run]


@pytest.mark.parametrize(
    "settings",
    [
        {"model.phase.weight_decay": 0},
        {"model.phase.learning_rate": "1e-4"},
        {"model.compensator.gain": 1},
        {"data.crop": "whole", "data.workers": 3, "data.options": {"crop": "auto"}},
        {"trainer.devices": [0], "trainer.accelerator": "cpu", "trainer.limit_train_batches": 1.0},
        {"trainer.logger": True, "trainer.callbacks": [{"class_path": "LearningRateMonitor"}]},
        {"trainer.max_epochs": 4},
        {"budget.gan_epochs": 9, "budget.train_samples": None, "budget.name": "mine"},
    ],
    ids=str,
)
def test_what_cannot_change_predictions_keeps_the_key(key, settings):
    assert key(settings) == key({})


@pytest.mark.parametrize(
    "settings",
    [
        {"model.phase.weight_decay": 0.1},
        {"model.stages": []},
        {"data.augment": []},
        {"model.phase.epochs": 60},  # the recipe's own, but given explicitly it beats the budget
        {"budget.epochs": 3},
        {"budget.train_samples": 20},
        {"trainer.limit_train_batches": 1},
        {"trainer.precision": "64-true"},
        {"trainer.callbacks": [{"class_path": "EarlyStopping", "init_args": {"monitor": "x"}}]},
        {"optimizer": {"class_path": "SGD"}},
    ],
    ids=str,
)
def test_what_can_change_predictions_changes_the_key(key, settings):
    assert key(settings) != key({})


def test_only_code_that_trains_the_model_changes_its_key(cases, tmp_path):
    for name in ("benchmark", "models", "datamodules", "recipes"):
        shutil.copytree(PROJECT / name, tmp_path / name)
    shutil.copy(PROJECT / "nodulebench.py", tmp_path)

    def planned(*edits):
        for file, old, new in edits:
            (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
        script = (
            "import sys; from benchmark.sweep.plan import *; "
            "(row,) = plan(requests_for(['bt_ll'], sys.argv[1:]), Sweep(Path(), 'quick')); "
            "print(row.jobs[0].folder)"
        )
        return subprocess.check_output([sys.executable, "-c", script, cases], cwd=tmp_path)

    code = '"""\n', '"""\nADDED = 1\n'
    before = planned()
    assert before == planned(
        ("models/classifier.py", '"""', '# A comment.\n"""Another docstring. '),
        ("datamodules/sources/download.py", *code),
        ("datamodules/audit/leaks.py", *code),
        ("models/bt_ll/figures.py", *code),
        ("models/rnnet_mst/network.py", *code),
        ("benchmark/report/boards.py", *code),
    )
    assert before != (after := planned(("models/components/heads.py", *code)))
    assert after != planned(("datamodules/augment.py", *code))
