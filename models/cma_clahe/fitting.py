"""Every enhancer of Table 7 by name, with its search where it has one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from datamodules.manifest import Sample
from datamodules.readers.cases import read_slice, to_grey
from models.cma_clahe.enhancers import FIXED, Clahe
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


def whole_slice(sample: Sample) -> np.ndarray:
    """What an enhancer sees: 8-bit grey, before any crop or resize."""
    return to_grey(read_slice(sample.origin), sample.window)


def search_slices(samples: Sequence[Sample], search: Search, seed: int) -> list[np.ndarray]:
    """The training slices that a search scores each trial on."""
    chosen = np.random.default_rng(seed).permutation(len(samples))[: search.images]
    return [whole_slice(samples[index]) for index in chosen]


def fit_enhancer(
    name: EnhancerName, search: Search, training_images: Sequence[np.ndarray], seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    if name not in SEARCHED:
        return USUAL_CLAHE if name == "clahe_usual" else FIXED[name]
    if name == "clahe_cma_es_psnr":
        search = replace(search, weights=(1.0, 0.0, 0.0))
    return find_clahe(SEARCHED[name], search, training_images, seed)
