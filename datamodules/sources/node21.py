"""NODE21: chest X-rays with and without nodules. Only the positives have boxes."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Literal

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Listing
from datamodules.readers.cases import Box
from datamodules.readers.files import Files
from datamodules.readers.sheets import read_sheet
from datamodules.readers.values import numbers
from datamodules.sources.cards import Options
from datamodules.sources.named import BINARY, Dataset, meaning, on_disk, partial_if, zenodo
from datamodules.sources.paths import find_all
from datamodules.utils.errors import InputError, refuse

IMAGES = 4882
TABLE = "metadata.csv"


class Node21Options(Options):
    # `boxes` makes a sample of each row of metadata.csv, as the RNNet-MST paper's counts imply:
    # an image with three nodules then counts three times.
    count: Literal["images", "boxes"] = "images"


def listed(table: Path) -> list[Entry]:
    """An entry for each image in the publisher's table, which has a row for each box."""
    sheet = read_sheet(table, ["img_name", "label"])
    problems = list(sheet.problems)
    geometry = [numbers(sheet, name, problems) for name in Box._fields]
    if problems:
        raise refuse(str(table), problems)
    boxes: dict[str, list[Box]] = defaultdict(list)
    for (name, label), *box in zip(sheet.records("img_name", "label"), *geometry, strict=True):
        found = meaning(label, BINARY, table)
        boxes[name] += [Box(*(value or 0 for value in box))] if found else []
    return [
        Entry(
            id=Path(name).stem,
            patient=Path(name).stem,
            label=int(bool(found)),
            origin=Files(table.parent / "images" / name, boxes=tuple(found)),
        )
        for name, found in boxes.items()
    ]


def _by_box(entry: Entry) -> list[Entry]:
    assert isinstance(entry.origin, Files)
    return [
        replace(entry, id=f"{entry.id}#{number}", origin=replace(entry.origin, boxes=(box,)))
        for number, box in enumerate(entry.origin.boxes, 1)
    ] or [entry]


def read(folder: Path, options: Node21Options) -> Listing:
    # The archive has a second table, for the images before the challenge's own preprocessing.
    tables = [table for table in find_all(folder, TABLE) if table.parent.name != "original_data"]
    if not tables:
        raise InputError(
            f"{folder} has no proccessed_data/{TABLE}. Unpack the whole download there."
        )
    entries = on_disk(listed(tables[0]))
    marks = (*partial_if(len(entries) < IMAGES), PATIENTS_UNKNOWN)
    if options.count == "boxes":
        entries = [row for entry in entries for row in _by_box(entry)]
    return Listing(entries=entries, marks=marks, crop="whole")


DATASET = Dataset(
    name="node21",
    modality="chest X-ray",
    task="nodule present",
    expected="3,748 images without and 1,134 with nodules",
    licence="CC BY-NC-ND 4.0: no commercial use, and no sharing of altered copies",
    citation="Sogancioglu et al., NODE21, doi:10.5281/zenodo.5548363",
    landmark=TABLE,
    read=read,
    options=Node21Options,
    size="tens of GB",
    remotes=(zenodo(5548363, "dataset_node21.zip", "0bc7a2f16d6ad41b343bfb568964c6d8"),),
)
