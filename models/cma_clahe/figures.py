"""The paper's Figures 3 (intensity groups) and 4 (each enhancer), on whole training slices."""

from pathlib import Path

import numpy as np

from datamodules.module import NoduleData
from datamodules.preprocess.prepare import Enhance
from datamodules.utils.image_sheet import Tile, save_sheet
from datamodules.utils.ranks import THIRDS
from models.cma_clahe.enhancers import FIXED
from models.cma_clahe.fitting import USUAL_CLAHE, whole_slice
from models.components.intensity import intensity_groups

SLICES_PER_GROUP = 4


def draw(data: NoduleData, name: str, enhance: Enhance, folder: Path) -> None:
    groups, train = intensity_groups(data), data.parts.train
    slices = {
        f"{group.capitalize()} intensity": list(map(whole_slice, data.samples(members)))
        for group in THIRDS
        if len(members := _spread_out(train[groups[train] == group]))
    }
    if not slices:  # the data set's own groups have other names
        return
    pairs = {
        title: [tile for one in own for tile in (Tile(one, "original"), Tile(enhance(one), name))]
        for title, own in slices.items()
    }
    save_sheet(pairs, folder / "intensity_groups.png")
    enhancers: dict[str, Enhance] = {**FIXED, "clahe_usual": USUAL_CLAHE, name: enhance}
    compared = {
        title: [Tile(enhancer(own[0]), caption) for caption, enhancer in enhancers.items()]
        for title, own in slices.items()
    }
    save_sheet(compared, folder / "enhancement.png")


def _spread_out(positions: np.ndarray) -> np.ndarray:
    return positions[:: len(positions) // SLICES_PER_GROUP or 1][:SLICES_PER_GROUP]
