"""Pixels are never mixed with mm, and a stored run sees new scans as it saw its own."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from pytorch_lightning import Trainer

import nodulebench
from benchmark.cli import main
from benchmark.runs import store
from datamodules.utils.errors import UnsupportedError
from models.base import Model
from tests import tiny as runs
from tests.fakes.pictures import lesion, write_csv
from tests.fakes.scans import Scan, chest, save_nifti
from tests.fakes.volumes import save_dicom

pytestmark = [
    pytest.mark.usefixtures("tiny"),
    pytest.mark.filterwarnings("ignore:.*are not new"),
]


def write_cases(folder, spacings):
    """The same 32 pictures, which take these spacings in turn, two at a time."""
    rows = []
    for number in range(32):
        image, mask = lesion(number, number % 2)
        spacing = spacings[number // 2 % len(spacings)]
        save_dicom(folder / f"{number}.dcm", image, PixelSpacing=[spacing] * 2)
        save_dicom(folder / f"{number}m.dcm", mask.astype(np.uint8))
        rows.append([f"{number}.dcm", f"{number}m.dcm", number % 2])
    return write_csv(folder / "t.csv", ["image", "mask", "label"], rows)


@pytest.fixture
def tables(tmp_path):
    spacings = {"mm": [0.25], "pixels": [0], "mixed": [0.25, 0], "coarse": [2.0]}
    return {name: write_cases(tmp_path / name, own) for name, own in spacings.items()}


def logits(run, table):
    return nodulebench.load(run.folder).predict(table).logit.to_numpy()


@pytest.mark.parametrize(("trained", "applied"), [("mm", "pixels"), ("pixels", "mm")])
def test_lesion_size_refuses_other_units(tables, tmp_path, capsys, trained, applied):
    run, out = runs.fit("lesion_size", tables[trained], tmp_path / "runs"), tmp_path / "out"
    assert main(["apply", str(run.folder), f"--data={tables[applied]}", f"--out={out}"]) == 2
    message = f"were in {trained} in its training data, and are in {applied}"
    assert message in capsys.readouterr().err
    assert not out.exists()
    model = Model.load_from_checkpoint(run.folder / store.CHECKPOINT)
    data = nodulebench.create_datamodule("lesion_size", tables[applied])
    with pytest.raises(UnsupportedError, match=message):
        Trainer(logger=False, enable_progress_bar=False).predict(model, datamodule=data)


def test_a_card_can_supply_the_spacing(tables, tmp_path):
    run = runs.fit("lesion_size", tables["mm"], tmp_path / "runs")
    pd.read_csv(tables["pixels"]).assign(Size=0.25).to_csv(tables["pixels"], index=False)
    card = tmp_path / "card.yaml"
    card.write_text(f"table: {tables['pixels']}\ncolumns: {{pixel_mm: Size}}")
    assert logits(run, card) == pytest.approx(logits(run, tables["mm"]))


def test_mixed_units_skip_what_needs_lengths(tables, tmp_path):
    recipes = ["lesion_size", "thumbnail_neighbour"]
    results = nodulebench.bench(recipes=recipes, data=tables["mixed"], out=tmp_path / "out")
    assert set(results.recipe[results.value.notna()]) == {"thumbnail_neighbour"}
    assert "only some images" in (tmp_path / "out" / "results.csv").read_text()
    options = {"crop": "lesion", "field_of_view": 10}
    data = nodulebench.create_datamodule("thumbnail_neighbour", tables["mixed"], options=options)
    with pytest.raises(UnsupportedError, match="a crop's side is in mm"):
        data.setup()


def test_a_crop_in_mm_is_not_cut_in_pixels(tables, tmp_path):
    crop = '--data.options={"crop": "lesion", "field_of_view": 10}'
    run = runs.fit("thumbnail_neighbour", tables["mm"], tmp_path / "runs", crop)
    with pytest.raises(UnsupportedError, match="sees crops of a set side"):
        logits(run, tables["pixels"])


def test_the_strong_baseline_leaves_out_an_area_that_it_cannot_compare(tables, tmp_path):
    in_mm, in_pixels, mixed = (
        runs.fit("strong_baseline", tables[name], tmp_path / "runs")
        for name in ("mm", "pixels", "mixed")
    )
    assert any("without the lesion's area" in note for note in mixed.record.notes)
    assert logits(mixed, tables["mm"]) == pytest.approx(logits(mixed, tables["coarse"]))
    assert (logits(in_mm, tables["coarse"]) > logits(in_mm, tables["mm"])).all()
    with pytest.warns(UserWarning, match="only measures that need no units were used"):
        fine, coarse = (logits(in_pixels, tables[name]) for name in ("mm", "coarse"))
    assert fine == pytest.approx(coarse)
    assert fine[1::2].min() > fine[0::2].max()


def write_scans(folder, flips):
    folder.mkdir()
    affine = chest()[0].affine
    for number in range(24):
        image, mask = lesion(number, number % 2)
        for name, plane in ((number, image * np.int16(4) - 900), (f"{number}m", np.uint8(mask))):
            save_nifti(
                folder / f"{name}.nii", Scan(np.array([0 * plane, plane]), affine).flipped(flips)
            )
    rows = [[f"{number}.nii", f"{number}m.nii", number % 2] for number in range(24)]
    return write_csv(folder / "t.csv", ["image", "mask", "label"], rows)


def as_format_1(run):
    """That format read scans as stored, and did not record it."""
    checkpoint = torch.load(run.folder / store.CHECKPOINT, weights_only=True)
    for name in ("units", "orientation", "fixed_crop"):
        del checkpoint["saw"][name]
    checkpoint["config"]["data"]["options"] = None
    torch.save(checkpoint, run.folder / "old.ckpt")
    return run.folder / "old.ckpt"


@pytest.mark.parametrize("flips", [(0, 0, 0), (0, 1, 0)])
def test_a_run_of_format_1_sees_scans_as_it_did(tmp_path, capsys, flips):
    own, standard = write_scans(tmp_path / "own", flips), write_scans(tmp_path / "lps", (0, 0, 0))
    as_stored = '--data.options={"orientation": "stored"}'
    run = runs.fit("thumbnail_neighbour", own, tmp_path / "runs", as_stored)
    expected, checkpoint = runs.logits(run), as_format_1(run)

    def agrees(table):
        out = f"--out={tmp_path / 'out'}"
        assert main(["predict", f"--ckpt_path={checkpoint}", f"--data.source={table}", out]) == 0
        (path,) = (tmp_path / "out").rglob(store.PREDICTIONS)
        return np.allclose(pd.read_csv(path, index_col="id").logit[expected.index], expected)

    assert agrees(own)
    assert agrees(standard) == (not any(flips))
    if not any(flips):  # its training data show that it expects the standard orientation
        assert agrees(write_scans(tmp_path / "ras", (0, 1, 1)))
    assert "as they are stored" not in capsys.readouterr().err
    assert agrees(shutil.move(own.parent, tmp_path / "moved") / own.name)
    assert "as they are stored" in capsys.readouterr().err
