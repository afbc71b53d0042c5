"""Interruptions and damaged files, inside stages and last phases alike."""

import errno
import pickle

import pandas as pd
import pytest
import torch

from benchmark.cli import main
from benchmark.runs import store
from models.training.callbacks import RecordCurve
from tests import tiny as runs

pytestmark = pytest.mark.usefixtures("tiny")


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("recipe", "options", "phases"),
    [
        (
            "se_hybrid",
            ["--budget.gan_epochs=3", "--model.phase.unfreeze_every=1", "--trainer.min_epochs=3"],
            3,
        ),
        ("rnnet_mst", ["--data.workers=1"], 2),
        (
            "clahe_resnet50",
            ["--model.phase.plateau_epochs=1", "--model.phase.learning_rate=0.1"],
            1,
        ),
    ],
)
def test_a_run_killed_in_every_phase_ends_as_an_unbroken_one(
    cases, tmp_path, monkeypatch, capsys, recipe, options, phases
):
    def fit(name):
        monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / name / "cache"))
        return runs.fit(recipe, cases, tmp_path / name, "--budget.epochs=3", *options)

    unbroken, record, struck = fit("unbroken"), RecordCurve.on_train_epoch_end, set()

    def die_once_per_phase(callback, trainer, module):
        if module.current_epoch == 1 and module.phase_name not in struck:
            struck.add(module.phase_name)
            raise Killed
        record(callback, trainer, module)

    capsys.readouterr()
    monkeypatch.setattr(RecordCurve, "on_train_epoch_end", die_once_per_phase)
    for _ in range(phases):
        with pytest.raises(Killed):
            fit("broken")
    resumed = fit("broken")
    assert capsys.readouterr().out.count("epoch 1/3") == phases
    assert runs.logits(resumed).equals(runs.logits(unbroken))
    one, other = (
        pd.read_csv(r.folder / store.CURVES).drop(columns="seconds") for r in (resumed, unbroken)
    )
    assert one.equals(other)


def test_a_truncated_stage_or_checkpoint_is_computed_again(cases, tmp_path, monkeypatch):
    monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / "cache"))
    first = runs.fit("rnnet_mst", cases, tmp_path)
    expected = runs.logits(first)
    (step,) = (tmp_path / "cache" / "stages").glob("*.pt")
    for damaged in (first.folder / "unfinished.ckpt", step):
        damaged.write_bytes(step.read_bytes()[:5000])
    (first.folder / store.RECORD).unlink()
    with pytest.warns(UserWarning, match="truncated"):
        assert runs.logits(runs.fit("rnnet_mst", cases, tmp_path)).equals(expected)


def test_a_full_disk_is_named_and_leaves_no_result(cases, tmp_path, monkeypatch, capsys):
    opened = type(tmp_path).open

    def full(path, *arguments, **settings):
        target = type(path)("/dev/full") if path.name.endswith(store.CHECKPOINT) else path
        return opened(target, *arguments, **settings)

    command = ["fit", "--config=recipes/bt_ll.yaml", "--config", runs.BUDGET, f"--out={tmp_path}"]
    monkeypatch.setattr(type(tmp_path), "open", full)
    assert main([*command, f"--data.source={cases}"]) == 1
    assert f"[Errno {errno.ENOSPC}]" in capsys.readouterr().err
    assert not store.find_runs(tmp_path)
    assert not list(tmp_path.rglob("*.ckpt"))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize(
    "save", [torch.save, lambda trap, path: path.write_bytes(pickle.dumps(trap))]
)
def test_a_checkpoint_cannot_run_code(tmp_path, capsys, save):
    save({"config": Trap(tmp_path / "sprung")}, tmp_path / "model.ckpt")
    assert main(["test", "--ckpt_path", str(tmp_path / "model.ckpt")]) == 2
    assert "not a checkpoint" in capsys.readouterr().err
    assert not (tmp_path / "sprung").exists()
