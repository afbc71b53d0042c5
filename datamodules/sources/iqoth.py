"""IQ-OTH/NCCD: whole CT slices as JPEG, many from each of its unnamed patients."""

import hashlib
from pathlib import Path
from typing import Literal

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Exclusion, Listing
from datamodules.readers.files import Files
from datamodules.sources.cards import Options
from datamodules.sources.named import NORMAL, Dataset, Remote, partial_if
from datamodules.sources.paths import find_all

FILES = 120 + 561
# The publisher spells it "Bengin".
PATTERNS = ("[Bb]en[gi][gi]n cases/*.jpg", "[Mm]alignant cases/*.jpg")


class IqothOptions(Options):
    # `drop` keeps one of each set of byte-identical files: the BT-LL paper's 649 images.
    copies: Literal["keep", "drop"] = "keep"


def read(folder: Path, options: IqothOptions) -> Listing:
    images = [(path, label) for label in (0, 1) for path in find_all(folder, PATTERNS[label])]
    marks = (*partial_if(len(images) < FILES), PATIENTS_UNKNOWN)
    excluded = Exclusion.of(NORMAL, [p.stem for p in find_all(folder, "[Nn]ormal cases/*.jpg")])
    if options.copies == "drop":
        first: dict[tuple[bytes, int], Path] = {}
        for path, label in images:
            first.setdefault((hashlib.sha256(path.read_bytes()).digest(), label), path)
        copies = sorted({path for path, _ in images} - {*first.values()})
        excluded += Exclusion.of("they are copies of another file", [p.stem for p in copies])
        images = [(path, label) for (_, label), path in first.items()]
    entries = [
        Entry(id=path.stem, patient=path.stem, label=label, origin=Files(path))
        for path, label in images
    ]
    return Listing(entries=entries, marks=marks, excluded=excluded)


DATASET = Dataset(
    name="iqoth",
    modality="chest CT",
    task="malignancy",
    expected="120 benign and 561 malignant slices",
    licence="CC BY 4.0",
    citation="Alyasriy and AL-Huseiny, IQ-OTH/NCCD, doi:10.17632/bhmdr45bh2.4",
    landmark=PATTERNS[1],
    read=read,
    options=IqothOptions,
    size="about 200 MB",
    remotes=(
        Remote("IQ-OTHNCCD.zip", "https://data.mendeley.com/public-api/zip/bhmdr45bh2/download/4"),
    ),
)
