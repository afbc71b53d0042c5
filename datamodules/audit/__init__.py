"""What could make a data set's scores look better than they are: copies, leaks and shortcuts.

The audit describes the data. Nothing that it fits reaches a model, a threshold or a split.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from datamodules.audit.leaks import Leaks, find_leaks
from datamodules.audit.shortcuts import Shortcut, find_shortcuts
from datamodules.caching import cached_json
from datamodules.manifest import Manifest, Sample
from datamodules.storage import content_key, source_key

CLASSES = {0: "negative", 1: "positive", None: "unlabelled"}


@dataclass(frozen=True)
class Audit:
    # Short sentences with no ids in them, fit for a report that will be shared.
    findings: list[str]
    # For each class: its images, its patients and its independent groups.
    counts: dict[str, dict[str, int]]
    # How many images became grey levels by each rule.
    scaling: dict[str, int]
    clipped_boxes: list[str]
    leaks: Leaks
    shortcuts: list[Shortcut]


def audit(manifest: Manifest) -> Audit:
    key = content_key(
        manifest.fingerprint(),
        manifest.notes,
        [sample.metadata for sample in manifest.samples],
        source_key(Path(__file__).parents[1]),
    )
    stored = cached_json("audit", key, lambda: asdict(_examine(manifest)))
    stored["leaks"] = Leaks(**stored["leaks"])
    stored["shortcuts"] = [Shortcut(**one) for one in stored["shortcuts"]]
    return Audit(**stored)


def _examine(manifest: Manifest) -> Audit:
    samples = [sample for sample in manifest.samples if not sample.test_only]
    leaks = find_leaks(manifest)
    shortcuts = find_shortcuts(samples)
    scaling = Counter(sample.facts.scaling for sample in samples)
    clipped = [sample.id for sample in samples if sample.facts.box_clipped]
    findings = [*manifest.notes, *leaks.findings, *(s.finding for s in shortcuts if s.finding)]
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
        findings, counts | {"all": _count(samples)}, dict(scaling), clipped, leaks, shortcuts
    )


def _count(samples: Sequence[Sample]) -> dict[str, int]:
    return {
        "images": len(samples),
        "patients": len({sample.patient for sample in samples}),
        "groups": len({sample.group for sample in samples}),
    }
