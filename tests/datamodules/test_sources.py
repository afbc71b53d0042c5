"""The public data sets, each on a fake in its publisher's layout."""

import shutil
from collections import Counter
from dataclasses import fields
from functools import cache
from importlib import import_module

import numpy as np
import pytest

from benchmark.cli import main
from datamodules import sources
from datamodules.audit import audit
from datamodules.preprocess.prepare import View, prepare, render
from datamodules.readers.cases import Box, read_case
from datamodules.readers.dicom import pixels
from datamodules.sources import lidc_sim
from datamodules.sources.lidc_annotations import CohortOptions, cohort
from datamodules.splits import PROTOCOLS, Split, assign, describe, fold_count
from datamodules.utils.errors import InputError, UnsupportedError
from tests.fakes import lidc, tn5000
from tests.fakes.volumes import save_ct_slice

# Negatives, positives, groups, whether all have regions, and the default view.
EXPECTED = {
    "lidc": (16, 16, 32, True, "lesion crop"),
    "iqoth": (30, 40, 66, False, "whole image"),
    "busbra": (40, 40, 40, True, "whole image"),
    "breast_usg": (30, 30, 60, True, "lesion crop"),
    "busi": (29, 19, 47, True, "lesion crop"),
    "luna16": (40, 40, 20, False, "lesion crop"),
    "tn5000": (20, 40, 60, True, "whole image"),
    "node21": (40, 20, 60, False, "whole image"),
}


@pytest.fixture(scope="module")
def fake(tmp_path_factory):
    """A data set's folder, with the fake one level deeper, as archives unpack."""

    @cache
    def folder(name):
        top = tmp_path_factory.mktemp(name)
        import_module(f"tests.fakes.{name}").write(top / "unpacked")
        return top

    return folder


@pytest.fixture
def load(fake):
    return lambda name, **options: sources.load(f"{name}={fake(name)}", options=options)


@pytest.mark.parametrize("name", [name for name in sources.NAMES if name != "lidc_sim"])
def test_each_source_reads_its_layout(load, name):
    manifest = load(name)
    prepared = prepare(manifest, View(16))
    labels = Counter(sample.label for sample in manifest.samples)
    groups = len({sample.group for sample in manifest.samples})
    assert (labels[0], labels[1], groups, manifest.has_regions, prepared.view) == EXPECTED[name]
    assert "partial copy" in manifest.marks
    assert manifest.patients_known == (name not in ("iqoth", "busi", "tn5000", "node21"))
    centres = prepared.images[:, 5:11, 5:11].mean(axis=(1, 2))
    positive = np.array([sample.label for sample in manifest.samples]) == 1
    assert centres[positive].mean() > centres[~positive].mean() + 20


@pytest.mark.parametrize("name", ["lidc", "luna16"])
def test_the_ct_sources_give_a_cube_with_the_lesion_in_its_middle(load, name):
    manifest = load(name)
    planes, volumes = (prepare(manifest, View(25, kind=kind)) for kind in ("planes", "volume"))
    assert np.array_equal(planes.images[:, 0], volumes.images[:, 12])
    if name == "luna16":
        assert (volumes.images[:, 12, 12, 12] > 150).all()
        return
    inside = [
        image[mask > 0].mean()
        for image, mask in zip(volumes.images, volumes.masks, strict=True)
        if mask.any()
    ]
    assert len(inside) > 20
    assert np.median(inside) > 100
    assert volumes.images.max() <= 190  # the scanner's padding is not smeared into the lung
    assert all(sample.facts.cube_padding > 0.8 for sample in manifest.samples)  # two slices


def test_a_lost_lidc_slice_ends_the_cube(tmp_path):
    from tests.fakes.lidc import nodules
    from tests.fakes.volumes import save_ct_slice

    nodule = next(one for one, _ in nodules() if one.thickness == 2.5)
    for number in (-2, -1, 0, 1, 4, 5):
        tissue = np.zeros((512, 512), np.int16)
        save_ct_slice(tmp_path / f"{number}.dcm", tissue, nodule.z + 2.5 * number, nodule.series)
    (sample,) = sources.load(f"lidc={tmp_path}", labelled=False).samples
    assert sample.facts.cube_padding == pytest.approx(1 - 4 * 2.5 / 50, abs=0.03)


def test_simulated_cubes_hold_their_nodules_outlines():
    manifest = sources.load("lidc_sim")
    solid = [s for s in manifest.samples if s.origin.texture == 5 and s.lesion_area > 80][:8]
    for sample in solid:
        image, mask = render(sample, View(50, "lesion", kind="volume"))  # 1 mm voxels
        assert image[mask > 0].mean() > np.median(image[mask == 0]) + 80
        assert mask.sum(axis=(1, 2)).max() == pytest.approx(sample.lesion_area, rel=0.25)
        assert mask.any(axis=(1, 2)).sum() > 3
        assert np.array_equal(image, render(sample, View(50, "lesion", kind="volume"))[0])


def test_presence_and_absence(fake, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NODULEBENCH_DATA", str(tmp_path))
    (tmp_path / "busbra").symlink_to(fake("busbra"))
    (tmp_path / "iqoth").mkdir()
    assert sources.present() == ["busbra"]
    assert sources.absolute("busbra") == f"busbra={tmp_path / 'busbra'}"
    assert sources.parse(str(tmp_path / "busbra")).source == "busbra"
    with pytest.raises(InputError, match="nodulebench download iqoth"):
        sources.load("iqoth")
    assert main(["datasets"]) == 0
    assert capsys.readouterr().out.count("absent") == 7


def test_a_whole_copy_is_not_marked_and_one_image_fewer_is(fake, tmp_path, monkeypatch):
    monkeypatch.setattr("datamodules.sources.busbra.IMAGES", 80)
    copy = shutil.copytree(fake("busbra"), tmp_path / "copy")
    assert sources.load(f"busbra={copy}").marks == ()
    next(copy.rglob("bus_0001-l.png")).unlink()
    assert sources.load(f"busbra={copy}").marks == ("partial copy",)


def test_a_card_sets_a_named_sets_options(fake, tmp_path):
    card = tmp_path / "distinct.yaml"
    card.write_text(f"source: iqoth\nfolder: {fake('iqoth')}\ncopies: drop\n")
    manifest = sources.load(str(card))
    assert (manifest.name, manifest.source, len(manifest.samples)) == ("distinct", "iqoth", 66)
    assert [len(one.ids) for one in manifest.excluded] == [4, 4]


@pytest.mark.parametrize(
    ("name", "options", "tested"),
    [
        ("busbra", {}, [16] * 5),
        ("busbra", {"official_folds": 10}, [8] * 10),
        ("luna16", {}, [8] * 10),
        ("tn5000", {}, [12]),
    ],
)
def test_official_splits(load, name, options, tested):
    manifest = load(name, **options)
    folds = range(fold_count(manifest, PROTOCOLS["official"]))
    tests = [assign(manifest, Split(official=True, fold=fold)).test for fold in folds]
    assert list(map(len, tests)) == tested
    assert all(len({manifest.samples[row].fold for row in test}) == 1 for test in tests)


def test_breast_usg_gives_only_what_is_known_before_the_biopsy(load):
    manifest = load("breast_usg")
    assert manifest.covariates == ("Age", "Tissue_composition", "Signs", "Symptoms")
    ages = [sample.covariates["Age"] for sample in manifest.samples]
    assert (ages.count(None), type(ages[0])) == (8, float)
    assert read_case(manifest.samples[0].origin).spacing == (0.5, 0.5)


def test_node21_never_crops_and_can_count_boxes(load):
    with pytest.raises(UnsupportedError):
        prepare(load("node21"), View(16, "lesion"))
    manifest = load("node21", count="boxes")
    table = describe(manifest, assign(manifest, Split(group="image")))
    assert (len(table), table["label"].sum(), (table["lesion_side"] == 10).sum()) == (65, 25, 5)
    assert table.groupby("patient")["part"].nunique().max() == 1


def test_tn5000s_faulty_files(fake, tmp_path):
    root = shutil.copytree(fake("tn5000") / "unpacked" / "TN5000_forReview", tmp_path / "copy")
    notes = root / "Annotations"
    (notes / "000001.xml").write_text(tn5000.annotation(0, 10.5, 20, 70, 30.25))
    (notes / "000002.xml").write_text("<annotation><object><name>1</name></object></annotation>")
    shutil.copy(root / "JPEGImages" / "000004.jpg", root / "JPEGImages" / "000005.jpg")
    manifest = sources.load(f"tn5000={root}")
    past_the_edge, boxless = manifest.samples[:2]
    assert Box.around(read_case(past_the_edge.origin).region()) == (10, 20, 54, 11)
    assert (boxless.label, boxless.lesion_area) == (1, None)
    result = audit(manifest)
    assert result.clipped_boxes == ["000001"]
    assert "Left out because the same image is under both labels: 2." in result.findings
    (notes / "000003.xml").write_text("<annotation>")
    with pytest.raises(InputError, match=r"000003\.xml names no nodule"):
        sources.load(f"tn5000={root}")


def test_luna16_scores_every_candidate_of_the_test_scans_alone(load):
    balanced, full = load("luna16"), load("luna16", score="all")
    parts = assign(full, Split())
    few, table = describe(balanced, assign(balanced, Split())), describe(full, parts)
    for name in ("train", "val"):
        assert (
            table["id"][table["part"] == name].tolist() == few["id"][few["part"] == name].tolist()
        )
    tested = table[table["part"] == "test"]
    assert tested.groupby("patient").size().tolist() == [8] * 3
    assert tested["coordZ"].between(-200, -155).all()
    assert set(table["subgroup:intensity"][:8]) == {"low"}
    assert set(table["subgroup:intensity"][-8:]) == {"high"}
    assert not balanced.reference
    assert {name: len(rows) for name, rows in full.reference.items()} == {
        "nodules.csv": 60,
        "excluded.csv": 20,
    }
    images = prepare(full, View(41), parts.used).images
    assert np.flatnonzero(images[:, 20, 20] > 150).tolist() == parts.used.tolist()


def test_lidc_decodes_only_each_nodules_slice(fake, tmp_path, monkeypatch):
    decoded, decode = [], pixels.pixel_array
    monkeypatch.setattr(
        pixels, "pixel_array", lambda p, **kw: decoded.append(p.name) or decode(p, **kw)
    )
    copy = shutil.copytree(fake("lidc"), tmp_path / "copy")
    manifest = sources.load(f"lidc={copy}")
    assert decoded == ["1-2.dcm"] * 32
    case = read_case(manifest.samples[0].origin)
    assert case.pixels.min() == -1024
    assert np.array_equal(case.pixels == 40, case.mask)

    first, second = manifest.samples[:2]
    first.origin.file.unlink()
    nodule = next(nodule for nodule, _ in lidc.nodules() if nodule.id == second.id)
    repeat = second.origin.file.with_name("0.dcm")
    save_ct_slice(repeat, np.zeros((512, 512)), nodule.z, nodule.series, number=9)
    damaged = sources.load(f"lidc={copy}")
    assert damaged.samples[0] == second
    assert [(one.reason, one.ids) for one in damaged.excluded] == [
        ("their series lacks their slice", [first.id])
    ]
    assert "twice" in damaged.notes[0]


def test_the_cohort_is_the_papers():
    nodules = cohort(CohortOptions())
    assert Counter(label for _, label in nodules) == {0: 781, 1: 292}
    assert len({nodule.patient for nodule, _ in nodules}) == 581
    harder = cohort(CohortOptions(rule="hard", min_readers=3))
    assert min(nodule.readers for nodule, _ in harder) == 3
    assert 0 < min(abs(nodule.malignancy - 3) for nodule, _ in harder) < 0.5


def test_lidc_sim_draws_outlines_and_never_sees_malignancy(monkeypatch):
    some = cohort(CohortOptions())[:12]
    monkeypatch.setattr(lidc_sim, "cohort", lambda _: some)
    manifest = sources.load("lidc_sim")
    assert (manifest.marks, manifest.has_masks, manifest.crop) == (("simulated",), True, "lesion")
    assert "malignancy" not in [field.name for field in fields(lidc_sim.Drawing)]
    for sample in manifest.samples:
        case = read_case(sample.origin)
        assert np.array_equal(case.pixels, read_case(sample.origin).pixels)
        assert case.pixels[case.mask].mean() > np.percentile(case.pixels, 25) + 50
