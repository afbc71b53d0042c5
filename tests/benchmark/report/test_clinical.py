"""Comparators, operating points, levels, and the parts of the report that a manuscript needs."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

import nodulebench
from benchmark.report import publish
from benchmark.report.boards import arrange
from benchmark.report.entries import from_row
from benchmark.report.figures import plots
from benchmark.runs import store
from benchmark.runs.cohort import Cohort
from benchmark.scoring import curves, score
from benchmark.scoring.predictions import Rules
from benchmark.scoring.subgroups import levels
from tests.benchmark.report.made_up import cohort, write_row, write_run
from tests.benchmark.report.test_comparison import tables
from tests.benchmark.scoring.cases import clustered, predictions

pytestmark = pytest.mark.usefixtures("no_drawing")


def describe(out, cases, columns=None, **settings):
    columns = {"id": cases["id"], "lesion_area": 10 + cases["lot"]} | (columns or {})
    listed = {
        name: pd.Series(values).astype(object).where(pd.notna(values), None).tolist()
        for name, values in columns.items()
    }
    described = Cohort(("benign", "malignant"), units="mm", cases=listed, **settings)
    described.write(store.cohort_path(out / "runs" / "toy", ""))


def values(results, recipe):
    return results[results.recipe == recipe].set_index("metric").value


def text(out):
    return (out / "results.md").read_text(encoding="utf-8")


def test_a_comparator_is_a_row_paired_with_the_models(tmp_path):
    cases = cohort()
    grades = (2 + 3 * cases["label"] + cases["noise"]).round().clip(0, 5)
    row = write_row(tmp_path, "net", skill=0.5, cases=cases)
    describe(tmp_path, cases, {"comparator:BI-RADS": grades}, comparators=["BI-RADS"])
    found = values(publish([row], tmp_path), "BI-RADS")
    tested = pd.read_csv(row.runs[0].folder / store.SPLIT).part == "test"
    assert found["auroc"] == pytest.approx(roc_auc_score(cases.label[tested], grades[tested]))
    assert found["sensitivity"] > 0.7 < found["specificity"]
    assert found[["brier", "calibration_slope"]].isna().all()
    tests = pd.read_csv(tmp_path / "comparisons.csv").query("test == 'delong'")
    assert tests[["recipe", "versus", "verdict"]].values.tolist() == [
        ["net", "BI-RADS", "detectable"]
    ]
    assert "which is detectably above the model and below none" in text(tmp_path)


def test_a_comparator_with_gaps_is_paired_on_the_cases_that_have_it(tmp_path):
    cases = cohort()
    row = write_row(tmp_path, "net", folds=3, cases=cases)
    brock = (cases["label"] + cases["noise"]).where(cases["lot"] < 30)
    describe(tmp_path, cases, {"comparator:Brock": brock}, comparators=["Brock"])
    aurocs = publish([row], tmp_path).query("metric == 'auroc'")
    assert aurocs[["dataset", "recipe", "n"]].values.tolist() == [
        ["toy", "net", 240],
        ["toy, cases with Brock", "net", 180],
        ["toy, cases with Brock", "Brock", 180],
    ]


def test_operating_points_come_from_the_validation_part(tmp_path):
    val = [*range(1, 21), 0]
    test = [1.5, 2.5, 3.5, 9, 0, 1, 2.5, 4]
    ids = [f"c{number}" for number in range(29)]
    split = pd.DataFrame({"id": ids, "patient": ids, "group": ids, "logit": val + test})
    split = split.assign(label=[1] * 20 + [0] + [1] * 4 + [0] * 4, part=["val"] * 21 + ["test"] * 8)
    write_run(tmp_path / "run", split)
    found = values(nodulebench.report(tmp_path, out=tmp_path, threshold=0.9), "model")
    # 18 of the 20 validation positives are at 3 or above, and 19 at 2 or above.
    assert found[["sensitivity_at_90", "specificity_at_90"]].tolist() == [0.5, 0.75]
    assert found[["sensitivity_at_95", "specificity_at_95"]].tolist() == [0.75, 0.5]
    assert found[["tp", "fp"]].tolist() == [3, 2]  # 0.9 is a logit of 2.2
    with pytest.raises(nodulebench.InputError, match="between 0 and 1"):
        nodulebench.report(tmp_path, out=tmp_path, threshold=50)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (8, 0), (0.05, 0), (1, 9)])
def test_the_calibration_line_is_a_logistic_regressions(scale, shift):
    labels, logits, patients = clustered(np.random.default_rng(0))
    logits = scale * logits + shift
    found = score(predictions(labels, logits, patients)).metrics
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": patients}}
    slope = sm.GLM(labels, sm.add_constant(logits), sm.families.Binomial()).fit(**robust)
    intercept = sm.GLM(labels, np.ones(len(labels)), sm.families.Binomial(), offset=logits).fit()
    assert found["calibration_slope"].value == pytest.approx(slope.params[1], rel=1e-5)
    assert found["calibration_intercept"].value == pytest.approx(intercept.params[0], rel=1e-4)
    width = found["calibration_slope"].high - found["calibration_slope"].low
    assert width == pytest.approx(np.ptp(slope.conf_int()[1]), rel=0.1)


def test_separated_classes_have_no_calibration_slope():
    assert np.isnan(
        score(predictions([0, 0, 1, 1], [-2, -1, 1, 3])).metrics["calibration_slope"].value
    )


def test_scores_pool_per_lesion_and_per_patient(tmp_path):
    path = tmp_path / "scores.csv"
    rows = ["p,1,1,5", "p,1,1,-1", "p,2,0,-4", "q,1,0,3", "q,1,0,-5", "r,1,0,1", "r,2,0,-9"]
    path.write_text(
        "id,patient,lesion,label,logit\n" + "".join(f"{n},{r}\n" for n, r in enumerate(rows))
    )

    def confusion(level):
        found = nodulebench.report(path, level=level, out=tmp_path / "out")
        assert set(found.unit) == {level}
        return values(found, "scores")[["tp", "fn", "fp", "tn"]].tolist()

    assert confusion("case") == [1, 1, 2, 3]
    assert confusion("lesion") == [1, 0, 1, 3]
    assert confusion("patient") == [1, 0, 1, 1]
    assert "3 test patients" in text(tmp_path / "out")
    assert "highest-scoring lesion" in text(tmp_path / "out")
    path.write_text("id,label,logit\na,1,1\nb,0,0\n")
    for level in ("lesion", "patient"):
        with pytest.raises(nodulebench.InputError, match=f"needs a `{level}` column"):
            confusion(level)


def test_a_patients_threshold_comes_from_the_validation_patients(tmp_path):
    row = write_row(tmp_path, "net")
    saved = pd.read_csv(row.runs[0].folder / store.PREDICTIONS)
    val, test = (
        own.groupby("patient")[["label", "logit"]].max()
        for _, own in reversed(list(saved.groupby("part")))
    )
    called = test.logit >= curves.youden(val.label.to_numpy(), val.logit.to_numpy())
    found = values(publish([row], tmp_path, rules=Rules(level="patient")), "net")
    assert found["accuracy"] == pytest.approx((called == test.label).mean())
    assert found["auroc"] == pytest.approx(roc_auc_score(test.label, test.logit))


def test_numeric_subgroups_take_the_users_cut_points(tmp_path):
    cases = cohort().assign(**{"subgroup:Age": lambda cases: 40 + cases["lot"]})
    row = write_row(tmp_path, "net", folds=3, cases=cases)
    describe(tmp_path, cases, cuts={"Age": [50, 65]})
    publish([row], tmp_path)
    sizes = pd.read_csv(tmp_path / "subgroups.csv").query("metric == 'auroc'")
    assert dict(zip(sizes.level, sizes.n, strict=True)) == {
        "50 or less": 66,
        "over 50 to 65": 90,
        "over 65": 84,
    }


def test_the_report_opens_with_findings_and_describes_the_cohort(tmp_path):
    cases = cohort()
    traits = {
        "trait:Age": 40 + cases["lot"],
        "trait:Site": np.where(cases["lot"] < 10, "North", "South"),
        "trait:Name": cases["patient"],
    }
    rows = [
        write_row(tmp_path, name, skill, cases=cases) for name, skill in (("poor", 0), ("good", 4))
    ]
    describe(tmp_path, cases, traits, excluded=[("their files are missing", 7)])
    publish(rows, tmp_path)
    findings, comparison, *_ = text(tmp_path).split("\n## ")[1:]
    assert (
        "84 test cases of which 28 are malignant, the model with the highest AUROC is good"
        in findings
    )
    assert "detectably above the other model" in findings
    assert comparison.startswith("Comparison")
    per_part, per_site = (
        {name: cells for name, *cells in rows}
        for title, rows in tables(tmp_path).items()
        if title.startswith("Case characteristics")
    )
    assert per_part["Cases"] == ["240", "78", "78", "84"]
    assert per_part["Class: malignant"][0] == "80 (33%)"
    assert per_part["Age"][0] == "59.5 (49.8-69.2)"
    assert per_site["Patients"] == ["30", "90"]
    assert "MRN" not in text(tmp_path)


def test_many_rows_get_a_few_highlighted_curves_and_small_panels(tmp_path):
    rows = [write_row(tmp_path, f"net{n}", n / 4, uses_mask=n > 4) for n in range(13)]
    (board,) = arrange([from_row(row, Rules()) for row in rows])
    main, panels, _ = (plot.data["rows"] for plot in plots.performance(board))
    assert (len(main), len(panels)) == (5, 8)
    assert {int(row["name"][3:]) > 4 for row in main} == {True, False}
    grid, low, high = map(np.array, main[-1]["band"])
    sensitivity = np.interp(grid, *main[-1]["roc"])
    assert np.all((low - 0.01 <= sensitivity) & (sensitivity <= high + 0.01))
    assert 0.2 < (high - low)[30] < 0.7


def test_cut_points_apply_to_a_column_as_a_spreadsheet_saves_it():
    cells = pd.Series(["3,5", "NA", "12", None, "10"])
    assert levels(cells, [10]).tolist() == [
        "10 or less",
        "(not given)",
        "over 10",
        "(not given)",
        "10 or less",
    ]
