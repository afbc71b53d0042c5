"""The figures in the docs are those of the published predictions."""

import re

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import nodulebench
from tests.published import tables

RESULTS = (tables.ROOT / "docs" / "results.md").read_text(encoding="utf-8")
README = (tables.ROOT / "README.md").read_text(encoding="utf-8")
FIGURE = re.compile(r"(?<![\d.])0\.\d{3}(?!\d)")


@pytest.mark.parametrize("table", tables.TABLES)
def test_the_results_page_has_each_table_as_rescored(table):
    assert f"\n\n{table()}\n" in RESULTS


@pytest.mark.parametrize("page", [RESULTS, README], ids=["results", "readme"])
def test_sentences_quote_only_figures_that_a_table_has(page):
    prose = "\n".join(line for line in page.splitlines() if not line.startswith("|"))
    tabled = set(FIGURE.findall("".join(table() for table in tables.TABLES)))
    assert set(FIGURE.findall(prose)) <= tabled


def test_the_readme_repeats_the_matrix():
    rows = re.findall(r"^\| `(\w+)` \|[^|]+\|(.*)\|$", README, re.MULTILINE)
    assert {recipe for recipe, _ in rows} == set(tables.ROWS[:-1])
    for recipe, cells in rows:
        expected = [tables.value(folder, recipe) for folder in tables.DATA_SETS]
        assert [cell.strip() for cell in cells.split("|")] == expected, recipe


def test_report_gives_table_18s_auroc(tmp_path, no_drawing):
    path = tables.PREDICTIONS / "bt_ll_table18.csv"
    found = nodulebench.report(path, out=tmp_path).set_index("metric").loc["auroc_pooled"]
    cases = pd.read_csv(path)
    assert (found["n"], cases["label"].sum()) == (649, 547)
    assert found["value"] == pytest.approx(roc_auc_score(cases["label"], cases["logit"]))
    assert f"| AUROC | 0.99 | {found['value']:.3f} (" in RESULTS


def test_the_leak_in_table_18_is_as_stated():
    cases = pd.read_csv(tables.PREDICTIONS / "bt_ll_table18.csv")
    leaked = (cases.groupby("copy_group")["fold"].transform("nunique") > 1).sum()
    assert f"{leaked} of the 649" in " ".join(RESULTS.split())


def test_the_files_hold_nothing_but_ids_labels_and_scores():
    allowed = {"id", "patient", "copy_group", "fold", "replicate", "label", "logit", "decision"}
    columns = {name for f in tables.PREDICTIONS.rglob("*.csv") for name in pd.read_csv(f, nrows=0)}
    assert columns == allowed
