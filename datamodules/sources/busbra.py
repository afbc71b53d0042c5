"""BUS-BRA: breast ultrasound with masks, patients and official folds."""

from pathlib import Path

from datamodules.manifest import Entry, Listing
from datamodules.readers import values
from datamodules.readers.files import Files
from datamodules.readers.sheets import read_sheet
from datamodules.sources.cards import Options
from datamodules.sources.named import (
    BI_RADS,
    MALIGNANCY,
    Dataset,
    find_one,
    meaning,
    on_disk,
    partial_if,
    zenodo,
)
from datamodules.utils.errors import InputError

IMAGES = 1875
TABLE = "bus_data.csv"
LEVELS = ("2", "3", "4", "5")


class BusbraOptions(Options):
    # Which of the publisher's fold files `--protocol official` follows: 5 or 10.
    official_folds: int = 5


def listed(table: Path, folds: dict[str, int]) -> list[Entry]:
    """Every row of the publisher's table. Its stated sizes are sometimes wrong, and unused."""
    sheet = read_sheet(table, ["ID", "Case"])
    rows = sheet.records("ID", "Case", "Pathology", "Device")
    grades = values.ranks(sheet, "BIRADS", LEVELS, problems=[])
    return [
        Entry(
            id=name,
            patient=case,
            label=meaning(pathology, MALIGNANCY, table),
            origin=Files(
                table.parent / "Images" / f"{name}.png",
                (table.parent / "Masks" / f"{name.replace('bus_', 'mask_')}.png",),
            ),
            fold=folds.get(name),
            metadata={"Device": device},
            comparators={BI_RADS: grade},
        )
        for (name, case, pathology, device), grade in zip(rows, grades, strict=True)
    ]


def read(folder: Path, options: BusbraOptions) -> Listing:
    if options.official_folds not in (5, 10):
        raise InputError(f"official_folds is {options.official_folds}. Use 5 or 10.")
    table = find_one(folder, TABLE)
    fold_file = table.with_name(f"{options.official_folds}-fold-cv.csv")
    folds = {}
    if fold_file.is_file():
        # Only kFold: the file's valid_ columns let a patient into training and validation.
        numbers = {str(number): number for number in range(11)}
        rows = read_sheet(fold_file, ["ID", "kFold"]).records("ID", "kFold")
        folds = {name: meaning(fold, numbers, fold_file) for name, fold in rows}
    entries = on_disk(listed(table, folds))
    return Listing(
        entries=entries,
        subgroups=("Device",),
        comparators={BI_RADS: LEVELS},
        marks=partial_if(len(entries) < IMAGES),
    )


DATASET = Dataset(
    name="busbra",
    modality="breast ultrasound",
    task="malignancy",
    expected="1,268 benign and 607 malignant images of 1,064 patients",
    licence="CC BY 4.0",
    citation="Gómez-Flores et al., BUS-BRA, doi:10.1002/mp.16812",
    landmark=TABLE,
    read=read,
    options=BusbraOptions,
    size="about 130 MB",
    remotes=(zenodo(8231412, "BUSBRA.zip", "1f8b2be6476d58fc97bfb5e5a1ea9bab"),),
)
