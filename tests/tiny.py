"""Runs the real command line in seconds, with no pretrained weights."""

import os
from functools import cache
from pathlib import Path

import pandas as pd
import timm
import torch
from safetensors.torch import save_file

from benchmark.cli import main
from benchmark.runs import store
from benchmark.sweep import worker
from benchmark.sweep.launchers import local
from benchmark.sweep.server import Server
from tests.fakes.table import write_table

BUDGET = str(Path(__file__).with_name("tiny_budget.yaml"))
create_model = timm.create_model


def _stand_in(name, **settings):
    kind = "test_efficientnet" if "efficientnet" in name else "test_resnet"
    return create_model(name if name.startswith("test_") else kind, **settings)


@cache
def _write_weights(name):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        weights = _stand_in(name, num_classes=0).state_dict()
    save_file(weights, Path(os.environ["NODULEBENCH_WEIGHTS"]) / f"{name}.safetensors")


def _create(name, **settings):
    if not timm.is_model(name):
        return create_model(name, **settings)
    _write_weights(name)
    return _stand_in(name, **settings)


def _map_here(server, function, calls, at_once):
    """Without timing any network."""
    for position, call in enumerate(calls):
        yield position, function(*call[:2], None) if function is worker.check else function(*call)


def _launch_here(tasks, progress, server):
    for task in tasks:
        progress.started(task)
        progress.finished(task, "failed" if main(list(task.arguments)) else "")


def shrink(monkeypatch):
    monkeypatch.setattr(timm, "create_model", _create)
    _write_weights("resnet18.a1_in1k")  # G-RAN's, which is checked before it is built
    monkeypatch.setattr("models.bt_ll.module.draw_responses", lambda *_: [])
    monkeypatch.setattr(Server, "start", lambda _: None)
    monkeypatch.setattr(Server, "map", _map_here)
    monkeypatch.setattr(local, "launch", _launch_here)
    monkeypatch.setattr(
        "benchmark.report.figures.gallery.Gallery.draw", lambda _, board, plot: plot.caption
    )


def write_unbalanced(folder, parts=False):
    card = write_table(folder, patients=32, covariates=True, parts=parts)
    table = pd.read_csv(folder / "cases.csv")
    table[(table.label == "benign") | (table.index % 2 == 0)].to_csv(
        folder / "cases.csv", index=False
    )
    return card


def fit(recipe, data, out, *options):
    """`lightning fit` at the tiny budget. Returns the run that it names."""
    recipe = recipe if str(recipe).endswith(".yaml") else f"recipes/{recipe}.yaml"
    before = {run.folder for run in store.find_runs(out)}
    command = ["fit", "--config", recipe, "--config", BUDGET, "--data.source", data, "--out", out]
    assert main([*map(str, command), *options]) == 0
    (run,) = (run for run in store.find_runs(out) if run.folder not in before)
    return run


def logits(run, part="test"):
    table = pd.read_csv(run.folder / store.PREDICTIONS)
    return table[table.part == part].set_index("id").logit


def weights(run):
    return torch.load(run.folder / store.CHECKPOINT, weights_only=True)["state_dict"]


def equal(one, other):
    """Of nested tensors and plain values."""
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(equal(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(equal, one, other))
    if isinstance(one, torch.Tensor):
        return torch.equal(one.nan_to_num(), other.nan_to_num())
    return repr(one) == repr(other)
