"""The tables that train nothing: cohorts, coefficients, complexity and image quality."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from benchmark import recipes
from benchmark.report import Figure
from benchmark.scoring import Estimate
from benchmark.sweep import keys
from benchmark.sweep.plan import split_of
from benchmark.tables.declaration import PaperTable
from benchmark.tables.planning import Line
from datamodules.budget import Budget, capped
from datamodules.caching import cached_json
from datamodules.errors import InputError
from datamodules.manifest import Facts, Manifest, Sample
from datamodules.sources import cards, lidc_annotations
from datamodules.splits import PARTS, assign
from datamodules.storage import content_key, source_key


@dataclass(frozen=True)
class Finding:
    """A line's figure for each measure that the study can give, and what a reader must be told."""

    figures: Mapping[str, Estimate]
    note: str = ""


def _exact(figures: Mapping[str, float]) -> Finding:
    return Finding({name: Estimate(value) for name, value in figures.items()})


def _setting(line: Line, key: str, kind: Any) -> Any:
    """A checked part of the config, without the parser that imports torch."""
    try:
        return TypeAdapter(kind).validate_python(recipes.get(line.config, key, {}), extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{'.'.join([key, *map(str, fault['loc'])])}: {fault['msg']}.") from error


def _count(line: Line, manifest: Manifest) -> Finding:
    samples = list(manifest.samples)
    if line.row.of in PARTS:
        positions = getattr(assign(manifest, split_of(line.config)), line.row.of)
        samples = [samples[position] for position in positions]
    patients = len({sample.patient for sample in samples})
    positives = sum(sample.label == 1 for sample in samples)
    return _exact(
        {
            "cases": len(samples),
            "positives": positives,
            "negatives": len(samples) - positives,
            "patients": patients,
            "patient_share": patients / len({sample.patient for sample in manifest.samples}),
        }
    )


def cohort(line: Line) -> Finding:
    assert line.planned
    return _count(line, line.planned.manifest)


def lidc_cohort(line: Line) -> Finding:
    """From the annotations alone: splitting needs ids, patients and labels, and no image."""
    settings = recipes.get(line.config, "data.options") or {}
    options = cards.validate(lidc_annotations.CohortOptions, settings, "data.options")
    no_image: Any = None
    samples = tuple(
        Sample(
            id=nodule.id,
            patient=nodule.patient,
            group=nodule.patient,
            label=label,
            origin=no_image,
            facts=Facts("", ""),
        )
        for nodule, label in lidc_annotations.cohort(options)
    )
    if line.row.of not in ("annotated", "excluded"):
        return _count(line, Manifest(name="lidc", source="lidc", samples=samples))
    labels = [sample.label for sample in samples] if line.row.of == "annotated" else []
    left_out = len(lidc_annotations.nodules()) - len(samples)
    classes = {"negatives": labels.count(0), "positives": labels.count(1)}
    return _exact({"cases": len(labels) + left_out, "indeterminate": left_out, **classes})


def coefficients(line: Line) -> Finding:
    from models.bt_ll.filters import Compensator

    compensator = _setting(line, "model.compensator", Compensator)
    return _exact(
        {
            f"{branch}_{name}": value
            for branch, section in (("lag", compensator.lag), ("edge", compensator.lead))
            for name, value in zip(
                ("b0", "b1", "a0", "a1", "pole"),
                (*section.b, *section.a, section.pole),
                strict=True,
            )
        }
    )


def responses(line: Line, folder: Path) -> list[Figure]:
    """Figures 5 to 8 of the BT-LL paper, at the recipe's own time constants."""
    from models.bt_ll.filters import Compensator
    from models.bt_ll.response import draw_responses

    shipped = recipes.get(recipes.read(recipes.find(line.row.recipe)), "model.compensator")
    compensator = Compensator(**shipped)
    constants = f"T1 = {compensator.t1}, T2 = {compensator.t2}"
    return [
        Figure(path, f"{path.stem.replace('_', ' ')}, at {constants}.")
        for path in draw_responses(compensator, folder)
    ]


def complexity(line: Line) -> Finding:
    def measure() -> dict[str, float]:
        from benchmark.training.parser import RecipeCLI
        from models import cost

        cli: Any = RecipeCLI([recipes.override(line.config, {"trainer.accelerator": "cpu"})])
        return cost.complexity(cli.model.network, cli.datamodule.view.size)

    return _exact(cached_json("complexity", _key(line), measure))


def image_quality(line: Line) -> Finding:
    from benchmark.tables import enhancement
    from models.cma_clahe.search import Search
    from models.cma_clahe.study import EnhancerName

    assert line.planned
    manifest, seed = line.planned.manifest, line.config["seed_everything"]
    name, search = (
        _setting(line, "model.enhancer", EnhancerName),
        _setting(line, "model.search", Search),
    )
    search = replace(
        search, trials=capped(search.trials, _setting(line, "budget", Budget).search_trials)
    )
    parts = assign(manifest, split_of(line.config))
    found = cached_json(
        "image_quality",
        content_key(
            _key(line), manifest.fingerprint(), seed, source_key(Path(enhancement.__file__))
        ),
        lambda: enhancement.measure_enhancer(name, search, manifest, parts, seed),
    )
    return Finding(enhancement.estimates(found["scores"]), found["note"])


def _key(line: Line) -> str:
    flat = recipes.flatten(line.config)
    settings = {key: repr(value) for key, value in flat if key.startswith(reads(line.table))}
    return content_key(settings, keys.model_source_key(line.config))


SPLIT = ("data.split.", "data.options")
# Each study, and the beginnings of the config's keys that can change its figures.
STUDIES: dict[str, tuple[Callable[[Line], Finding], tuple[str, ...]]] = {
    "cohort": (cohort, SPLIT),
    "lidc_cohort": (lidc_cohort, SPLIT),
    "coefficients": (coefficients, ("model.compensator.",)),
    "complexity": (complexity, ("model.", "data.image_size", "budget.image_size")),
    "image_quality": (
        image_quality,
        (*SPLIT, "model.enhancer", "model.search.", "budget.search_trials"),
    ),
}


def reads(table: PaperTable) -> tuple[str, ...]:
    """Training reads every key."""
    return STUDIES[table.declared.study][1] if table.declared.study else ("",)


def study(line: Line) -> Finding:
    assert line.table.declared.study
    return STUDIES[line.table.declared.study][0](line)
