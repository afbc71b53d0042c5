"""Runs that released versions wrote. They are never regenerated: every later version opens them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmark.cli import main
from benchmark.sweep import store
from tests import tiny as runs

STORED = [
    Path(__file__).with_name(f"format_{version}") for version in range(1, store.FORMAT_VERSION + 1)
]


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_report_and_apply_open_a_stored_run(tiny, cases, tmp_path, folder):
    saved = pd.read_csv(folder / store.PREDICTIONS, index_col="id")
    tested = saved[saved.part == "test"]
    assert main(["report", str(folder), "--out", str(tmp_path / "report")]) == 0
    results = pd.read_csv(tmp_path / "report" / "results.csv", index_col="metric")
    assert results.value["auroc"] == pytest.approx(roc_auc_score(tested.label, tested.logit))
    assert results.n["auroc"] == len(tested)

    assert main(["apply", str(folder), f"--data={cases}", f"--out={tmp_path / 'new'}"]) == 0
    again = pd.read_csv(tmp_path / "new" / store.PREDICTIONS, index_col="id")
    np.testing.assert_allclose(again.logit[saved.index], saved.logit, atol=1e-3)


def test_a_run_from_a_later_version_is_refused_by_name(cases, tiny, tmp_path, capsys):
    record = runs.fit("lesion_size", cases, tmp_path).folder / store.RECORD
    record.write_text(record.read_text().replace('"format_version": 1', '"format_version": 99'))
    assert main(["report", str(record.parent), "--out", str(tmp_path / "report")]) == 2
    assert "later nodulebench" in capsys.readouterr().err
