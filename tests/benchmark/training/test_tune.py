import pytest
import torch

from benchmark.cli import main
from benchmark.config import recipes
from datamodules import sources
from datamodules.dataset import Images
from datamodules.splits import Split, assign
from models.training.metrics import LogitAuroc
from tests import tiny as runs

pytestmark = pytest.mark.usefixtures("tiny")


def tune(search, cases, out, trials, budget=runs.BUDGET):
    options = [f"--data={cases}", f"--budget={budget}", f"--trials={trials}", f"--out={out}"]
    return main(["tune", str(search), *options])


def test_a_search_resumes_never_loads_a_test_image_and_writes_a_recipe(
    cases, tmp_path, capsys, monkeypatch
):
    loaded, load = set(), Images.__getitem__

    def record(item):
        loaded.add(item[0])
        return item

    with monkeypatch.context() as patch:
        patch.setattr(Images, "__getitem__", lambda *given: record(load(*given)))
        assert tune("se_hybrid", cases, tmp_path, trials=1) == 0
        assert tune("se_hybrid", cases, tmp_path, trials=2) == 0
    printed = capsys.readouterr().out
    assert [printed.count(f"Trial {n}/") for n in (1, 2)] == [1, 1]
    parts = assign(sources.load(str(cases)), Split())
    assert loaded >= {*parts.train, *parts.val}
    assert loaded.isdisjoint(parts.test)

    (path,) = tmp_path.rglob("se_hybrid_tuned.yaml")
    dropout = recipes.get(recipes.read(path), "model.dropout")
    assert f"'model.dropout': {dropout}" in printed
    assert recipes.get(runs.fit(path, cases, tmp_path).config(), "model.dropout") == dropout


def test_a_trial_behind_the_others_is_pruned(cases, tmp_path, capsys, monkeypatch):
    scores = iter([0.9] * 6 + [0.0])
    monkeypatch.setattr(LogitAuroc, "compute", lambda _: torch.tensor(next(scores)))
    (tmp_path / "s.yaml").write_text("recipe: bt_ll\nspace: {model.dropout: {low: 0.1, high: 0.5}}")
    assert tune(tmp_path / "s.yaml", cases, tmp_path, trials=4) == 0
    assert "Trial 4/4: pruned" in capsys.readouterr().out


@pytest.mark.parametrize("space", ["{data.split.seed: [1, 2]}", "{model.dropout: 0.3}", "[]"])
def test_a_bad_space_is_refused(cases, tmp_path, capsys, space):
    (tmp_path / "s.yaml").write_text(f"recipe: bt_ll\nspace: {space}")
    assert tune(tmp_path / "s.yaml", cases, tmp_path, trials=1) == 2
    assert "s.yaml" in capsys.readouterr().err
