"""The paper's tables that train nothing: its LIDC cohort (Table 2) and coefficients (Table 3)."""

from pathlib import Path
from typing import Any

from datamodules.manifest import Facts, Manifest, Sample
from datamodules.sources import cards, lidc_annotations
from models.bt_ll.filters import Compensator
from models.components.study import SPLIT_SETTINGS, Study, StudyInput, StudyResult, count_cases

BRANCHES = {"lag": "lag", "edge": "lead"}
COEFFICIENTS = ("b0", "b1", "a0", "a1", "pole")


def lidc_cohort(row: StudyInput) -> StudyResult:
    """From the annotations alone: splitting needs ids, patients and labels, and no image."""
    settings = row.setting("data.options", dict | None) or {}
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
    if row.of not in ("annotated", "excluded"):
        return count_cases(Manifest(name="lidc", source="lidc", samples=samples), row.split, row.of)
    labels = [sample.label for sample in samples] if row.of == "annotated" else []
    left_out = len(lidc_annotations.nodules()) - len(samples)
    classes = {"negatives": labels.count(0), "positives": labels.count(1)}
    return StudyResult({"cases": len(labels) + left_out, "indeterminate": left_out, **classes})


def coefficients(row: StudyInput) -> StudyResult:
    compensator, values = row.setting("model.compensator", Compensator), {}
    for branch, attribute in BRANCHES.items():
        section = getattr(compensator, attribute)
        for name, value in zip(COEFFICIENTS, (*section.b, *section.a, section.pole), strict=True):
            values[f"{branch}_{name}"] = value
    return StudyResult(values)


def responses(row: StudyInput, folder: Path) -> dict[Path, str]:
    """Figures 5 to 8."""
    from models.bt_ll.figures import draw_responses

    compensator = row.setting("model.compensator", Compensator)
    constants = f"T1 = {compensator.t1}, T2 = {compensator.t2}"
    paths = draw_responses(compensator, folder)
    return {path: f"{path.stem.replace('_', ' ')}, at {constants}." for path in paths}


STUDIES = {
    "lidc_cohort": Study(
        lidc_cohort,
        SPLIT_SETTINGS,
        measures={"indeterminate": "Indeterminate", "ambiguous": "Ambiguous"},
    ),
    "coefficients": Study(
        coefficients,
        ("model.compensator.",),
        measures={f"{b}_{name}": f"{b.title()} {name}" for b in BRANCHES for name in COEFFICIENTS},
        draw=responses,
    ),
}
