"""What a fresh clone can do: list, check the arithmetic, and rerun what needs no images."""

import subprocess
import sys

import pytest
from scipy.stats import binomtest

from benchmark.tables import arithmetic, schema
from models.bt_ll.filters import FirstOrderFilter


def faults(name):
    (table,) = schema.find(name)
    return {row.name: " ".join(arithmetic.check(table, row)) for row in table.rows}


def test_every_paper_table_is_listed(table):
    text, _ = table()
    wanted = {
        "bt_ll": [2, 3, 4, 5, 7, 9, 10, 11, 13, 14, 15, 16, 17, 18, 20, 21],
        "cma_clahe": [4, 7, 8, 9, 10],
        "se_hybrid": [2, 3, 4, 5, 6],
        "cdlr": [1, 2],
        "rnnet_mst": [1, 2, 3, 4],
    }
    assert {f"{paper}/table{n}" for paper in wanted for n in wanted[paper]} <= set(text.split())


def test_listing_and_dry_runs_import_no_torch(tmp_path):
    script = (
        "import sys; from benchmark.cli import main; assert main(['table']) == 0\n"
        "assert main(['table', 'cdlr', '--rows', 'Clinical', '--dry-run']) == 0\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("paper", sorted({name.partition("/")[0] for name in schema.shipped()}))
def test_every_row_of_a_paper_passes_a_dry_run(tiny, table, paper):
    assert "Estimated time" in table(paper, "--dry-run")[0]


def test_a_dry_run_counts_shared_jobs_once_and_names_missing_data(tiny, table):
    text, cells = table("bt_ll/table13", "--dry-run", "--seeds", "2")
    assert "14 jobs, 14 to run. Estimated time: about" in text
    assert "gives precision 0.75, not 0.89" in text
    assert "nodulebench download lidc" in text
    assert not cells
    # Tables 8, 9, 10, intensity and latency: 3 + 3 + 3 rows and 2 controls. FROC has 3 more.
    assert "14 jobs, 14 to run" in table("cma_clahe", "--dry-run")[0]


def test_missing_data_is_an_error_that_says_how_to_get_it(table):
    assert "nodulebench download node21" in table("rnnet_mst/table1", status=2)[0]
    assert "is not in" in table("bt_ll/table18", "--dry-run", "--data", "iqoth", status=2)[0]


def test_arithmetic_finds_the_bt_ll_precision_and_mcc():
    assert faults("bt_ll/table13")["Proposed model"] == (
        "The nearest matrix (TP 36, FN 4, FP 12, TN 112) gives precision 0.75, not 0.89."
    )
    assert "MCC 0.76, not 0.80" in faults("bt_ll/table10")["Proposed work"]


def test_arithmetic_finds_the_hybrids_f1_and_prevalence():
    found = faults("se_hybrid/table2")["Hybrid"]
    assert "give F1 89.11%, not 88.85%" in found
    assert "prevalence of 0.47, not 0.71" in found
    assert "F1" not in faults("se_hybrid/table6")["Hybrid"]


def test_arithmetic_finds_one_psnr():
    found = {row: fault for row, fault in faults("cma_clahe/table7").items() if fault}
    assert list(found) == ["CLAHE + PSO"]
    assert "44.91 dB" in found["CLAHE + PSO"]


@pytest.mark.parametrize("name", ["cma_clahe/table9", "bt_ll/table5", "rnnet_mst/table3"])
def test_arithmetic_allows_rounding_truncation_and_a_slip(name):
    assert set(faults(name).values()) == {""}


@pytest.mark.parametrize(("f1", "passes"), [(97.01, True), (97.03, True), (97.04, False)])
def test_a_slip_is_of_one_unit_only(tmp_path, f1, passes):
    """The matrix gives 97.023."""
    for file in (schema.SHIPPED / "cma_clahe").iterdir():
        (tmp_path / file.name).write_text(file.read_text().replace("97.03%", f"{f1}%"))
    assert (faults(str(tmp_path / "table9.yaml"))["EfficientNet-B0"] == "") == passes


def test_the_cohort_is_recovered_and_its_parts_are_another_draw(table):
    text, cells = table("bt_ll/table2")
    cohort = [cell for (row, _), cell in cells.items() if row == "Final analytic cohort"]
    assert [cell["value"] for cell in cohort] == ["1073", "581", "781", "292"]
    assert {cell["verdict"] for cell in cohort} == {"recovered"}
    assert cells["Samples identified during preprocessing", "cases"]["verdict"] == "differs"
    parts = ("Training set", "Validation set", "Test set")
    assert {cell["verdict"] for (row, _), cell in cells.items() if row in parts} == {
        "not comparable"
    }
    assert text.endswith("gives its cohort exactly.")
    assert sum(int(cells[part, "patients"]["value"]) for part in parts) == 581

    text, cells = table("bt_ll/table2", "--set", "data.options.rule=hard")
    assert int(cells["Final analytic cohort", "cases"]["value"]) > 1073
    assert {cell["verdict"] for cell in cells.values()} == {"not comparable"}
    assert "data.options.rule=hard" in text


def test_the_coefficients_agree_at_any_budget_but_not_with_other_constants(
    table, tmp_path, monkeypatch
):
    text, cells = table("bt_ll/table3", "--budget", "quick")
    assert [cell["verdict"] for cell in cells.values()] == (["recovered"] * 5 + ["agrees"] * 4) * 9
    last_line = text.rpartition("Verdicts:")[2]
    assert (
        "agrees 36, differs 0, not comparable 0. Another 45 match but confirm nothing" in last_line
    )
    equation_5 = FirstOrderFilter(gain=1, zero_time=5 * 0.1, pole_time=0.1, sampling_time=1)
    assert f"Eq. 5 gives a lag b0 of {equation_5.b[0]:.2f}, where the table has 1.04" in last_line
    assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count("<img") == 2

    monkeypatch.setattr("models.bt_ll.figures.draw_responses", lambda *_: [])
    _, cells = table("bt_ll/table3", "--set", "model.compensator.alpha=0.5")
    assert cells["T1 = 0.1, T2 = 0.1", "lag_b0"]["value"] == "1.1"
    assert {cell["verdict"] for cell in cells.values()} == {"not comparable"}
    for bad, cause in (("t1=-1", "unstable"), ("t3=1", "t3"), ("t1=abc", "valid number")):
        assert cause in table("bt_ll/table3", "--set", f"model.compensator.{bad}", status=2)[0]


def test_the_papers_text_and_its_parameter_counts_describe_different_networks(table):
    _, cells = table("bt_ll/table9", "--rows", "proposed")
    assert cells["Proposed", "parameters_keras"]["verdict"] == "recovered"
    assert float(cells["Proposed", "gflops"]["value"]) == pytest.approx(5.533, rel=0.01)
    assert cells["Proposed", "gflops"]["verdict"] == "not comparable"

    text, cells = table("bt_ll/table9", "--rows", "s1", "--set", "model.placement=blocks")
    assert cells["S1", "parameters_keras"]["verdict"] == "differs"
    assert text.endswith("where the paper leaves them open: model.placement=blocks.")


def test_rnnet_msts_counts_bound_its_mcnemar_p_for_recall():
    """202 and 187 of 217: the baseline finds from 0 to 15 of the other's misses."""
    p = [binomtest(alone, 2 * alone + 15).pvalue for alone in range(16)]
    (table,) = schema.find("rnnet_mst/table1")
    assert f"between {min(p):.5f} and {max(p):.3f}" in table.declared.notes[1]
