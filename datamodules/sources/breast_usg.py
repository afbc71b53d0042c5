"""BrEaST: breast ultrasound with masks and clinical columns, one image per patient."""

from pathlib import Path

from datamodules.manifest import Entry, Exclusion, Listing
from datamodules.readers import values
from datamodules.readers.files import Files
from datamodules.readers.sheets import read_sheet
from datamodules.sources.cards import Options
from datamodules.sources.named import (
    BI_RADS,
    MALIGNANCY,
    NORMAL,
    Dataset,
    Remote,
    find_one,
    meaning,
    on_disk,
    partial_if,
)

LESIONS = 252
UPLOADS = "https://www.cancerimagingarchive.net/wp-content/uploads/"
IMAGES = "BrEaST-Lesions_USG-images_and_masks-Dec-15-2023.zip"
WORKBOOK = "BrEaST-Lesions-USG-clinical-data-Dec-15-2023.xlsx"
# What is known before anyone judges the lesion. The other columns are a radiologist's reading
# of it (shape, margin, BI-RADS...) or its pathology, and would hand a model the answer.
COVARIATES = ("Age", "Tissue_composition", "Signs", "Symptoms")
LEVELS = ("2", "3", "4a", "4b", "4c", "5")


def read(folder: Path, _options: Options) -> Listing:
    sheet = read_sheet(find_one(folder, "BrEaST*.xlsx"), ["CaseID", "Classification"])
    images = find_one(folder, "case*.png").parent
    problems = list(sheet.problems)
    covariates = {name: values.covariate(sheet, name, problems) for name in COVARIATES}
    grades = values.ranks(sheet, "BIRADS", LEVELS, problems=[])  # normal cases have a 1
    pixel_cm = values.numbers(sheet, "Pixel_size", problems)
    rows = list(sheet.records("Image_filename", "Mask_tumor_filename", "Classification"))
    normal = [Path(image).stem for image, _, label in rows if label.casefold() == "normal"]
    entries = on_disk(
        Entry(
            id=Path(image).stem,
            patient=Path(image).stem,
            label=meaning(label, MALIGNANCY, sheet.path),
            origin=Files(images / image, (images / mask,), pixel_mm=10 * (pixel_cm[index] or 0)),
            covariates={name: column[index] for name, column in covariates.items()},
            comparators={BI_RADS: grades[index]},
        )
        for index, (image, mask, label) in enumerate(rows)
        if label.casefold() != "normal"
    )
    return Listing(
        entries=entries,
        problems=problems,
        covariates=COVARIATES,
        comparators={BI_RADS: LEVELS},
        marks=partial_if(len(entries) < LESIONS),
        crop="lesion",
        excluded=Exclusion.of(NORMAL, normal),
    )


DATASET = Dataset(
    name="breast_usg",
    modality="breast ultrasound",
    task="malignancy",
    expected="154 benign and 98 malignant lesions",
    licence="CC BY 4.0",
    citation="Pawłowska et al., BrEaST-Lesions-USG, doi:10.7937/9WKK-Q141",
    landmark="case*.png",
    read=read,
    size="about 70 MB",
    remotes=(
        Remote(
            IMAGES,
            UPLOADS + IMAGES,
            "sha256:c32e49cdfa54042e065582d0cb35978b5fc5e5b5e461b33bf773fb50cfdad355",
        ),
        Remote(WORKBOOK, UPLOADS + WORKBOOK),
    ),
)
