"""`nodulebench report` in a folder that `nodulebench table` wrote."""

import pytest

from benchmark.cli import main
from benchmark.report import Section, Table, kept, publish, publish_entries
from benchmark.report.formats.markup import FILES
from benchmark.scoring import Estimate
from tests.benchmark.report.made_up import write_row

pytestmark = pytest.mark.usefixtures("no_drawing")
TABLE = Section("Table 1", [Table("Rerun", ["Row", "AUROC"], [["net", Estimate(0.9, 0.8, 0.95)]])])


def report(out):
    write_row(out, "net")
    return main(["report", str(out), "--out", str(out)])


def test_the_verdicts_and_their_figures_stay_even_in_a_moved_folder(table, tmp_path):
    table("bt_ll/table3")
    before = {name: (tmp_path / "out" / name).read_text("utf-8").splitlines() for name in FILES}
    assert any("<img" in line for line in before["report.html"])
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert report(moved) == 0
    for name, lines in before.items():
        after = (moved / name).read_text("utf-8")
        assert "Printed and rerun" in after
        assert "Comparison" in after
        assert set(lines) <= set(after.splitlines())


def test_intervals_are_kept_and_a_sweep_shows_only_itself(tmp_path):
    publish_entries([], tmp_path, [TABLE])
    report(tmp_path)
    assert "| net | 0.900 (0.800-0.950) |" in (tmp_path / "results.md").read_text("utf-8")
    publish([write_row(tmp_path, "other")], tmp_path)
    assert "Table 1" not in (tmp_path / "results.md").read_text("utf-8")


def test_damaged_verdicts_stop_the_report_before_it_replaces_anything(tmp_path, capsys):
    publish_entries([], tmp_path, [TABLE])
    (tmp_path / kept.FILE).write_text("[{")
    assert report(tmp_path) == 2
    assert "is damaged" in capsys.readouterr().err
    assert "Table 1" in (tmp_path / "report.html").read_text("utf-8")
