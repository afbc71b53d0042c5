"""Tiny pictures for the fakes: easy to learn, and no two of them near-identical."""

import numpy as np
from PIL import Image


def lesion(seed, label, shape=(48, 48)):
    """An 8-bit picture and its mask. A positive lesion is larger and brighter."""
    random = np.random.default_rng(seed)
    blotches = Image.fromarray(random.integers(0, 110, (8, 8), dtype=np.uint8))
    image = np.array(blotches.resize(shape[::-1], Image.Resampling.BILINEAR))
    rows, columns = np.indices(shape)
    row, column = np.array(shape) / 2 + random.uniform(-3, 3, 2)
    radius = min(shape) * (random.uniform(0.2, 0.28) if label else random.uniform(0.09, 0.15))
    mask = np.hypot(rows - row, columns - column) <= radius
    image[mask] = random.integers(0, 40, mask.sum()) + (210 if label else 130)
    return image, mask


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return int(columns.min()), int(rows.min()), int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1


def save(path, array, mode=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(array.astype(np.uint8) * 255 if array.dtype == bool else array)
    (image.convert(mode) if mode else image).save(path)
    return path


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path
