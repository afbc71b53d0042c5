"""Damaged runs, other versions of the data, and files that are not ours."""

import json
import shutil

import pytest

import nodulebench
from benchmark.cli import main
from benchmark.report import publish
from benchmark.report.document import without_folders
from benchmark.runs import store
from tests import tiny as runs
from tests.benchmark.report.made_up import write_row

pytestmark = pytest.mark.usefixtures("no_drawing")
SHARED = ("results.csv", "comparisons.csv", "results.md", "results.tex", "report.html")


def shared_text(out):
    return "".join((out / name).read_text(encoding="utf-8") for name in SHARED)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("name", [store.SPLIT, store.RECORD, store.MEASUREMENTS, store.CONFIG])
@pytest.mark.parametrize("folds", [1, 3])
def test_a_damaged_file_fails_its_own_row_by_name(tmp_path, name, folds):
    write_row(tmp_path, "sound", folds=folds)
    folder = write_row(tmp_path, "broken", folds=folds).runs[0].folder
    truncate(folder / name)
    results = nodulebench.report(tmp_path, out=tmp_path)
    assert results.query("metric == 'auroc'").recipe.tolist() == ["sound"]
    (cause,) = results.query("metric == 'failed'").note
    assert f"{folder.name}/{name} is damaged" in cause
    assert str(tmp_path) not in shared_text(tmp_path)


def test_a_truncated_split_of_format_1_is_not_scored(tmp_path):
    folder = shutil.copytree("tests/stored/format_1", tmp_path / "run")
    lines = (folder / store.SPLIT).read_text().splitlines(keepends=True)
    (folder / store.SPLIT).write_text("".join(lines[: len(lines) // 2]))
    assert nodulebench.report(folder, out=tmp_path).metric.tolist() == ["failed"]


def test_a_damaged_audit_is_named_and_costs_no_result(tmp_path):
    row = write_row(tmp_path, "net")
    row.runs[0].audit.write_text('{"findings": ["Two ima')
    assert not publish([row], tmp_path).attrs["failed"]
    assert "audit.json is damaged" in shared_text(tmp_path)


def test_folds_under_other_libraries_are_not_pooled(tmp_path):
    path = write_row(tmp_path, "net", folds=3).runs[0].folder / store.RECORD
    path.write_text(json.dumps(json.loads(path.read_text()) | {"versions": {"torch": "3.0"}}))
    assert set(nodulebench.report(tmp_path, out=tmp_path).metric) == {"failed"}


def test_versions_of_a_data_set_stand_apart_each_with_its_audit(tmp_path):
    for version in ("old", "new"):
        row = write_row(tmp_path, f"{version}_net", data_version=version, variant=version)
        row.runs[0].audit.write_text(json.dumps({"findings": [f"Audit of the {version}."]}))
    nodulebench.report(tmp_path, out=tmp_path)
    sections = (tmp_path / "results.md").read_text(encoding="utf-8").split("\n## ")
    for version, other in (("old", "new"), ("new", "old")):
        (own,) = (s for s in sections if s.startswith(f"toy (simulated, version {version}) in"))
        assert f"Audit of the {version}." in own
        assert f"{other}_net" not in own


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/dr who/St Mary's/x.png is bad", None),
        ("No space: '/srv/My Scans/2024/a.dcm' (row 3)", "No space: 'a.dcm' (row 3)"),
        ("model.file=/home/me/net.py, 1/2 and/or 3/4", "model.file=net.py, 1/2 and/or 3/4"),
        ("See https://example.org/a/b and docs/x.md", "See https://example.org/a/b and docs/x.md"),
    ],
)
def test_paths_lose_their_folders_and_other_text_stays(text, shown):
    assert without_folders(text) == (shown or "x.png is bad")


def test_files_of_one_name_get_no_absolute_path(tmp_path):
    paths = [tmp_path / site / "run" / "scores.csv" for site in ("a", "b")]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text("id,label,logit\na,1,1\nb,0,0\n")
    names = set(nodulebench.report(paths, out=tmp_path).recipe)
    assert names == {"a/run/scores.csv", "b/run/scores.csv"}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("bench", name) for name in (*SHARED, "folds.csv", "subgroups.csv")),
        ("table", "verdicts.csv"),
        ("report", "results.md"),
        ("apply", "predictions.csv"),
        ("apply", "split.csv"),
        ("audit", "audit.json"),
        ("audit", "contact_sheet.png"),
        ("explain", "heat_maps.png"),
    ],
)
def test_no_command_overwrites_a_users_file(tiny, cases, tmp_path, capsys, command, name):
    run = "tests/stored/format_1"
    arguments = {
        "bench": ["--recipes", "lesion_size", "--data", cases],
        "table": ["bt_ll/table3"],
        "apply": [run, "--data", cases],
        "audit": [cases],
    }.get(command, [run])
    (tmp_path / name).write_text("id,patient,part,label,logit\nmine")
    assert main([command, *map(str, arguments), "--out", str(tmp_path)]) == 2
    assert f"would overwrite {tmp_path / name}" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (tmp_path / name).read_text().endswith("mine")


def test_apply_replaces_its_own_predictions_until_a_user_edits_them(tiny, cases, tmp_path):
    run, out = runs.fit("lesion_size", cases, tmp_path), tmp_path / "new"
    command = ["apply", str(run.folder), "--data", str(cases), "--out", str(out)]
    assert [main(command), main(command)] == [0, 0]
    with (out / store.PREDICTIONS).open("a") as file:
        file.write("mine,,test,1,0,0.5,1\n")
    assert main(command) == 2


@pytest.mark.parametrize("name", [store.PREDICTIONS, store.RECORD, store.CHECKPOINT])
def test_a_sweep_redoes_a_damaged_run_and_names_other_runs(tiny, cases, tmp_path, capsys, name):
    def sweep(recipe):
        return nodulebench.bench(recipe, cases, budget=runs.BUDGET, out=tmp_path, verbose=True)

    before = sweep("lesion_size").query("metric == 'auroc'").value.item()
    (run,) = store.find_runs(tmp_path)
    truncate(run.folder / name)
    assert sweep("lesion_size").query("metric == 'auroc'").value.item() == before
    assert not store.damage(run.folder)
    assert "To report on all" not in capsys.readouterr().out
    sweep("thumbnail_neighbour")
    assert f"To report on all: nodulebench report {tmp_path} --out" in capsys.readouterr().out
