"""BrEaST's layout: 60 lesions and a normal breast, in RGBA, with the clinical workbook."""

import numpy as np
from openpyxl import Workbook

from tests.fakes.pictures import lesion, save

COLUMNS = (
    "CaseID Image_filename Mask_tumor_filename Pixel_size Age Tissue_composition Signs Symptoms "
    "BIRADS Classification"
)


def write(folder):
    random = np.random.default_rng(0)
    images = folder / "BrEaST-Lesions_USG-images_and_masks"
    book = Workbook()
    book.active.append(COLUMNS.split())
    for case in range(1, 62):
        label, is_normal = case % 2, case == 61
        image, mask = lesion(case, label, (48, 60))
        names = [f"case{case:03}.png", None if is_normal else f"case{case:03}_tumor.png"]
        save(images / names[0], image, "RGBA")
        if not is_normal:
            save(images / names[1], mask, "RGBA")
        clinical = [
            "not available" if case % 7 == 0 else int(random.normal(48 + 14 * label, 8)),
            str(random.choice(["homogeneous: fat", "lactating", "not available"])),
            "palpable" if random.random() < 0.25 + 0.4 * label else "no",
            str(random.choice(["no", "breast injury", "not available"])),
        ]
        kind = "normal" if is_normal else ("benign", "malignant")[label]
        book.active.append([case, *names, 0.05, *clinical, 2 + 3 * label, kind])
    book.save(folder / "BrEaST-Lesions-USG-clinical-data-Dec-15-2023.xlsx")
    return folder
