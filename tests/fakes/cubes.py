"""A user's own CT volumes: a card over a CSV file over small cubes, each with a 3-D mask."""

import numpy as np
import yaml
from scipy.ndimage import zoom

from tests.fakes.pictures import write_csv
from tests.fakes.volumes import save_itk

SIDE, SPACING = 24, (1.0, 1.0, 1.5)


def nodule(seed, label, off_centre=False):
    """Hounsfield units and a mask. A positive nodule is larger and denser.

    With `off_centre` the classes differ only by calcium above and below the middle slices.
    """
    random = np.random.default_rng(seed)
    voxels = zoom(random.uniform(-1000, -550, (4, 6, 6)), 4, order=1)
    depth, rows, columns = (
        (axis - (size - 1) / 2) * step
        for axis, size, step in zip(
            np.indices(voxels.shape), voxels.shape, SPACING[::-1], strict=True
        )
    )
    radius = random.uniform(7, 9) if label or off_centre else random.uniform(3, 4.5)
    mask = np.sqrt(depth**2 + rows**2 + columns**2) <= radius
    voxels[mask] = random.normal(100 if label and not off_centre else -250, 30, mask.sum())
    if label and off_centre:
        voxels[mask & (np.abs(depth) > 4)] = 400
    return voxels.astype(np.int16), mask.astype(np.uint8)


def write_cubes(folder, patients=48, parts=False, off_centre=False, first=0):
    """One nodule per patient. Returns the card, cubes.yaml; the table is cubes.csv beside it."""
    rows = []
    for number in range(first, first + patients):
        label = number % 2
        names = [f"{kind}/{number:03}.nii.gz" for kind in ("images", "masks")]
        for name, array in zip(names, nodule(number, label, off_centre), strict=True):
            save_itk(folder / name, array, SPACING, origin=(-10.0, 20.0, 30.0))
        rows.append([f"case{number:03}", *names, ("benign", "malignant")[label], f"p{number}", 60])
        rows[-1] += [("test", "val", "train", "train")[number // 2 % 4]] * parts
    header = ["id", "image", "mask", "label", "patient", "Age"] + ["part"] * parts
    write_csv(folder / "cubes.csv", header, rows)
    (folder / "cubes.yaml").write_text(
        yaml.safe_dump({"table": "cubes.csv", "field_of_view": SIDE})
    )
    return folder / "cubes.yaml"
