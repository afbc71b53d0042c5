"""BUSI: breast ultrasound with masks, one folder per class and no patient ids."""

from pathlib import Path

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Exclusion, Listing
from datamodules.readers.files import Files
from datamodules.sources.cards import Options
from datamodules.sources.folder import find_masks
from datamodules.sources.named import MALIGNANCY, NORMAL, Dataset, Remote, find_one, partial_if
from datamodules.sources.paths import find_all

LESIONS = 437 + 210
LANDMARK = "malignant/malignant (*).png"


def read(folder: Path, _options: Options) -> Listing:
    root = find_one(folder, LANDMARK).parents[1]
    images = {name: find_all(root / name, f"{name} (*).png") for name in (*MALIGNANCY, "normal")}
    masks = find_masks([file for name in MALIGNANCY for file in find_all(root / name, "*.png")])
    entries = [
        Entry(
            id=image.stem,
            patient=image.stem,
            label=label,
            origin=Files(image, masks.get(image) or (image.with_stem(f"{image.stem}_mask"),)),
        )
        for name, label in MALIGNANCY.items()
        for image in images[name]
    ]
    return Listing(
        entries=entries,
        marks=(*partial_if(len(entries) < LESIONS), PATIENTS_UNKNOWN),
        crop="lesion",
        excluded=Exclusion.of(NORMAL, [image.stem for image in images["normal"]]),
        drop=("conflicting_copies",),
    )


DATASET = Dataset(
    name="busi",
    modality="breast ultrasound",
    task="malignancy",
    expected="437 benign and 210 malignant images",
    licence="Public for research, with a citation",
    citation="Al-Dhabyani et al., BUSI, doi:10.1016/j.dib.2019.104863",
    landmark=LANDMARK,
    read=read,
    size="about 250 MB",
    remotes=(
        Remote(
            "Dataset_BUSI.zip",
            "https://scholar.cu.edu.eg/Dataset_BUSI.zip",
            "sha256:b2ce09f6063a31a73f628b6a6ee1245187cbaec225e93e563735691d68654de7",
        ),
    ),
)
