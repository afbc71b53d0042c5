"""Some of lidc_sim as PNG files and a table with parts, which both sides can read."""

import numpy as np
import pandas as pd
from PIL import Image

from datamodules import sources
from datamodules.preprocess.prepare import View, prepare


def write_subset(folder, train, held_out):
    """A quarter of each part is malignant. Repeats beyond lidc_sim's size get their own noise."""
    manifest, random = sources.load("lidc_sim"), np.random.default_rng(0)
    images = prepare(manifest, View(128)).images
    labels = np.array([sample.label for sample in manifest.samples])
    folder.mkdir(parents=True)
    rows = []
    for number, part in enumerate(["train"] * train + ["val"] * held_out + ["test"] * held_out):
        label = int(number % 4 == 0)
        candidates = np.flatnonzero(labels == label)
        source = images[candidates[(number // 4 if label else number) % len(candidates)]]
        pixels = (source + random.normal(0, 2, source.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png")
        rows.append({"image": f"{number}.png", "label": label, "patient": number, "part": part})
    pd.DataFrame(rows).to_csv(folder / "subset.csv", index=False)
    return folder / "subset.csv"
