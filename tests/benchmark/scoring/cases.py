"""Predictions made straight from arrays."""

import numpy as np
import pandas as pd

from benchmark.scoring.predictions import decide, pool


def predictions(labels, logits, patients=None, name="model", **columns):
    """`logits` may have one row per seed. The threshold is 0.5."""
    ids = [f"{index:06}" for index in range(len(labels))]
    cases = {"id": ids, "label": labels, "part": "test", "fold": 0}
    cases |= {"group": ids if patients is None else patients} | columns
    seeds = [pd.DataFrame(cases | {"logit": seed}) for seed in np.atleast_2d(logits).astype(float)]
    return pool(name, [[decide(seed, 0.5, "test")] for seed in seeds])


def clustered(rng, patients=150, images=4, separation=1.2):
    """A patient's images share a label and most of their noise, whose variance is 1."""
    patient = np.repeat(np.arange(patients), rng.integers(1, 2 * images, patients))
    labels = (rng.random(patients) < 0.4).astype(int)[patient]
    noise = 0.8 * rng.normal(size=patients)[patient] + 0.6 * rng.normal(size=len(patient))
    return labels, separation * (labels - 0.5) + noise, patient
