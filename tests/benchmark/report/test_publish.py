import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmark.report import Section, Table, publish, publish_entries, show
from benchmark.report.entries import from_row
from benchmark.runs import store
from benchmark.scoring import Estimate
from benchmark.scoring.predictions import Rules
from tests.benchmark.report.made_up import cohort, read_csv, results, write_row, write_run

pytestmark = pytest.mark.usefixtures("no_drawing")
DOCUMENTS = ("results.md", "results.tex", "report.html")


def printed(capsys):
    return " ".join(capsys.readouterr().out.split())


def text(out, name):
    return (out / name).read_text(encoding="utf-8")


def small_split(val, test, **columns):
    """Four validation and four test cases, each two negatives and then two positives."""
    ids = list("abcdefgh")
    cases = {"id": ids, "patient": ids, "group": ids, "label": [0, 0, 1, 1] * 2}
    return pd.DataFrame(cases | {"part": ["val"] * 4 + ["test"] * 4, "logit": val + test} | columns)


def test_every_format_states_the_conditions_and_the_gaps(tmp_path, capsys):
    rows = [
        write_row(tmp_path, "net", measurements={"parameters": 23_510_081}, notes=["ran as DLR"]),
        write_row(tmp_path, "wide", view="whole image"),
        store.Row("toy", "control", skipped="It needs masks."),
        store.Row("toy", "huge", failed="Out of memory."),
    ]
    assert publish(rows, tmp_path).attrs["failed"] == ["huge"]
    formats = [printed(capsys), *(text(tmp_path, name) for name in DOCUMENTS)]
    facts = ["simulated", "holdout", "quick", "Youden", "lesion crop", "whole image", "ran as DLR"]
    for output in [*formats, text(tmp_path, "results.csv")]:
        for fact in [*facts, "skipped", "It needs masks.", "failed", "Out of memory."]:
            assert fact in output
    saved = pd.read_csv(rows[0].runs[0].folder / store.PREDICTIONS).query("part == 'test'")
    auroc = roc_auc_score(saved["label"], saved["logit"])
    assert float(results(tmp_path)["net", "auroc"]["value"]) == pytest.approx(auroc)
    assert text(tmp_path, "results.csv").startswith(
        "dataset,recipe,protocol,budget,metric,value,ci_low,ci_high,n,"
    )
    for output in formats:
        assert all(figure in output for figure in (f"{auroc:.3f}", "23.5 M", "42 s"))
        assert "MRN" not in output
        assert "case0" not in output


def test_each_fold_decides_at_its_own_validation_threshold(tmp_path):
    first = small_split([1, 2, 4, 5], [2.9, 3.1, 3.2, 9])
    second = small_split([-9, -8, -6, -5], [-8, -7.5, -7.1, -6], id=list("ijklmnop"))
    runs = tuple(
        write_run(tmp_path / str(fold), split, fold=fold, folds=2)
        for fold, split in enumerate([first, second])
    )

    def confusion(threshold):
        publish_entries([from_row(store.Row("toy", "net", runs), Rules(threshold))], tmp_path)
        return [results(tmp_path)["net", cell]["value"] for cell in ("tp", "fn", "fp", "tn")]

    assert confusion("youden") == ["3", "1", "1", "3"]
    assert confusion(0.5) == ["2", "2", "2", "2"]
    found = results(tmp_path)
    estimators = ("auroc", "auroc_pooled", "auroc_fold_mean")
    assert [found["net", name]["value"] for name in estimators] == ["1", "0.75", "1"]
    assert found["net", "auroc"]["threshold"] == "0.5"


def test_an_undefined_metric_says_so(tmp_path):
    run = write_run(tmp_path / "run", small_split([1, 2, 3, 4], [-1, -2, -3, -4]))
    publish([store.Row("toy", "net", (run,))], tmp_path)
    precision = results(tmp_path)["net", "precision"]
    assert (precision["value"], precision["ci_low"], precision["note"]) == ("", "", "undefined")
    assert "| undefined |" in text(tmp_path, "results.md")


def test_gaps_to_the_best_are_judged_after_correcting_for_every_pair(tmp_path):
    skills = {"good": 3, "twin": 3, "poor": 0}
    publish([write_row(tmp_path, name, skill, folds=3) for name, skill in skills.items()], tmp_path)
    gaps = dict(re.findall(r"^\| (\w+) .*\| ([a-z ]+) \|$", text(tmp_path, "results.md"), re.M)[:3])
    assert gaps.pop("poor") == "detectable"
    assert set(gaps.values()) == {"best", "not detectable"}
    tests = pd.read_csv(tmp_path / "comparisons.csv")
    assert set(tests["test"]) == {"bootstrap", "delong", "mcnemar", "paired_t", "cochran_q"}
    auroc = tests.query("test == 'bootstrap' and metric == 'auroc'").sort_values("p")
    assert auroc["p_holm"].iloc[0] / auroc["p"].iloc[0] == pytest.approx(3)
    assert (auroc["difference"] < 0).all()


def test_seeds_keep_the_number_of_cases_and_show_their_spread(tmp_path, capsys):
    publish([write_row(tmp_path, "net", seeds=3)], tmp_path)
    auroc = results(tmp_path)["net", "auroc"]
    assert (auroc["n"], auroc["seeds"]) == ("84", "3")
    assert f"{float(auroc['seed_sd']):.3f}" in printed(capsys)


def test_patients_that_cross_parts_are_counted_beside_the_result(tmp_path, capsys):
    leaky = small_split([1, 2, 3, 4], [1, 2, 3, 4], group=list("abcdafgh"))
    publish([store.Row("toy", "net", (write_run(tmp_path / "run", leaky),))], tmp_path)
    assert "also in training or validation: 1 (25.0%)" in printed(capsys)
    assert results(tmp_path)["net", "overlap"]["value"] == "0.25"
    publish([write_row(tmp_path, "net")], tmp_path)
    assert "Leak" not in printed(capsys)


@pytest.mark.parametrize(
    ("negatives", "view", "expected"),
    [(np.nan, "whole image", ("0", "1")), (30, "whole image", None), (np.nan, "lesion crop", None)],
)
def test_small_nodules_count_only_where_the_task_is_to_find_one(
    tmp_path, negatives, view, expected
):
    split = small_split([1, 2, 4, 5], [1, 2, 2, 9], lesion_side=[negatives, negatives, 69, 70] * 2)
    run = write_run(tmp_path / "run", split, view=view)
    publish([store.Row("toy", "net", (run,))], tmp_path)
    small = results(tmp_path).get(("net", "sensitivity_small"))
    assert (small and (small["value"], small["n"])) == expected


def test_subgroups_are_scored_and_identify_nobody(tmp_path):
    cases = cohort()
    cases["subgroup:Site"] = np.where(cases["lot"] < 20, "NA", "007")
    cases["subgroup:Record"] = cases["patient"]
    cases["subgroup:Age"] = 40 + cases["lot"]
    row = write_row(tmp_path, "net", cases=cases)
    publish([row], tmp_path)
    found = {
        (line["subgroup"], line["level"]): float(line["value"])
        for line in read_csv(tmp_path / "subgroups.csv")
        if line["metric"] == "auroc"
    }
    assert [level for _, level in found] == [
        "007",
        "NA",
        "(rare values)",
        "59.5 or less",
        "over 59.5",
    ]
    saved = pd.read_csv(row.runs[0].folder / store.PREDICTIONS)
    site = saved[(saved["part"] == "test") & (saved["id"] < "case00120")]
    assert found["Site", "NA"] == pytest.approx(roc_auc_score(site["label"], site["logit"]))
    assert "MRN" not in text(tmp_path, "report.html")


def test_the_report_shows_measurements_the_audit_and_its_sections_in_order(tmp_path):
    age = {"name": "Age", "ratio": 1.07, "ci_low": 1.04, "ci_high": 1.11}
    measured = {"clahe_clip": 0.1234, "fid": 18.61, "odds_ratios": [age]}
    measured |= {"gflops": 4.1, "latency_ms": 12.0}
    rows = [write_row(tmp_path, "net", measurements=measured, dataset=name) for name in ("a", "b")]
    rows[0].runs[0].audit.write_text('{"findings": ["Two images are copies."]}')
    entries = [from_row(row, Rules(0.5)) for row in rows]
    publish_entries(entries, tmp_path, [Section("Verdicts", ["It agrees."])])
    report = text(tmp_path, "results.md")
    for line in (
        "| CLAHE clip | 0.123 |",
        "| FID | 18.6 |",
        "| net | 4.1 | 12 |",
        "| Age | 1.070 (1.040-1.110) |",
        "are copies.",
    ):
        assert line in report
    order = ["It agrees.", "| Recipe | a (simulated) | b (simulated) |", "Comparison", "torch 2.9"]
    assert sorted(order, key=report.index) == order


@pytest.mark.parametrize("damage", ["cut", "diverged", "fold missing"])
def test_a_row_that_cannot_be_scored_fails_alone(tmp_path, damage):
    sound, broken = (write_row(tmp_path, name, folds=3) for name in ("sound", "broken"))
    path = broken.runs[0].folder / store.PREDICTIONS
    if damage == "cut":
        pd.read_csv(path).head(30).to_csv(path, index=False)
    elif damage == "diverged":
        pd.read_csv(path).assign(logit=np.nan).to_csv(path, index=False)
    else:
        broken = replace(broken, runs=broken.runs[1:])
    assert publish([sound, broken], tmp_path).attrs["failed"] == ["broken"]
    assert [metric for name, metric in results(tmp_path) if name == "broken"] == ["failed"]
    assert results(tmp_path)["sound", "auroc"]["n"] == "240"


def test_names_stay_text_in_every_format(tmp_path, capsys):
    name = "=1+1 [bold]<b>x</b> a|b_ 50% $\\input{x}$\x1b[2J\r"
    cases = cohort().assign(**{f"subgroup:{name.strip()}": "@SUM(A1)"})
    publish([write_row(tmp_path, name, cases=cases, dataset="-2+3")], tmp_path)
    terminal = printed(capsys)
    assert "[bold]<b>x</b>" in terminal
    assert "\x1b" not in terminal
    assert "<b>" not in text(tmp_path, "report.html") + text(tmp_path, "results.md")
    assert r"a\|b\_ 50% \$\\input{x}\$" in text(tmp_path, "results.md")
    assert r"b\_ 50\% \$\textbackslash{}input\{x\}\$" in text(tmp_path, "results.tex")
    line = read_csv(tmp_path / "subgroups.csv")[0]
    assert (line["dataset"], line["recipe"], line["level"]) == ("'-2+3", f"'{name}", "'@SUM(A1)")


def test_a_percentage_of_zero_has_the_decimals_of_its_interval(capsys):
    show([Section("Title", [Table("Shares", ["Row", "Recall"], [["net", Estimate(0, 0, 70.76)]])])])
    assert "0.00 (0.00-70.76)" in printed(capsys)


@pytest.mark.parametrize("columns", [50, 80, 200])
def test_no_number_is_cut_at_any_width(capsys, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    cells = [Estimate(0.1 + step, 0.05 + step, 0.2 + step) for step in np.arange(9) / 100]
    header = ["Recipe", *["Sensitivity"] * 9, "Reason"]
    show(
        [
            Section(
                "Title", [Table("Wide", header, [["clahe_efficientnet_b0", *cells, "why " * 30]])]
            )
        ]
    )
    output = capsys.readouterr().out
    assert max(map(len, output.splitlines())) <= columns
    assert " \n" not in output
    assert output.count("why") == 30
    for cell in cells:
        assert f"{cell.value:.3f}" in output
        assert f"{cell.low:.3f}-{cell.high:.3f}".replace("0.", ".") in output.replace("0.", ".")
