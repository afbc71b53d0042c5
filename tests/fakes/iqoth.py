"""IQ-OTH/NCCD's layout: 30 benign and 40 malignant files, 4 of them byte copies."""

import shutil

from tests.fakes.pictures import lesion, save


def write(folder):
    root = folder / "The IQ-OTHNCCD lung cancer dataset"
    for kind, label, count in (("Bengin", 0, 28), ("Malignant", 1, 38), ("Normal", 0, 2)):
        paths = [root / f"{kind} cases" / f"{kind} case ({n + 1}).jpg" for n in range(count + 2)]
        for number, path in enumerate(paths[:count]):
            save(path, lesion([count, number], label)[0], "RGB")
        for original, copy in zip(paths, paths[count:], strict=False):
            shutil.copy(original, copy)
    return folder
