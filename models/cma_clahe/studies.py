"""Table 7: each enhancer, fitted on whole training slices and scored on test slices."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from datamodules.manifest import Manifest
from datamodules.splits import assign
from datamodules.utils.cache import Cache
from datamodules.utils.keys import code_key, content_key
from models.components.study import SPLIT_SETTINGS, Study, StudyInput, StudyResult

MAX_SCORED = 256


def image_quality(row: StudyInput) -> StudyResult:
    from models.cma_clahe.fitting import EnhancerName
    from models.cma_clahe.search import Search

    name, search = row.setting("model.enhancer", EnhancerName), row.setting("model.search", Search)
    manifest = row.manifest
    assert manifest
    key = content_key(
        name,
        asdict(search),
        manifest.fingerprint(),
        asdict(row.split),
        row.seed,
        code_key(__name__),
    )
    found = Cache("image_quality").get(key, lambda: _measure(name, search, manifest, row))
    return StudyResult({"cases": len(found["cases"])}, found["note"], found["cases"])


def _measure(name: Any, search: Any, manifest: Manifest, row: StudyInput) -> dict[str, Any]:
    """Each scored image's quality and group, and what the search found."""
    from models.cma_clahe.enhancers import Clahe
    from models.cma_clahe.fitting import SEARCHED, fit_enhancer, search_slices, whole_slice
    from models.cma_clahe.quality import measure

    print(f"Measuring the enhancer {name}.", file=sys.stderr)
    parts = assign(manifest, row.split)
    training = [manifest.samples[position] for position in parts.train]
    searched = search_slices(training, search, row.seed) if name in SEARCHED else []
    enhance = fit_enhancer(name, search, searched, row.seed)
    cases, shapes = [], set()
    for position in np.random.default_rng(row.seed).permutation(parts.test)[:MAX_SCORED]:
        sample = manifest.samples[position]
        image = whole_slice(sample)
        cases.append(asdict(measure(enhance, [image])) | {"group": sample.group})
        shapes.add(image.shape)
    note = ""
    if isinstance(enhance, Clahe):
        counts = sorted(set(map(enhance.effective_clip, shapes)))
        cut = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        note = (
            f"Clip {enhance.clip:.3g} (OpenCV cuts bins at {cut}), {enhance.tile} tiles per side."
        )
        if searched and (edges := search.edges(enhance)):
            note += f" On the search space's edge: {' and '.join(edges)}."
    return {"cases": cases, "note": note}


def _psnr(means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    from models.cma_clahe.quality import psnr

    return {"psnr": psnr(means["mse"])}


STUDIES = {
    "image_quality": Study(
        image_quality,
        (*SPLIT_SETTINGS, "model.enhancer", "model.search.", "budget.search_trials"),
        needs_data=True,
        measures={"psnr": "PSNR", "ssim": "SSIM", "mse": "MSE", "nrmse": "NRMSE"},
        derive=_psnr,
    )
}
MEASUREMENTS = {
    "clahe_clip": "CLAHE clip",
    "clahe_tile": "CLAHE tile",
    "clahe_effective_clip": "CLAHE effective clip",
}
