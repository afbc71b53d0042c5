"""What a card leaves out, and that the audit accounts for every case and file."""

import shutil

import pytest

from datamodules import sources
from datamodules.audit import audit
from datamodules.utils.errors import InputError
from tests.fakes import busi
from tests.fakes.pictures import lesion, save, write_csv
from tests.fakes.volumes import save_dicom, save_itk

HEADER = ["patient_id", "nodule", "Rating", "Age"]
CARD = """table: t.csv
columns: {image: "img/{patient_id:03}_{nodule}.png", label: Rating, id: "{patient_id}{nodule}"}
positive: [4, 5]
negative: [1, 2]
covariates: Age
"""


@pytest.fixture
def load(tmp_path):
    rows = [
        [1, "a", 1, 50],
        [1, "b", 5, 50],
        [2, "a", "3.0", "old"],
        [3, "a", 4, 60],
        [4, "a", 2, 70],
    ]
    for number, (patient, nodule, *_) in enumerate(rows):
        save(tmp_path / "img" / f"{patient:03}_{nodule}.png", lesion(number, 0)[0])
    write_csv(tmp_path / "t.csv", HEADER, rows)

    def load(extra):
        (tmp_path / "card.yaml").write_text(CARD + extra)
        return sources.load(str(tmp_path / "card.yaml"))

    return load


def left_out(manifest):
    result = audit(manifest)
    assert all(one.finding in result.findings for one in result.excluded)
    return {one.finding: one.ids for one in result.excluded}


def test_templates_and_exclusions_by_role_or_title(load):
    manifest = load("exclude: {label: 3, ID: [4A, 2a], age: [99]}")
    found = [(one.id, one.patient, one.label, one.where) for one in manifest.samples]
    assert found == [("1a", "1", 0, "row 2"), ("1b", "1", 1, "row 3"), ("3a", "3", 1, "row 5")]
    assert left_out(manifest) == {
        "Left out because the card excludes them by label (3): 1.": ["2a"],
        "Left out because the card excludes them by ID: 1.": ["4a"],
    }
    assert "Values under `exclude: age` that match no case: 1." in audit(manifest).findings


def test_a_padded_number_loses_the_point_that_pandas_adds(load, tmp_path):
    write_csv(tmp_path / "t.csv", HEADER, [["1.0", "a", 1, 50], ["3.0", "a", 4, 60]])
    assert [one.origin.image.name for one in load("").samples] == ["001_a.png", "003_a.png"]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("", "row 4: the label is '3.0'.*`exclude`"),
        ("exclude: {Ratng: 3}", "no column 'Ratng'. It has: Rating"),
        ("exclude: {nodule: [a, b]}", "no cases. Left out because .* by nodule: 5"),
        ("drop: missing", "drop.0: .*'missing_files' or 'conflicting_copies'"),
    ],
)
def test_mistakes_name_the_cause(load, extra, message):
    with pytest.raises(InputError, match=message):
        load(extra)


def test_missing_files_and_conflicting_copies_are_dropped_only_on_request(load, tmp_path):
    images, extra = tmp_path / "img", "exclude: {Rating: 3}\n"
    (images / "004_a.png").unlink()
    with pytest.raises(InputError, match=r"row 6: .*No such file.*`drop: missing_files`"):
        load(extra + "drop: conflicting_copies")
    assert left_out(load(extra + "drop: missing_files")).popitem() == (
        "Left out because their image or mask is missing: 1.",
        ["4a"],
    )
    (images / "004_a.png").write_text("damaged")
    with pytest.raises(InputError, match=r"row 6: 004_a\.png cannot be read"):
        load(extra + "drop: missing_files")
    shutil.copy(images / "003_a.png", images / "004_a.png")
    with pytest.raises(InputError, match=r"under both labels.*`drop: conflicting_copies`"):
        load(extra)
    manifest = load(extra + "drop: [conflicting_copies]")
    assert [one.id for one in manifest.samples] == ["1a", "1b"]
    assert left_out(manifest).popitem()[1] == ["3a", "4a"]


def test_every_file_of_a_class_folder_is_a_case_a_mask_or_counted(tmp_path):
    for number, name in enumerate(["0/IM0001", "0/b.IMA", "1/1.2.840.7"]):
        save_dicom(tmp_path / name, lesion(number, 0)[0])
    save(tmp_path / "1" / "1.2.840.7_mask.png", lesion(2, 0)[1])
    save_itk(tmp_path / "1" / "c.mhd", lesion(3, 0)[0])
    for name in ("0/notes.txt", "1/d.heic", "1/.DS_Store"):
        (tmp_path / name).write_text("no image")
    manifest = sources.load(str(tmp_path))
    found = {one.id: one.facts.has_mask for one in manifest.samples}
    assert found == {"0/IM0001": False, "0/b.IMA": False, "1/1.2.840.7": True, "1/c.mhd": False}
    assert list(left_out(manifest).values()) == [["0/notes.txt", "1/d.heic"], ["1/.DS_Store"]]


def test_busi_as_shipped_and_as_a_folder_with_a_card(tmp_path):
    root = busi.write(tmp_path) / "Dataset_BUSI_with_GT"
    named = sources.load(f"busi={tmp_path}")
    options = {"exclude": {"label": "normal"}, "drop": "conflicting_copies"}
    folder = sources.load(str(root), options=options)
    for manifest in (named, folder):
        assert [len(ids) for ids in left_out(manifest).values()] == [3, 2]
        assert manifest.samples[0].lesion_area == lesion([28, 1], 0)[1].sum() + 9
    assert [one.content for one in named.samples] == [one.content for one in folder.samples]
    pairs = "Near-identical pairs under opposite labels: 1"
    assert f"{pairs} (benign (29) = malignant (19))." in audit(named).findings
    assert f"{pairs}." in audit(folder).findings

    fewer = sources.load(f"busi={tmp_path}", options={"exclude": {"id": "benign (29)"}})
    assert not audit(fewer).leaks.near_conflicts
    with pytest.raises(InputError, match=r"`exclude` names 'site'\. Use one of: id, patient"):
        sources.load(f"busi={tmp_path}", options={"exclude": {"site": "A"}})
