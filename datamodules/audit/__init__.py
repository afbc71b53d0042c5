"""What could make a data set's scores look better than they are: copies, leaks and shortcuts.

The audit describes the data. Nothing that it fits reaches a model, a threshold or a split.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from datamodules.audit.doubts import Doubt, find_doubts
from datamodules.audit.leaks import Leaks, find_leaks
from datamodules.audit.padding import padding_findings
from datamodules.audit.shortcuts import Shortcut, find_shortcuts
from datamodules.manifest import Exclusion, Manifest, Sample, Units
from datamodules.preprocess.views import View, resolve
from datamodules.utils.cache import Cache
from datamodules.utils.keys import code_key, content_key

CLASSES = {0: "negative", 1: "positive", None: "unlabelled"}


@dataclass(frozen=True)
class Audit:
    dataset: str
    marks: list[str]
    # What a model sees: "whole image" or "lesion crop".
    view: str
    # Short sentences with no private ids in them, fit for a report that will be shared.
    findings: list[str]
    # For each class: its images, its patients and its independent groups.
    counts: dict[str, dict[str, int]]
    # How many images became grey levels by each rule.
    scaling: dict[str, int]
    # What lengths and areas are measured in.
    units: Units
    excluded: list[Exclusion]
    clipped_boxes: list[str]
    doubts: list[Doubt]
    leaks: Leaks
    shortcuts: list[Shortcut]


def audit(manifest: Manifest) -> Audit:
    key = content_key(
        manifest.fingerprint(),
        (manifest.notes, manifest.is_public, list(map(asdict, manifest.excluded))),
        [(sample.metadata, sample.facts.mask_may_be_turned) for sample in manifest.samples],
        [(sample.facts.has_volume, sample.facts.cube_padding) for sample in manifest.samples],
        code_key(__name__),
    )
    stored = Cache("audit").get(key, lambda: asdict(_examine(manifest)))
    stored["dataset"] = manifest.name  # a copy under another name has the same audit
    stored["leaks"] = Leaks(**stored["leaks"])
    for name, kind in (("excluded", Exclusion), ("doubts", Doubt), ("shortcuts", Shortcut)):
        stored[name] = [kind(**one) for one in stored[name]]
    return Audit(**stored)


def _examine(manifest: Manifest) -> Audit:
    samples = manifest.opened
    leaks = find_leaks(manifest)
    shortcuts = find_shortcuts(manifest, samples)
    scaling = Counter(sample.facts.scaling for sample in samples)
    clipped = [sample.id for sample in samples if sample.facts.box_clipped]
    doubts = find_doubts(manifest, samples)
    findings = [
        *(exclusion.finding for exclusion in manifest.excluded),
        *manifest.notes,
        *_about_units(manifest, samples),
        *(doubt.finding for doubt in doubts),
        *padding_findings(manifest, samples),
        *leaks.findings,
        *(shortcut.finding for shortcut in shortcuts if shortcut.finding),
    ]
    if len(scaling) > 1:
        rules = "; ".join(f"{rule}: {count:,}" for rule, count in scaling.most_common())
        findings.append(
            f"Images are scaled in different ways ({rules}). A card's `window` sets one."
        )
    if clipped:
        findings.append(f"Boxes that leave their image were clipped to it: {len(clipped):,}.")
    counts = {
        name: _count(members)
        for label, name in CLASSES.items()
        if (members := [sample for sample in samples if sample.label == label])
    }
    return Audit(
        dataset=manifest.name,
        marks=list(manifest.marks),
        view=resolve(manifest, View(1)).name,
        findings=findings,
        counts=counts | {"all": _count(samples)},
        scaling=dict(scaling),
        units=manifest.units,
        excluded=list(manifest.excluded),
        clipped_boxes=clipped,
        doubts=doubts,
        leaks=leaks,
        shortcuts=shortcuts,
    )


def _about_units(manifest: Manifest, samples: Sequence[Sample]) -> Iterator[str]:
    if manifest.units == "mixed":
        unknown = sum(not sample.facts.spacing for sample in samples)
        yield (
            f"Images that state no pixel spacing, while others do: {unknown:,} of "
            f"{len(samples):,}. Pixels cannot be compared with mm, so no model uses sizes."
        )
    elif manifest.units == "pixels" and manifest.crop == "lesion" and manifest.has_fixed_crops:
        yield "No image states its pixel spacing, so a crop's side is in pixels, not in mm."


def _count(samples: Sequence[Sample]) -> dict[str, int]:
    return {
        "images": len(samples),
        "patients": len({sample.patient for sample in samples}),
        "groups": len({sample.group for sample in samples}),
    }
