"""Inputs that change during a sweep or between two, and cleaning up after them."""

import os
import re
import shutil
import time

import pandas as pd
import pytest
from filelock import FileLock

from benchmark.cli import main
from benchmark.runs import keys, store
from benchmark.sweep.launchers import local
from benchmark.training import fit
from datamodules.utils import cache
from tests import tiny as runs
from tests.fakes.table import write_table

pytestmark = pytest.mark.usefixtures("tiny")
NETWORK = """
from torch import nn
def net(): return nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(12, 1))
"""
RECIPE = "model: {class_path: models.own.OwnNetwork, init_args: {file: net.py, network: net}}"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / "cache"))
    write_table(tmp_path)
    (tmp_path / "net.py").write_text(NETWORK)
    (tmp_path / "mine.yaml").write_text(RECIPE)
    return tmp_path


def bench(*options):
    cache.USED.clear()  # as in a new process
    return main(
        ["bench", "--recipes=mine.yaml", "--data=cases.yaml", f"--budget={runs.BUDGET}", *options]
    )


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def folders(project):
    return set(store.run_folders(project / "results"))


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("cases.csv", "benign", "malignant", "the data changed"),
        ("net.py", "Avg", "Max", "the network's file changed"),
    ],
)
def test_a_job_refuses_inputs_that_changed_after_planning(
    project, monkeypatch, capsys, name, old, new, words
):
    launch, original = local.launch, (project / name).read_text()

    def edit_after_the_first(tasks, *rest):
        launch(tasks[:1], *rest)
        edit(project / name, old, new)
        launch(tasks[1:], *rest)

    with monkeypatch.context() as patch:
        patch.setattr(local, "launch", edit_after_the_first)
        assert bench("--seeds=2") == 1
    assert words in capsys.readouterr().err
    assert len(folders(project)) == 1
    (project / name).write_text(original)
    assert bench("--seeds=2") == bench("--seeds=2", "--out=fresh") == 0
    assert (
        pd.read_csv("results/results.csv")
        .query("metric == 'auroc'")
        .value.equals(pd.read_csv("fresh/results.csv").query("metric == 'auroc'").value)
    )


def test_an_edit_during_training_leaves_the_run_in_the_row_that_it_began_in(project, monkeypatch):
    assert bench() == 0
    train = fit.train
    monkeypatch.setattr(
        fit, "train", lambda *given: edit(project / "net.py", "Avg", "Max") or train(*given)
    )
    assert bench("--seeds=2") == 0
    assert len({run.record.variant for run in store.find_runs(project / "results")}) == 1


def test_a_sweep_says_what_changed(project, capsys, monkeypatch):
    def said(*options):
        capsys.readouterr()
        assert bench(*options, "--dry-run") == 0
        listed = capsys.readouterr().out
        assert bench(*options) == 0
        reason = capsys.readouterr().err.partition(" to redo: ")[2].partition(".\n")[0]
        assert reason in listed
        return reason.removeprefix("changed since an earlier run: ")

    assert said() == said("--seeds=2") == ""
    edit(project / "net.py", "Avg", "Max")
    assert said() == "the network's file"
    edit(project / "cases.csv", "benign", "malignant")
    assert said() == "the data"
    before = folders(project)
    assert said("--set=data.batch_size=4") == "data.batch_size (16 to 4)"
    (folder,) = folders(project) - before
    (folder / store.SPLIT).write_text("id")
    assert "split.csv is damaged" in said("--set=data.batch_size=4")
    monkeypatch.setitem(keys.library_versions(), "timm", "99")
    assert re.fullmatch(r"timm \(.+ to 99\)", said())


def test_clean_lists_then_removes_only_runs_with_a_whole_successor(project, capsys):
    folds = "--set=data.split.folds=2"
    assert bench(folds) == 0
    old = folders(project)
    assert bench(folds, "--set=data.batch_size=4") == 0
    other_settings = folders(project) - old
    edit(project / "cases.csv", "benign", "malignant")
    assert bench(folds) == 0
    every = folders(project)
    (notes := min(old) / "notes.txt").write_text("mine")

    checkpoint = min(every - old - other_settings) / store.CHECKPOINT
    moved = checkpoint.rename(project / "moved")
    assert main(["clean", "--yes"]) == 0
    assert folders(project) == every
    moved.rename(checkpoint)

    capsys.readouterr()
    assert main(["clean", "results"]) == 0
    listed = capsys.readouterr().out
    assert {folder for folder in every if folder.name in listed} == old
    assert folders(project) == every
    with FileLock(min(old) / store.LOCK):
        assert main(["clean", "--yes"]) == 0
    assert folders(project) == every - {max(old)}
    assert main(["clean", "--yes"]) == 0
    assert folders(project) == every - old
    assert (list(min(old).iterdir()), max(old).exists()) == ([notes], False)
    assert all(run.audit.exists() for run in store.find_runs(project / "results"))


def test_clean_keeps_the_runs_of_data_that_were_restored_or_are_out_of_reach(project):
    original = (project / "cases.csv").read_text()
    assert bench() == 0
    first = folders(project)
    edit(project / "cases.csv", "benign", "malignant")
    assert bench() == 0
    (project / "cases.csv").unlink()
    assert main(["clean", "--yes"]) == 0
    assert len(folders(project)) == 2
    (project / "cases.csv").write_text(original)
    assert main(["clean", "--yes"]) == 0
    assert folders(project) == first
    assert len(list(project.glob("results/runs/cases/audit*"))) == 1


def test_a_cache_entry_is_stale_once_its_runs_are_gone_or_it_lies_unused(project):
    def prepared():
        return set(project.glob("cache/prepared/*.u8"))

    assert bench() == 0
    (kept,) = prepared()
    assert bench("--set=data.image_size=16", "--out=other") == 0
    (mine := kept.with_name("mine.npy")).touch()
    assert main(["clean", "--yes"]) == 0
    assert len(prepared()) == 2
    shutil.rmtree("other")
    assert main(["clean", "--yes"]) == 0
    assert prepared() == {kept}
    for path in (kept, mine):
        os.utime(path, (0, time.time() - 40 * 24 * 3600))
    assert main(["clean", "--yes"]) == 0
    assert (prepared(), mine.exists(), len(folders(project))) == (set(), True, 1)
