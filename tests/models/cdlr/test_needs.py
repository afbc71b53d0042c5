import sys

import pytest

from benchmark.cli import main
from tests.fakes.table import write_table
from tests.tiny import BUDGET

pytestmark = pytest.mark.usefixtures("tiny")


@pytest.mark.parametrize(
    ("masks", "reason"), [(False, "needs a mask"), (True, 'pip install ".[radiomics]"')]
)
def test_cdlr_says_what_it_lacks_and_the_others_run(masks, reason, tmp_path, monkeypatch, capsys):
    for package in ("radiomics", "shap", "trimesh"):
        monkeypatch.setitem(sys.modules, package, None)
    card, out = str(write_table(tmp_path, masks=masks)), ["--out", str(tmp_path / "out")]
    recipes = ["--recipes", "cdlr", "thumbnail_neighbour"]
    assert main(["bench", *recipes, "--data", card, "--budget", BUDGET, *out]) == 0
    assert reason in " ".join(capsys.readouterr().out.split())
    assert main(["fit", "--config", "recipes/cdlr.yaml", "--data.source", card, *out]) == 2
    assert reason in capsys.readouterr().err
