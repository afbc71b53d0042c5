"""The image cache, and the index of files behind it."""

import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from datamodules import sources
from datamodules.preprocess.prepare import View, prepare
from datamodules.readers.files import Files
from datamodules.utils.cache import cache_folder
from datamodules.utils.errors import UnsupportedError
from tests.fakes.pictures import lesion, save, write_csv
from tests.fakes.table import write_table
from tests.fakes.volumes import save_itk


@pytest.fixture
def card(tmp_path, monkeypatch):
    monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / "cache"))
    return write_table(tmp_path / "data", patients=2)


def test_images_and_masks_arrive_in_order_and_pickle_as_a_path(card):
    prepared = prepare(sources.load(str(card)), View(48))
    for number in range(4):
        image, mask = lesion(number, number // 2)
        assert np.array_equal(prepared.images[number], image)
        assert np.array_equal(prepared.masks[number], mask)
    assert len(pickled := pickle.dumps(prepared)) < 500
    assert np.array_equal(pickle.loads(pickled).images, prepared.images)


def test_a_ct_crop_keeps_physical_scale(tmp_path):
    """Squares of 10 and 20 mm, at three spacings, one of them in a corner of its slice."""
    rows = []
    for number, (side, spacing, start) in enumerate(
        [(10, (0.5, 0.5), 60), (10, (1.0, 0.5), 0), (20, (1.0, 1.0), 60)]
    ):
        mask = np.zeros((160, 160), np.uint8)
        mask[start:, start:][: int(side / spacing[1]), : int(side / spacing[0])] = 1
        save_itk(tmp_path / f"{number}.mha", np.where(mask, 400, -1000).astype(np.int16), spacing)
        save(tmp_path / f"{number}.png", mask)
        rows.append([f"{number}.mha", f"{number}.png", number % 2])
    table = write_csv(tmp_path / "t.csv", ["image", "mask", "label"], rows)
    prepared = prepare(sources.load(str(table)), View(50, "lesion"))
    for image, mask, half in zip(prepared.images, prepared.masks, (5, 5, 10), strict=True):
        expected = np.pad(np.ones((2 * half,) * 2), 25 - half)
        assert np.array_equal(mask, expected)
        assert np.array_equal(image, 255 * expected)


def test_other_crops_fit_the_lesion(card):
    prepared = prepare(sources.load(str(card)), View(48, "lesion", scaling="minmax"))
    assert prepared.view == "lesion crop"
    assert prepared.masks.mean(axis=(1, 2)) == pytest.approx([np.pi / 9] * 4, abs=0.06)
    assert prepared.images.max(axis=(1, 2)).min() > 240


def test_no_crop_without_regions(tmp_path):
    with pytest.raises(UnsupportedError, match="needs a mask, box or point for every case"):
        prepare(sources.load(str(write_table(tmp_path, 2, masks=False))), View(8, "lesion"))


def test_unchanged_files_are_not_read_again(card, monkeypatch):
    before = prepare(sources.load(str(card)), View(16))
    monkeypatch.delattr(Files, "read")
    assert prepare(sources.load(str(card)), View(16)) == before


def test_the_fingerprint_follows_content_and_not_paths(card, tmp_path):
    manifest = sources.load(str(card))
    moved = shutil.copytree(card.parent, tmp_path / "elsewhere")
    assert sources.load(str(moved / card.name)).fingerprint() == manifest.fingerprint()
    table = moved / "cases.csv"
    table.write_text(table.read_text().replace("benign", "malignant", 1))
    relabelled = sources.load(str(moved / card.name))
    assert relabelled.fingerprint() != manifest.fingerprint()
    assert relabelled.fingerprint([1, 2]) == manifest.fingerprint([1, 2])
    for options in ({"crop": "lesion"}, {"window": [0, 100]}, {"field_of_view": 20}):
        assert sources.load(str(card), options=options).fingerprint() != manifest.fingerprint()


def test_a_file_changed_in_place_is_read_again(card):
    image = save(card.parent / "a.tif", np.full((8, 8), 10, np.uint8))
    table = str(write_csv(card.parent / "t.csv", ["image"], [["a.tif"]]))
    assert prepare(sources.load(table, labelled=False), View(8)).images.max() == 10
    before = image.stat()
    save(image, np.full((8, 8), 20, np.uint8))
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert image.stat().st_size == before.st_size
    assert prepare(sources.load(table, labelled=False), View(8)).images.max() == 20


def test_truncated_cache_files_are_rebuilt(card):
    expected = np.array(prepare(sources.load(str(card)), View(16)).images)
    for file in [*cache_folder("index").glob("*.json"), *cache_folder("prepared").glob("*.u8")]:
        file.write_bytes(file.read_bytes()[:100])
    assert np.array_equal(prepare(sources.load(str(card)), View(16)).images, expected)


def test_two_processes_share_a_cold_cache_without_torch(card):
    script = (
        "import sys; from datamodules import audit, sources\n"
        "from datamodules.preprocess import prepare\n"
        "manifest = sources.load(sys.argv[1]); audit.audit(manifest)\n"
        "print(prepare.prepare(manifest, prepare.View(48)).images.sum(), 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, card]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    total = sum(int(lesion(number, number // 2)[0].sum()) for number in range(4))
    assert [process.communicate()[0] for process in both] == [f"{total} False\n"] * 2
    assert len(list(cache_folder("prepared").glob("*.u8"))) == 1
