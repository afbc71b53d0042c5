"""The audit finds what was planted, and groups do not chain."""

import csv
import json
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import ExifTags, Image
from sklearn.metrics import roc_auc_score

from benchmark.cli import main
from datamodules import sources
from datamodules.audit import audit
from datamodules.manifest import Facts
from datamodules.manifest.duplicates import find_groups, similar_rows, thumbnails
from tests.fakes.pictures import lesion, save, write_csv
from tests.fakes.table import write_table
from tests.fakes.volumes import save_dicom, save_itk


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


def run_audit(folder, header, rows):
    table = write_csv(folder / "t.csv", header, rows)
    assert main(["audit", str(table), "--out", str(folder / "out")]) == 0
    return json.loads((folder / "out" / "audit.json").read_text())


def test_cases_as_read(tmp_path):
    image, mask = lesion(0, 1, (24, 32))
    save_dicom(tmp_path / "a.dcm", image, PixelSpacing=[0.5, 0.25])
    save_dicom(tmp_path / "b.dcm", image // 2, PixelSpacing=[0.5, 0.5])
    save(tmp_path / "c.png", np.where(mask, 77, 0).astype(np.uint8))
    rows = [["=1+1", "a.dcm", 1, "@p", "c.png"], ["b", "b.dcm", "", "007", ""]]
    rows.append(["c", "c.png", 0, "q", "c.png"])
    record = run_audit(tmp_path, ["id", "image", "label", "patient", "mask"], rows)
    with (tmp_path / "out" / "cases_as_read.csv").open() as file:
        header, first, *others = csv.reader(file)
    assert ",".join(header) == "id,patient,label,width,height,spacing,lesion_area,lesion_mean"
    assert first[:6] == ["'=1+1", "'@p", "1", "32", "24", "0.25x0.5"]
    assert [*map(float, first[6:])] == pytest.approx([mask.sum() / 8, image[mask].mean()])
    assert others == [
        ["b", "007", "", "32", "24", "0.5", "", ""],
        ["c", "q", "0", "32", "24", "", str(mask.sum()), "77"],
    ]
    assert "Images that state no pixel spacing, while others do: 1 of 3." in record["findings"][0]


@pytest.mark.parametrize(
    "name", ["cases_as_read.csv", "label_conflicts.png", "contact_sheet.png", "audit.json"]
)
def test_the_audit_replaces_its_own_files_and_no_others(tmp_path, name):
    rows = write_noise(tmp_path, 4)
    for _ in range(2):
        run_audit(tmp_path, ["image", "label"], rows)
    (tmp_path / "out" / name).write_text("id,patient,label,my notes")
    assert main(["audit", str(tmp_path / "t.csv"), "--out", str(tmp_path / "out")]) == 2
    assert (tmp_path / "out" / name).read_text() == "id,patient,label,my notes"


def test_near_copies_under_opposite_labels_are_shown_side_by_side(tmp_path, capsys):
    rows = write_noise(tmp_path, 30)
    for number in (1, 2):
        Image.open(tmp_path / f"{number}.png").resize((64, 64)).save(tmp_path / f"{number}.jpg")
    record = run_audit(tmp_path, ["image", "label"], [*rows, ["1.jpg", 0], ["2.jpg", 0]])
    assert record["leaks"]["near_conflicts"] == [["1.jpg", "1.png"]]
    assert "1.jpg is negative and 1.png is positive" in capsys.readouterr().out
    sheet = np.asarray(Image.open(tmp_path / "out" / "label_conflicts.png").convert("L"))
    shown = np.asarray(Image.open(tmp_path / "1.png").resize((128, 128)), float)
    for left in (0, 130):
        assert np.abs(sheet[32:160, left : left + 128] - shown).mean() < 4
    run_audit(tmp_path, ["image", "label"], rows)
    assert not (tmp_path / "out" / "label_conflicts.png").exists()


def test_doubtful_cases_are_reported(tmp_path):
    def ct(name, side, spacing=1.0, size=80, hounsfield=40):
        mask = np.zeros((size, size), np.uint8)
        mask[(size - side) // 2 :, (size - side) // 2 :][:side, :side] = 1
        image = np.where(mask, hounsfield, -900).astype(np.int16)
        for suffix, array in (("", image), ("m", mask)):
            save_itk(tmp_path / f"{name}{suffix}.mha", array[None].repeat(2, 0), [spacing] * 3)
        return [name, f"{name}.mha", f"{name}m.mha", name]

    rows = [ct("sound", 9), ct("dot", 1), ct("all", 78), ct("huge", 20, 10.0)]
    rows += [ct("air", 9, hounsfield=-870), ct("patch", 9, size=25)]
    rows.append([*ct("excel", 10)[:3], "2.02301E+11"])
    record = run_audit(tmp_path, ["id", "image", "mask", "patient"], rows)
    words = ["fewer than 4", "over 90%", "over 200 mm", "as air", "rounded", "padding: 1 of 7"]
    for doubt, word, row in zip(record["doubts"], words, [1, 2, 3, 4, 6, 5], strict=True):
        assert word in doubt["finding"]
        assert (doubt["ids"], doubt["finding"] in record["findings"]) == ([rows[row][0]], True)


@pytest.mark.parametrize(("orientation", "doubted"), [(1, []), (3, [["a.jpg"]]), (6, [])])
def test_a_mask_that_fits_a_turned_photo_either_way_is_reported(tmp_path, orientation, doubted):
    image, mask = lesion(0, 1, (24, 32))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(image).save(tmp_path / "a.jpg", exif=exif)
    save(tmp_path / "m.png", mask)
    record = run_audit(tmp_path, ["image", "mask"], [["a.jpg", "m.png"]])
    assert [doubt["ids"] for doubt in record["doubts"]] == doubted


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
    return thumbnails([one.thumbnail for one in facts]), sorted(Counter(groups).values())


def test_pictures_that_all_look_alike_are_not_grouped():
    random = np.random.default_rng(0)
    films = random.uniform(20, 235, 256) + random.normal(0, 4, (300, 256))
    rows, sizes = group_sizes([*films, films[0] + random.normal(0, 1, 256)])
    assert (rows @ rows.T).min() > 0.98
    assert sizes == [1] * 299 + [2]


def test_one_set_of_pictures_can_be_searched_for_anothers():
    random = np.random.default_rng(0)
    pictures = random.uniform(20, 235, (30, 256))[[*range(30), 0, 5, 29, 29]]
    pictures[29] = pictures[0]
    rows, _ = group_sizes(pictures + random.normal(0, 2, pictures.shape))
    assert sorted(similar_rows(rows, known=30)) == [[0, 30], [5, 31], [29, 30]]


def test_a_chain_of_near_copies_does_not_become_one_group():
    first, last = np.random.default_rng(0).uniform(0, 255, (2, 256))
    assert 10 < group_sizes(np.linspace(first, last, 200))[1][-1] <= 20
