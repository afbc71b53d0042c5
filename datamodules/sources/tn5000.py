"""TN5000: thyroid ultrasound in the Pascal VOC layout, with an official split."""

from pathlib import Path
from xml.etree import ElementTree

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Listing
from datamodules.readers.cases import Box
from datamodules.readers.files import Files
from datamodules.sources.cards import Options
from datamodules.sources.named import BINARY, Dataset, Remote, find_one, meaning, partial_if
from datamodules.sources.paths import find_all
from datamodules.splits import PARTS
from datamodules.utils.errors import InputError
from datamodules.utils.files import read_text

IMAGES = 5000
PICTURES = "JPEGImages"


def read_annotation(path: Path) -> tuple[int, tuple[Box, ...]]:
    """The label and the boxes. The stated size is sometimes wrong, and unused."""
    try:
        nodules = ElementTree.parse(path).findall("object")
        # Only an object's own name is a label: the file's first `name` is its owner's.
        label = max(meaning(one.findtext("name", "").strip(), BINARY, path) for one in nodules)
        corners = [
            [one.findtext(f"bndbox/{edge}", "") for edge in ("xmin", "ymin", "xmax", "ymax")]
            for one in nodules
        ]
        boxes = [list(map(float, edges)) for edges in corners if all(edges)]
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise InputError(
            f"{path} names no nodule ({error}). Restore the publisher's file."
        ) from error
    return label, tuple(Box(x, y, right - x, bottom - y) for x, y, right, bottom in boxes)


def read(folder: Path, _options: Options) -> Listing:
    root = find_one(folder, PICTURES).parent
    lists = {part: root / "ImageSets" / "Main" / f"{part}.txt" for part in PARTS}
    parts = {
        name: part
        for part, path in lists.items()
        if path.is_file()
        for name in read_text(path).split()
    }
    entries, problems = [], []
    for image in find_all(root / PICTURES, "*.jpg"):
        name = image.stem
        try:
            label, boxes = read_annotation(root / "Annotations" / f"{name}.xml")
        except InputError as error:
            problems.append(str(error).removesuffix("."))
            continue
        origin = Files(image, boxes=boxes)
        entries.append(
            Entry(id=name, patient=name, label=label, origin=origin, part=parts.get(name))
        )
    marks = (*partial_if(len(entries) < IMAGES), PATIENTS_UNKNOWN)
    return Listing(
        entries=entries, problems=problems, marks=marks, crop="whole", drop=("conflicting_copies",)
    )


DATASET = Dataset(
    name="tn5000",
    modality="thyroid ultrasound",
    task="malignancy",
    expected="1,426 benign and 3,574 malignant images",
    licence="CC BY 4.0",
    citation="Zhang et al., TN5000, doi:10.1038/s41597-025-05757-4",
    landmark=PICTURES,
    read=read,
    size="about 200 MB",
    remotes=(
        Remote(
            "TN5000_forReview.zip",
            "https://ndownloader.figshare.com/files/52597376",
            "sha256:f513017e2a2c43c1c04e28d1f45e9f89ba6121c18edbedbb2482da7a57f58f88",
        ),
    ),
)
