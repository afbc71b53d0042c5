import shutil
import subprocess
import sys

import pandas as pd
import pytest
from scipy.special import expit

from benchmark.cli import main
from benchmark.runs import store
from tests.benchmark.report.made_up import read_csv, results, write_row

pytestmark = pytest.mark.usefixtures("no_drawing")
CLEAN = "id,label,probability\n01,0,0\n1,0,0.6\nNA,1,0.4\nb,1,1\nc,1,0.5\n"


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Run the command in a scratch folder. It gives the exit status and what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_bytes(text.encode())
        status = main(["report", *map(str, arguments), *(f"{name}.csv" for name in files)])
        return status, " ".join("".join(capsys.readouterr()).split())

    return run


def aurocs(tmp_path):
    found = results(tmp_path / "results")
    return {name: row for (name, metric), row in found.items() if metric == "auroc"}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffScores\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "Label,ID,Logit\nmalignant,b,9e2\nBenign,01,-3\nbenign,1,0.4\nmalignant,NA,-1\nmalignant,c,0",
        CLEAN + "d,,0.9\n",
        CLEAN.replace("01,0,0", "01,0,1e-120"),
    ],
    ids=["clean", "spreadsheet", "words", "unlabelled", "tiny"],
)
def test_a_file_without_validation_rows_is_cut_at_a_half(tmp_path, report, text):
    status, output = report(mine=text)
    found = results(tmp_path / "results")
    assert status == 0
    assert float(found["mine", "auroc"]["value"]) == pytest.approx(4 / 6)
    assert [found["mine", cell]["value"] for cell in ("tp", "fn", "fp", "tn")] == list("2111")
    assert "Threshold: 0.5" in output
    assert "Where patients are unknown" in output


def test_replicates_meet_the_same_cases_and_are_averaged(tmp_path, report):
    rows = "a,0,1,one\nb,1,2,one\nc,1,3,one\na,0,2.5,two\nb,1,2,two\nc,1,3,two\n"
    assert report(mine=f"id,label,logit,replicate\n{rows}")[0] == 0
    auroc = aurocs(tmp_path)["mine"]
    assert (auroc["value"], auroc["n"], auroc["seeds"]) == ("0.75", "3", "2")
    status, output = report(mine=f"id,label,logit,replicate\n{rows}d,0,0,two")
    assert status == 2
    assert "tested on different cases" in output


def test_copies_of_an_image_are_resampled_together(report):
    rows = "a,0,1,x\nb,0,2,x\nx,1,3,\nd,1,0,\n"
    output = report(mine=f"id,label,logit,copy_group\n{rows}")[1]
    assert "resamples of 3 groups of related images" in output
    assert "Where patients are unknown" in output


def test_a_files_validation_rows_set_its_threshold_and_are_not_scored(tmp_path, report):
    rows = "a,P1,Validation,0,4\nb,P2,val,1,6\nc,P3,test,0,4.9\nd,P3,test,1,5.1\ne,P4,train,1,0"
    report(mine=f"id,Patient ID,split,label,logit\n{rows}")
    accuracy = results(tmp_path / "results")["mine", "accuracy"]
    assert (accuracy["value"], accuracy["n"], accuracy["marks"]) == ("1", "2", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "b,1,0.2", "row 7: its id is in an earlier row"),
        (CLEAN + "d,2,0.2", "row 7: the label is '2'"),
        (CLEAN + "d,1,20", "row 7: probability is 20"),
        (CLEAN + "d,1,nan", "row 7: probability is 'nan'"),
        (CLEAN + "d,1,high", "row 7: probability is 'high'"),
        (CLEAN + ",1,0.2", "row 7: its id is empty"),
        ("id,label,logit,part\na,1,2,tset", "row 2: its part is unknown"),
        ("id,label,logit,part\na,1,2,val", "no labelled cases"),
        ("id,label,logit\n", "no rows"),
        ("id,label,score\na,1,2", "'logit' or 'probability'"),
        ("", "no header"),
    ],
)
def test_a_bad_file_is_refused_by_row_and_nothing_is_written(tmp_path, report, text, message):
    status, output = report(mine=text)
    assert status == 2
    assert "mine.csv" in output
    assert message in output
    assert "data card" not in output
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("other", "cause"),
    [(CLEAN + "d,1,0.2", "different cases"), (CLEAN.replace("c,1", "c,0"), "different labels")],
)
def test_other_cases_or_labels_are_scored_and_never_paired(tmp_path, report, other, cause):
    _, output = report(mine=CLEAN, yours=other)
    assert f"No paired test against mine: {cause}" in output
    assert set(aurocs(tmp_path)) == {"mine", "yours"}
    assert [row["verdict"] for row in read_csv(tmp_path / "results/comparisons.csv")] == ["refused"]


def test_a_strangers_file_is_matched_to_a_run_by_id(tmp_path, report):
    run = write_row(tmp_path / "sweep", "net").runs[0]
    saved = pd.read_csv(run.folder / store.PREDICTIONS).query("part == 'test'")[::-1]
    theirs = saved[["id", "label"]].assign(probability=expit(saved["logit"]))
    _, output = report("sweep", theirs=theirs.to_csv(index=False))
    mine, other = aurocs(tmp_path).values()
    for column in ("dataset", "value", "ci_low", "ci_high", "marks"):
        assert mine[column] == other[column]
    assert "42 patients" in output
    assert "not detectable" in output


def test_a_files_folds_and_subgroups_are_scored(tmp_path, report):
    rows = [f"{i},{i % 2},{i % 2 if i < 10 else -i},{2 if i < 10 else 10},A" for i in range(14)]
    report(mine="\n".join(["id,label,logit,fold,Subgroup: Site", *rows]))
    folds = pd.read_csv("results/folds.csv").query("metric == 'auroc'")
    assert folds[["fold", "value"]].to_numpy().tolist() == [[2, 1], [10, 0.25]]
    site = read_csv(tmp_path / "results/subgroups.csv")[0]
    assert (site["subgroup"], site["level"], site["n"]) == ("Site", "A", "14")


def test_variants_budgets_and_copies_are_never_pooled(tmp_path, report):
    write_row(tmp_path / "sweep", "net", variant="aaaaaaaa1")
    write_row(tmp_path / "sweep", "net", variant="bbbbbbbb1")
    write_row(tmp_path / "sweep", "net", variant="cccccccc1", budget="paper")
    shutil.copytree("sweep", "copy")
    assert report("sweep", "copy", "sweep")[0] == 0
    assert {name: (row["n"], row["seeds"]) for name, row in aurocs(tmp_path).items()} == {
        f"net ({telling})": ("84", "1") for telling in ("aaaaaaaa", "bbbbbbbb", "paper")
    }


def test_half_finished_folds_are_never_pooled(tmp_path, report):
    runs = write_row(tmp_path / "sweep", "net", folds=3, seeds=2).runs
    (runs[5].folder / store.RECORD).unlink()
    status, output = report("sweep")
    assert (status, aurocs(tmp_path)["net"]["seeds"]) == (0, "1")
    assert "left out 2 runs" in output

    (runs[2].folder / store.RECORD).unlink()
    status, output = report("sweep")
    assert (status, aurocs(tmp_path)) == (1, {})
    assert "only 2 of 3 folds" in output

    status, output = report(runs[1].folder / store.PREDICTIONS)
    assert (status, aurocs(tmp_path)["net"]["n"]) == (0, "78")
    assert "toy (simulated): protocol cv3 fold 1 alone" in output


def test_files_with_one_stem_are_told_apart_by_folder(tmp_path, report):
    for folder in ("ours", "theirs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "predictions.csv").write_text(CLEAN)
    report("ours/predictions.csv", "theirs/predictions.csv", "ours/../ours/predictions.csv")
    assert list(aurocs(tmp_path)) == ["ours/predictions.csv", "theirs/predictions.csv"]


def test_an_input_is_never_overwritten(tmp_path, report):
    status, output = report("--out", tmp_path, results=CLEAN)
    assert status == 2
    assert "would overwrite" in output
    assert (tmp_path / "results.csv").read_text() == CLEAN


@pytest.mark.parametrize(("path", "message"), [("nowhere", "not exist"), (".", "no finished run")])
def test_a_path_without_results_is_refused(report, path, message):
    status, output = report(path)
    assert status == 2
    assert message in output


def test_reporting_imports_nothing_slow():
    code = "import sys, benchmark.report.sources, benchmark.scoring.foreign; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "matplotlib", "sklearn", "scipy.stats"} & set(modules)
