"""Table 7 of the CLAHE paper: an enhancer fitted on training images and scored on test images."""

import sys
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from benchmark.scoring import Estimate
from benchmark.scoring.resampling import observe, percentile_interval, resample
from datamodules.cases import read_case, to_grey
from datamodules.manifest import Manifest, Sample
from datamodules.splits import Parts
from models.cma_clahe.enhancers import Clahe
from models.cma_clahe.quality import Quality, measure
from models.cma_clahe.search import Search
from models.cma_clahe.study import SEARCHED, EnhancerName, fit_enhancer

MOST_SCORED = 256


def measure_enhancer(
    name: EnhancerName, search: Search, manifest: Manifest, parts: Parts, seed: int
) -> dict[str, Any]:
    """Each scored image's quality and group, and what the search found."""

    def drawn(positions: np.ndarray, count: int) -> list[Sample]:
        return [
            manifest.samples[i] for i in np.random.default_rng(seed).permutation(positions)[:count]
        ]

    print(f"Measuring the enhancer {name}.", file=sys.stderr)
    searched = drawn(parts.train, search.images) if name in SEARCHED else []
    enhance = fit_enhancer(name, search, list(map(_grey, searched)), seed)
    scores, shapes = [], set()
    for sample in drawn(parts.test, MOST_SCORED):
        image = _grey(sample)
        scores.append(asdict(measure(enhance, [image])) | {"group": sample.group})
        shapes.add(image.shape)
    note = ""
    if isinstance(enhance, Clahe):
        counts = sorted(set(map(enhance.effective_clip, shapes)))
        cut = f"{counts[0]}" + f" to {counts[-1]}" * (len(counts) > 1)
        note = f"Clip {enhance.clip:.3g} (OpenCV cuts bins at {cut}), {enhance.tile} tiles a side."
        if searched and (edges := search.edges(enhance)):
            note += f" On the search space's edge: {' and '.join(edges)}."
    return {"scores": scores, "note": note}


def _grey(sample: Sample) -> np.ndarray:
    return to_grey(read_case(sample), sample)


def estimates(scores: list[dict[str, Any]]) -> dict[str, Estimate]:
    """Means over images, with intervals from resampling patients."""
    totals = pd.DataFrame(scores).assign(images=1).groupby("group").sum()

    def means(counts: np.ndarray) -> dict[str, np.ndarray]:
        images = totals["images"].to_numpy() @ counts
        return {
            name: totals[name].to_numpy() @ counts / images for name in ("ssim", "mse", "nrmse")
        }

    resampled = resample(means, len(totals))
    found = {
        name: percentile_interval(value, resampled[name])
        for name, value in observe(means, len(totals)).items()
    }
    mse = found["mse"]
    psnr = Estimate(*(Quality(0, error, 0).psnr for error in (mse.value, mse.high, mse.low)))
    return found | {
        "psnr": psnr if mse.value else Estimate(psnr.value),
        "cases": Estimate(len(scores)),
    }
