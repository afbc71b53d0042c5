"""What the comparison says of controls, masks, caps and seeds."""

import re

import pandas as pd
import pytest

import nodulebench
from benchmark.report import publish
from tests.benchmark.report.made_up import write_row

pytestmark = pytest.mark.usefixtures("no_drawing")


def tables(out):
    """Each table's title in results.md, and its rows' cells."""
    found = {}
    for block in (out / "results.md").read_text(encoding="utf-8").split("### ")[1:]:
        title, *lines = block.splitlines()
        found[title] = [line.strip("| ").split(" | ") for line in lines if line[:2] == "| "][1:]
    return found


def test_each_method_meets_its_control_in_a_family_of_their_own(tmp_path, capsys):
    skills = {"bt_ll": 0.5, "efficientnet_b3": 3, "rnnet_mst": 3, "resnet50": 2.2, "cdlr": 2}
    publish([write_row(tmp_path, name, skill, folds=3) for name, skill in skills.items()], tmp_path)
    assert "Does the contribution help?" in capsys.readouterr().out
    (answers,) = (rows for title, rows in tables(tmp_path).items() if "contribution" in title)
    assert [(row[0], row[1], row[-1]) for row in answers] == [
        ("rnnet_mst", "resnet50", "yes"),
        ("bt_ll", "efficientnet_b3", "no, it hurts"),
    ]
    tests = pd.read_csv(tmp_path / "comparisons.csv").query("test == 'control'").sort_values("p")
    assert (tests.p_holm / tests.p).tolist() == pytest.approx([2, 1])
    assert tests.difference.gt(0).tolist() == [False, True]


def test_rows_are_sorted_and_those_with_masks_stand_apart(tmp_path):
    rows = [
        write_row(tmp_path, name, skill, uses_mask=name.startswith("size"), remarks=["FID is odd."])
        for name, skill in {"weak": 0, "size1": 1, "strong": 2.5, "size2": 5}.items()
    ]
    publish(rows, tmp_path)
    (alone, plain), (masks, masked), *_ = tables(tmp_path).items()
    assert alone.endswith("Models that see the image alone")
    assert masks.endswith("Models that use lesion masks or boxes")
    assert [(row[0], row[-1]) for row in plain + masked] == [
        ("strong", "best"),
        ("weak", "detectable"),
        ("size2", "best"),
        ("size1", "detectable"),
    ]
    summary, details = (tmp_path / "results.md").read_text(encoding="utf-8").split("in detail")
    assert ("FID is odd." in summary, "FID is odd." in details) == (False, True)


@pytest.mark.parametrize(
    ("seeds", "words"), [(1, "these trained models"), (3, "include the variation")]
)
def test_the_wording_says_what_the_intervals_are_about(tmp_path, capsys, seeds, words):
    publish([write_row(tmp_path, "net", seeds=seeds)], tmp_path)
    assert words in " ".join(capsys.readouterr().out.split())


def test_a_files_own_decisions_count(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("id,label,probability,decision\na,1,0.2,1\nb,1,0.3,1\nc,0,0.1,0\nd,0,0.25,1\n")
    results = nodulebench.report(path, out=tmp_path / "out").set_index("metric")
    assert results.value[["sensitivity", "specificity"]].tolist() == [1, 0.5]
    assert re.search("own decisions", results.threshold["sensitivity"])
