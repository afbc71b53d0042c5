"""A user's tables, data cards and folders."""

import csv
import io
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from datamodules import sources
from datamodules.readers import sheets, values
from datamodules.utils.errors import InputError
from datamodules.utils.files import read_text
from tests.fakes.pictures import lesion, save

CLEAN = (
    "image,label,patient,Age,Site\n"
    "img/0.png,benign,007,51.5,Zürich\n"
    "img/1.png,malignant,7,,Zürich\n"
    "img/2.png,benign,NA,63,Köln\n"
    "img/3.png,malignant,1e3,70.25,Köln\n"
)
EXPECTED = [
    (0, "007", 51.5, "Zürich"),
    (1, "7", None, "Zürich"),
    (0, "NA", 63, "Köln"),
    (1, "1e3", 70.25, "Köln"),
]
COLUMNS = {"covariates": ["Age"], "subgroups": ["Site"]}


@pytest.fixture
def folder(tmp_path):
    for number in range(4):
        save(tmp_path / "img" / f"{number}.png", lesion(number, number % 2, (16, 16))[0])
    return tmp_path


def load(folder, text, name="t.csv", labelled=True, **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return sources.load(str(folder / name), labelled, options)


def summary(manifest):
    return [(s.label, s.patient, s.covariates["Age"], s.metadata["Site"]) for s in manifest.samples]


def workbook(*pages):
    book = Workbook()
    for rows in pages:
        page = book.create_sheet(f"page {len(book.sheetnames)}")
        for row in rows:
            page.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        "Lung study, 2026\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace(",", " , ").replace("\n", ",,\n"),
        CLEAN.replace("image,label,patient,Age", "IMAGE,Label,Patient ID,age"),
        CLEAN.replace("img/", "IMG\\").replace("benign", "Benign"),
        CLEAN.replace("benign", "0.0").replace("malignant", "1").replace(",,", ",n/a,"),
        CLEAN.replace("benign", "FALSE").replace("malignant", "TRUE").replace("63,K", "63,k"),
    ],
    ids=range(13),
)
def test_ordinary_variants_give_the_clean_result(folder, text):
    assert summary(load(folder, text, **COLUMNS)) == EXPECTED


def test_a_workbook_gives_the_clean_result(folder):
    rows = [line.split(",") for line in CLEAN.splitlines()]
    rows[1][3], rows[2][2], rows[3][3] = 51.5, 7.0, 63
    data = workbook([["About this study"]], [["Title"], [], *([None, *row] for row in rows)])
    assert summary(load(folder, data, "t.XLSX", **COLUMNS)) == EXPECTED
    with pytest.raises(InputError, match=r"sheets \['page 1', 'page 2'\]"):
        load(folder, workbook(rows[:2], rows), "t.xlsx")
    assert len(load(folder, workbook(rows[:2], rows), "t.xlsx", sheet="Page 2").samples) == 4


def test_all_problems_come_together_by_row(folder):
    (folder / "img" / "3.png").write_text("not a picture")
    text = CLEAN.replace("0.png", "9.png").replace("NA,63", ",old").replace("nt,7,", "t,7,")
    with pytest.raises(InputError) as raised:
        load(folder, "A title\n" + text, **COLUMNS)
    expected = [
        "has 5 problems",
        f"row 3: {folder}/img/9.png: No such file",
        "row 4: the label is 'malignat'",
        "row 5: Age is 'old'",
        "row 5: patient is empty",
        "row 6: 3.png cannot be read",
    ]
    for line, part in zip(str(raised.value).splitlines(), expected, strict=True):
        assert part in line


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("malignant", "benign", "one class only: all 4 cases are negative"),
        ("1.png", "0.png", "row 2 and row 3 hold one image under both labels"),
        ("51.5", "51,5", "row 2: it has 6 cells under a header of 5"),
        ("51.5", '"1,234"', "may be 1.234 or 1234"),
        ("51.5", "1e999", "row 2: Age is '1e999'"),
        ("63,Köln", '63,"Köln', "row 4: a quote is never closed"),
        ("image", "file", "no header with the columns 'image' and 'label'.*'file'"),
        ("Site", "age", "2 columns named 'Age'"),
        ("Site", "Sites", "no column 'Site'. It has: Sites"),
        ("patient", "part", "row 2: part is '007'"),
        ("Age", "x", "no column 'Age'"),
        (CLEAN, "", "no header"),
    ],
)
def test_bad_tables_name_the_cause(folder, old, new, message):
    with pytest.raises(InputError, match=message):
        load(folder, CLEAN.replace(old, new), **COLUMNS)


def test_labels_that_are_not_plain_need_a_card(folder):
    text = CLEAN.replace("benign", "cyst").replace("malignant", "cancer")
    for options in ({}, {"positive": "cancre"}):
        with pytest.raises(InputError, match=r"labels \['cancer', 'cyst'\].*`positive: LABEL`"):
            load(folder, text, **options)
    assert [s.label for s in load(folder, text, positive="Cancer").samples] == [0, 1, 0, 1]
    three = text.replace("cyst,NA", "scar,NA")
    with pytest.raises(InputError, match="row 4: the label is 'scar'"):
        load(folder, three, positive="cancer")
    listed = load(folder, three, positive="cancer", negative=["cyst", "scar"])
    assert [s.label for s in listed.samples] == [0, 1, 0, 1]


def test_new_cases_need_no_labels(folder):
    manifest = load(folder, "image\nimg/0.png\nimg/1.png\n", labelled=False)
    assert [(s.id, s.label) for s in manifest.samples] == [("img/0.png", None), ("img/1.png", None)]
    assert manifest.marks == ("patients unknown",)


def test_two_lesions_of_one_image_are_cropped_apart(folder):
    text = "image,label,x,y,width,height\nimg/0.png,0,1,1,4,5\nimg/0.png,1,9,9.5,12,3\n"
    manifest = load(folder, text)
    assert manifest.crop == "lesion"
    found = [(s.id, s.group, s.facts.lesion_side, s.facts.box_clipped) for s in manifest.samples]
    assert found == [("img/0.png", "img/0.png", 4, False), ("img/0.png#2", "img/0.png", 3, True)]


@pytest.mark.parametrize("place", ["0.32,0.3,0.27,0.35", "0.32,0.3,,"])
def test_fractions_of_the_picture_are_not_taken_for_pixels(folder, place):
    with pytest.raises(InputError, match=r"row 2: .* fractions of the picture"):
        load(folder, f"image,x,y,width,height\nimg/0.png,{place}\n", labelled=False)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(["≤5 mm", "µ", "°", "±", "é", "²", "中", "€", ",", "n0,0\n", " "])))
def test_valid_utf8_is_read_as_utf8(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "symbols.csv"
    path.write_bytes((text := "id,label\n" + "".join(pieces)).encode())
    assert read_text(path) == text


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_ROWS", "3 rows"), ("MAX_BYTES", "limit is 3")]
)
def test_limits(folder, monkeypatch, limit, message):
    monkeypatch.setattr(sheets, limit, 3)
    with pytest.raises(InputError, match=message):
        load(folder, CLEAN)


CARD = "table: t.csv\npositive: yes\ncolumns: {label: Cancer}\ncovariates: Age\nsubgroups: [Site]\n"


@pytest.fixture
def carded(folder):
    text = CLEAN.replace("label", "Cancer").replace("benign", "no").replace("malignant", "yes")
    (folder / "t.csv").write_bytes(text.encode())
    return folder


@pytest.mark.parametrize(
    "card",
    [
        CARD,
        CARD.replace("\n", "\r\n").encode("utf-8-sig"),
        CARD.replace("table: t.csv", "---\nTable: .\\T.csv") + "window:\n",
    ],
)
def test_cards_as_people_write_them(carded, card):
    manifest = load(carded, card, "study.yml")
    assert (manifest.name, summary(manifest)) == ("study", EXPECTED)


@pytest.mark.parametrize(
    ("card", "message"),
    [
        (CARD + "windw: [0, 1]", "windw is not an option. Use window"),
        (CARD + "window: [40, -600]", "window: give the lowest and the highest"),
        (CARD + "positive: no", "positive is set twice .line 6"),
        (CARD + "\tcrop: whole", "not valid YAML.*line 6"),
        (CARD.replace("Age", "cancer"), "the label cannot be a covariate"),
        (CARD.replace("t.csv", "u.csv"), "u.csv does not exist"),
        ("source: lidk", "no data set named 'lidk'. Use lidc"),
        ("positive: yes", "must name either"),
    ],
)
def test_bad_cards_name_the_cause(carded, card, message):
    with pytest.raises(InputError, match=message):
        load(carded, card, "study.yaml")


def sort_into(folder, *names):
    for number, name in enumerate(names):
        (folder / "sorted" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "img" / f"{number}.png", folder / "sorted" / name)
    return str(folder / "sorted")


def test_a_folder_for_each_class(folder):
    names = ("Benign/a.png", "Benign/a_mask.png", "malignant/b.PNG", "malignant/._b.png")
    manifest = sources.load(sort_into(folder, *names))
    found = [(s.id, s.label, s.facts.has_mask) for s in manifest.samples]
    assert found == [("Benign/a.png", 0, True), ("malignant/b.PNG", 1, False)]
    assert not manifest.has_masks


def test_folders_for_parts_and_patients(folder):
    names = ("test/1/c/1.png", "train/0/a/1.png", "train/0/a/2.png", "train/0/b/1.png")
    found = [(s.part, s.label, s.group) for s in sources.load(sort_into(folder, *names)).samples]
    assert found == [("test", 1, "c"), ("train", 0, "a"), ("train", 0, "a"), ("train", 0, "b")]


def test_a_folder_of_masks_is_not_taken_for_cases(folder):
    with pytest.raises(InputError, match=r"0/masks/a\.png looks like a mask"):
        sources.load(sort_into(folder, "0/images/a.png", "0/masks/a.png", "1/images/b.png"))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.text("aZ09 é\"',;|.-_=", min_size=1, max_size=8).map(lambda text: f"x{text}x"),
            st.integers(-(10**6), 10**6).map(lambda number: number / 100),
        ),
        min_size=1,
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from(".,"),
)
def test_what_a_csv_writer_writes_is_read_back(
    tmp_path_factory, rows, delimiter, encoding, quoting, mark
):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        lines = [(name, str(size).replace(".", mark)) for name, size in rows]
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("name", "size"), *lines])
    sheet = sheets.read_sheet(path, ["name", "size"])
    sizes = values.numbers(sheet, "size", sheet.problems)
    assert (list(zip(sheet.column("name"), sizes, strict=True)), sheet.problems) == (rows, [])
