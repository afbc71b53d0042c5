"""Running the tables that train nothing: two common kinds, and each paper's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from benchmark.config import papers, recipes
from benchmark.config.budget import effective
from benchmark.config.compose import split_of
from benchmark.config.effects import canonical
from benchmark.config.recipes import Config
from benchmark.runs import keys
from benchmark.scoring import Estimate
from benchmark.scoring.intervals import observe, percentile_interval, resample
from datamodules.manifest import Manifest
from datamodules.utils.cache import Cache
from datamodules.utils.errors import InputError
from datamodules.utils.keys import code_key, content_key
from models.components.study import SPLIT_SETTINGS, Study, StudyInput, StudyResult, count_cases


@dataclass(frozen=True)
class Studied:
    """A row's value for each measure that its study gives, and what a reader must be told."""

    values: Mapping[str, Estimate]
    note: str
    # The number of cases behind the intervals, if there are any.
    resampled_cases: int
    # Each measure in the resamples, which are the same for rows that scored the same cases.
    resampled: Mapping[str, np.ndarray]

    def less(self, other: "Studied", measure: str) -> Estimate | None:
        if self.resampled_cases != other.resampled_cases or measure not in self.resampled:
            return None
        difference = self.values[measure].value - other.values[measure].value
        return percentile_interval(difference, self.resampled[measure] - other.resampled[measure])


def _cohort(row: StudyInput) -> StudyResult:
    assert row.manifest
    return count_cases(row.manifest, row.split, row.of)


def _complexity(row: StudyInput) -> StudyResult:
    config = {section: row.setting(section, dict) for section in ("model", "data")}

    def measure() -> dict[str, float]:
        import torch

        from benchmark.training.parser import RecipeCLI
        from models.components import cost

        with torch.random.fork_rng(devices=[]):
            cli: Any = RecipeCLI([config], seeds=False)
        return cost.complexity(cli.model.network, cli.datamodule.view.size)

    code = keys.model_code_key(config), code_key("models.components.cost")
    return StudyResult(Cache("complexity").get(content_key(canonical(config), code), measure))


STUDIES: dict[str, Study] = {
    "cohort": Study(_cohort, SPLIT_SETTINGS, needs_data=True),
    "complexity": Study(_complexity, ("model.", "data.image_size", "budget.image_size")),
} | papers.declared("STUDIES")


def study_input(config: Config, manifest: Manifest | None, of: str) -> StudyInput:
    in_force = effective(config)

    def setting(key: str, kind: Any) -> Any:
        """Checked without the parser, which imports torch."""
        try:
            return TypeAdapter(kind).validate_python(recipes.get(in_force, key), extra="forbid")
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join([key, *map(str, fault["loc"])])
            raise InputError(f"{place}: {fault['msg']}.") from error

    return StudyInput(setting, manifest, split_of(config), config["seed_everything"], of)


def run(study: Study, row: StudyInput) -> Studied:
    """Means over cases get intervals from resampling patients."""
    result = study.run(row)
    values = {name: Estimate(value) for name, value in result.values.items()}
    if not result.cases:
        return Studied(values, result.note, 0, {})
    by_group = pd.DataFrame(result.cases).groupby("group")
    totals, sizes = by_group.sum(), by_group.size().to_numpy()

    def statistic(counts: np.ndarray) -> dict[str, np.ndarray]:
        means = {name: totals[name].to_numpy() @ counts / (sizes @ counts) for name in totals}
        return {**means, **study.derive(means)}

    resampled = resample(statistic, len(totals))
    values |= {
        name: percentile_interval(value, resampled[name]) if np.isfinite(value) else Estimate(value)
        for name, value in observe(statistic, len(totals)).items()
    }
    return Studied(values, result.note, len(result.cases), resampled)
