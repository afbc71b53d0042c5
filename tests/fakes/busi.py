"""BUSI's layout: 30 benign, 20 malignant and 3 normal images, each beside its masks.

Benign 1 has a second lesion. Benign 30 is a copy of malignant 20, and benign 29 nearly one of 19.
"""

import numpy as np

from tests.fakes.pictures import lesion, save


def write(folder):
    def put(kind, number, image, mask):
        stem = folder / "Dataset_BUSI_with_GT" / kind / f"{kind} ({number})"
        save(stem.with_suffix(".png"), image, "RGB")
        save(stem.with_name(f"{stem.name}_mask.png"), mask, "1")
        return stem

    for kind, label, count in (("benign", 0, 28), ("malignant", 1, 20), ("normal", 0, 3)):
        for number in range(count, 0, -1):
            image, mask = lesion([count, number], label)
            stem = put(kind, number, image, mask & (kind != "normal"))
        if kind == "benign":
            save(stem.with_name(f"{stem.name}_mask_1.png"), np.pad(np.ones((3, 3), bool), (2, 43)))
    put("benign", 30, *lesion([20, 20], 1))
    image, mask = lesion([20, 19], 1)
    put("benign", 29, image + np.eye(48, dtype=np.uint8), mask)
    return folder
