"""The search for CLAHE's clip limit and tile grid (Sec. 3.4), by CMA-ES, a GA or PSO."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from datamodules.utils.errors import InputError
from models.cma_clahe.enhancers import Clahe
from models.cma_clahe.quality import measure

POPULATION = 8
HIGHEST_PSNR = 100.0  # stands for infinity, which the optimisers cannot rank


@dataclass(frozen=True)
class Search:
    """The search space (Eq. 9) and objective (Eq. 8).

    Args:
        clip: The lowest and highest clip limit.
        tiles: The tile grids to choose from.
        weights: The weights of PSNR, SSIM and NRMSE.
        trials: The settings to try.
        images: The training images that each trial is scored on.
    """

    clip: tuple[float, float] = (0.01, 0.5)
    tiles: tuple[int, ...] = (8, 16, 32, 64)
    weights: tuple[float, float, float] = (1.0, 1.0, 1.0)
    trials: int = 96
    images: int = 64

    def __post_init__(self) -> None:
        counts = min(self.tiles, default=0), self.trials, self.images
        if not 0 < self.clip[0] <= self.clip[1] or min(counts) < 1:
            raise InputError(
                "model.search needs clip as [low, high] above 0, and tiles, trials and images of "
                "1 or more."
            )

    def edges(self, found: Clahe) -> list[str]:
        """The settings whose optimum lies on the edge of the space."""
        slack = 0.02 * (self.clip[1] - self.clip[0])
        on_edge = {
            "clip": min(abs(found.clip - bound) for bound in self.clip) <= slack,
            "tile": found.tile in (min(self.tiles), max(self.tiles)),
        }
        return [name for name, lies_there in on_edge.items() if lies_there]


# Takes a clip and an index into the tiles: an integer keeps their order, which a category loses.
Objective = Callable[[float, int], float]
Optimiser = Callable[[Objective, Search, int], tuple[float, int]]


def find_clahe(
    optimiser: Optimiser, search: Search, images: Sequence[np.ndarray], seed: int
) -> Clahe:
    scores: dict[tuple[int, ...], float] = {}

    def objective(clip: float, tile_index: int) -> float:
        clahe = Clahe(clip, search.tiles[tile_index])
        effect = (clahe.tile, *(clahe.effective_clip(image.shape) for image in images))
        if effect not in scores:
            quality = measure(clahe, images)
            terms = min(quality.psnr, HIGHEST_PSNR), quality.ssim, -quality.nrmse
            scores[effect] = float(np.dot(search.weights, terms))
        return scores[effect]

    clip, tile_index = optimiser(objective, search, seed)
    return Clahe(clip, search.tiles[tile_index])


def cma_es(objective: Objective, search: Search, seed: int) -> tuple[float, int]:
    return _optuna("CmaEsSampler", objective, search, seed=seed, popsize=POPULATION)


def genetic(objective: Objective, search: Search, seed: int) -> tuple[float, int]:
    return _optuna("NSGAIISampler", objective, search, seed=seed, population_size=POPULATION)


def _optuna(
    sampler: str, objective: Objective, search: Search, **settings: float
) -> tuple[float, int]:
    import optuna

    def score(trial: optuna.Trial) -> float:
        clip = trial.suggest_float("clip", *search.clip)
        return objective(clip, trial.suggest_int("tile", 0, len(search.tiles) - 1))

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study(
            direction="maximize", sampler=getattr(optuna.samplers, sampler)(**settings)
        )
        study.optimize(score, n_trials=search.trials)
    finally:
        optuna.logging.set_verbosity(verbosity)
    return study.best_params["clip"], study.best_params["tile"]


def particle_swarm(objective: Objective, search: Search, seed: int) -> tuple[float, int]:
    from pymoo.algorithms.soo.nonconvex.pso import PSO
    from pymoo.optimize import minimize
    from pymoo.problems.functional import FunctionalProblem

    def decode(point: np.ndarray) -> tuple[float, int]:
        clip = float(np.interp(point[0], (0, 1), search.clip))
        return clip, min(int(point[1] * len(search.tiles)), len(search.tiles) - 1)

    problem = FunctionalProblem(2, lambda point: -objective(*decode(point)), xl=0, xu=1)
    return decode(minimize(problem, PSO(POPULATION), ("n_eval", search.trials), seed=seed).X)
