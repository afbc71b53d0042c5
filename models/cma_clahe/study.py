"""Every enhancer by name, and the comparison of Table 7."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from models.cma_clahe.enhancers import FIXED, Clahe
from models.cma_clahe.quality import Quality, measure
from models.cma_clahe.search import Optimiser, Search, cma_es, find_clahe, genetic, particle_swarm

EnhancerName = Literal[
    "identity",
    "wavelet",
    "retinex",
    "cepin",
    "gaussian",
    "nsap",
    "histogram_equalization",
    "clahe_usual",
    "clahe_ga",
    "clahe_pso",
    "clahe_cma_es_psnr",
    "clahe_cma_es",
]
USUAL_CLAHE = Clahe(clip=2.0, tile=8)
SEARCHED: dict[str, Optimiser] = {
    "clahe_ga": genetic,
    "clahe_pso": particle_swarm,
    "clahe_cma_es_psnr": cma_es,
    "clahe_cma_es": cma_es,
}


def fit_enhancer(
    name: EnhancerName, search: Search, training_images: Sequence[np.ndarray], seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    if name not in SEARCHED:
        return USUAL_CLAHE if name == "clahe_usual" else FIXED[name]
    if name == "clahe_cma_es_psnr":
        search = replace(search, weights=(1.0, 0.0, 0.0))
    return find_clahe(SEARCHED[name], search, training_images, seed)


@dataclass(frozen=True)
class StudyRow:
    name: EnhancerName
    quality: Quality
    clahe: Clahe | None


def study(
    training_images: Sequence[np.ndarray],
    scored_images: Sequence[np.ndarray],
    search: Search,
    seed: int,
) -> list[StudyRow]:
    """Searches see the training images only. All images keep their own size."""
    rows = []
    for name in get_args(EnhancerName):
        enhance = fit_enhancer(name, search, training_images, seed)
        clahe = enhance if isinstance(enhance, Clahe) else None
        rows.append(StudyRow(name, measure(enhance, scored_images), clahe))
    return rows
