"""NODE21's layout: 40 images without nodules and 20 with, of which 5 have two.

Boxes are on both sides of the 70 pixels under which the RNNet-MST paper calls a nodule small.
"""

import numpy as np

from tests.fakes.pictures import box_of, lesion, write_csv
from tests.fakes.volumes import save_itk


def write(folder):
    root = folder / "cxr_images" / "proccessed_data"
    rows = []
    for number in range(60):
        label = int(number < 20)
        name = f"{'cn'[label]}{number:04}.mha"
        image, mask = lesion(number, label, (144, 144))
        save_itk(root / "images" / name, image.astype(np.uint16) * 16, (0.14, 0.14), compress=True)
        boxes = [box_of(mask) if label else (0, 0, 0, 0)] + [(4, 6, 10, 12)] * (number < 5)
        rows += [[height, name, label, width, x, y] for x, y, width, height in boxes]
    header = ["", "height", "img_name", "label", "width", "x", "y"]
    write_csv(root / "metadata.csv", header, [[index, *row] for index, row in enumerate(rows)])
    return folder
