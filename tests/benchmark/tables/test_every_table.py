"""Each shipped table, trained for real on its publisher's layout, with tiny networks."""

from importlib import import_module

import pytest

from benchmark.runs import store
from benchmark.tables import schema
from tests.tiny import BUDGET

PAPERS = sorted({name.partition("/")[0] for name in schema.shipped()})
# Printed, but beyond what public data can give.
UNMEASURED = {"ambiguous", "odds_ratio_male"}
# The fakes' few test cases can leave these undefined or empty.
NEED_MORE_CASES = ("precision", "npv", "mcc", "delong", "t_test", "accuracy@intensity")
# They take longer than the training, and have tests of their own.
DRAWINGS = (
    "models.bt_ll.module.BtLl.draw",
    "models.bt_ll.figures.draw_responses",
    "models.cdlr.module.Cdlr.draw",
    "models.cma_clahe.module.EnhancedClassifier.draw",
    "models.se_hybrid.module.SeHybrid.draw",
    "benchmark.training.explain._draw",
)


@pytest.mark.usefixtures("tiny")
@pytest.mark.parametrize("paper", PAPERS)
def test_every_table_gives_every_cell(paper, table, tmp_path, monkeypatch):
    if paper == "cdlr":
        pytest.importorskip("radiomics")
    for drawing in DRAWINGS:
        monkeypatch.setattr(drawing, lambda *_, **__: [])
    monkeypatch.setenv("NODULEBENCH_DATA", str(tmp_path / "data"))
    tables = schema.find(paper)
    for name in {one.declared.data for one in tables}:
        (tmp_path / "data" / name).mkdir(parents=True)
        import_module(f"tests.fakes.{name}").write(tmp_path / "data" / name)

    for one in tables:
        fewer_folds = []
        if "data.split.folds" in one.declared.set and not one.declared.study:
            fewer_folds = ["--set", "data.split.folds=2"]
        # Its figures are cached by config, and must not be those of the tiny stand-ins.
        size = ["--set", "data.image_size=31"] * (one.declared.study == "complexity")
        text, cells = table(one.name, "--budget", BUDGET, *fewer_folds, *size)

        declared = {(row.name, column.name) for row in one.rows for column in row.printed}
        assert cells.keys() == declared, one.name
        assert "failed" not in text
        for (row, metric), cell in cells.items():
            if metric not in UNMEASURED and not metric.startswith(NEED_MORE_CASES):
                assert cell["value"], f"{one.name} {row} {metric}"
            if one.declared.study not in ("lidc_cohort", "coefficients"):
                assert cell["verdict"] == "not comparable", f"{one.name} {row} {metric}"
        assert one.name in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    configs = [repr(run.config()) for run in store.find_runs(tmp_path / "out")]
    assert len(configs) == len(set(configs)), "rows that resolve to one job must share it"
