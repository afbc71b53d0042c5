"""Intensity groups: Eq. 1 of the CLAHE paper."""

import numpy as np
import pandas as pd

from datamodules.module import NoduleData
from datamodules.utils.ranks import thirds


def intensity_groups(data: NoduleData) -> np.ndarray:
    """The data set's own, else thirds of patients' mean grey level, cut as in the training part."""
    samples = data.manifest.samples
    if "intensity" in data.manifest.subgroups:
        return np.array([sample.metadata.get("intensity", "") for sample in samples])
    means = pd.Series([image.mean() for image in data.prepared.images])
    means = means.groupby([sample.patient for sample in samples]).transform("mean").to_numpy()
    return thirds(means, means[data.parts.train])
