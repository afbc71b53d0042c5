"""The audit finds what was planted, and groups do not chain."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from benchmark.cli import main
from datamodules import sources
from datamodules.audit import audit
from datamodules.manifest import Facts
from datamodules.manifest.duplicates import find_groups, thumbnails
from tests.fakes.pictures import lesion, save, write_csv
from tests.fakes.table import write_table
from tests.fakes.volumes import save_dicom


def write_noise(folder, count=120):
    """Rows of image and label for pictures that say nothing of their label."""
    for number in range(count):
        save(folder / f"{number}.png", lesion(number, 0)[0])
    return [[f"{number}.png", number % 2] for number in range(count)]


def findings(folder, header, rows):
    return audit(sources.load(str(write_csv(folder / "t.csv", header, rows)))).findings


def test_sound_data_have_no_findings(tmp_path):
    rows = [[*row, n // 3, "AB"[n // 2 % 2]] for n, row in enumerate(write_noise(tmp_path))]
    assert findings(tmp_path, ["image", "label", "patient", "Site"], rows) == []


def test_shortcuts(tmp_path):
    rows = [[*row, n, ("clinic", "ward")[row[1]]] for n, row in enumerate(write_noise(tmp_path))]
    for number in range(1, 41, 2):
        save(tmp_path / f"{number}.png", lesion(number, 0, (48, 49))[0])
    assert findings(tmp_path, ["image", "label", "patient", "Site"], rows) == [
        "All 20 cases where image size is not 48x48 are positive.",
        "The column 'Site' alone predicts the label with AUROC 1.00.",
    ]


def test_lesion_size_is_scored_as_scikit_learn_scores_it(tmp_path):
    rows = write_noise(tmp_path, 40)
    sides = [3 + number % 7 + 2 * label for number, (_, label) in enumerate(rows)]
    rows = [[*row, 0, 0, side, side] for row, side in zip(rows, sides, strict=True)]
    table = write_csv(tmp_path / "t.csv", ["image", "label", "x", "y", "width", "height"], rows)
    found = {one.name: one.auroc for one in audit(sources.load(str(table))).shortcuts}
    assert found["lesion size"] == pytest.approx(roc_auc_score([row[1] for row in rows], sides))


def test_the_command_lists_leaks_and_draws_a_sheet(tmp_path, capsys):
    card = write_table(tmp_path, patients=8, parts=True)  # cases 0-3 test, 4-7 val, the rest train
    images, table = tmp_path / "images", tmp_path / "cases.csv"
    shutil.copy(images / "000.png", images / "008.png")
    shutil.copy(images / "012.png", images / "014.png")
    Image.open(images / "004.png").point(lambda level: 0.9 * level).save(images / "009.png")
    table.write_text(table.read_text().replace("p001", "[red]p").replace("p005", "[red]p"))
    assert main(["audit", str(card), "--out", str(tmp_path / "out")]) == 0
    record = json.loads((tmp_path / "out" / "audit.json").read_text())
    leaks = record["leaks"]
    assert leaks["identical"] == [["case000", "case008"], ["case012", "case014"]]
    assert leaks["identical_across_parts"] == [["case000", "case008"]]
    assert list(map(sorted, leaks["near_identical_across_parts"])) == [["case004", "case009"]]
    assert leaks["conflicting_labels"] == [["case012", "case014"]]
    assert record["counts"]["positive"] == {"images": 8, "patients": 3, "groups": 3}
    assert "case0" not in " ".join(record["findings"])
    assert "In two parts: [red]p" in capsys.readouterr().out
    assert Image.open(tmp_path / "out" / "contact_sheet.png").width > 1000


def test_without_patients_near_copies_stay_together(tmp_path):
    rows = write_noise(tmp_path, 30)
    Image.open(tmp_path / "0.png").resize((64, 64)).save(tmp_path / "again.jpg", quality=70)
    table = write_csv(tmp_path / "t.csv", ["image", "label"], [*rows, ["again.jpg", 0]])
    groups = Counter(sample.group for sample in sources.load(str(table)).samples)
    assert (len(groups), groups["0.png"]) == (30, 2)


@pytest.mark.parametrize(("ids", "groups"), [("AABB", 2), ("XXXX", 4)])
def test_without_patients_dicom_headers_group_unless_anonymised(tmp_path, ids, groups):
    for number, patient in enumerate(ids):
        path = tmp_path / str(number // 2) / f"{number}.dcm"
        save_dicom(path, lesion(number, 0)[0], PatientID=patient)
    assert len({sample.group for sample in sources.load(str(tmp_path)).samples}) == groups


def group_sizes(pictures):
    facts = [Facts("", one.hex(), thumbnail=one.hex()) for one in map(bytes, np.uint8(pictures))]
    groups = find_groups(list(map(str, range(len(facts)))), facts, patients_unknown=True)
    return thumbnails(facts), sorted(Counter(groups).values())


def test_pictures_that_all_look_alike_are_not_grouped():
    random = np.random.default_rng(0)
    films = random.uniform(20, 235, 256) + random.normal(0, 4, (300, 256))
    rows, sizes = group_sizes([*films, films[0] + random.normal(0, 1, 256)])
    assert (rows @ rows.T).min() > 0.98
    assert sizes == [1] * 299 + [2]


def test_a_chain_of_near_copies_does_not_become_one_group():
    first, last = np.random.default_rng(0).uniform(0, 255, (2, 256))
    assert 10 < group_sizes(np.linspace(first, last, 200))[1][-1] <= 20
