"""What could make a data set's scores look better than they are: copies, leaks and shortcuts.

The audit describes the data. Nothing that it fits reaches a model, a threshold or a split.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from datamodules.audit.leaks import Leaks, find_leaks
from datamodules.audit.shortcuts import Shortcut, find_shortcuts
from datamodules.manifest import Manifest, Sample
from datamodules.preprocess.prepare import View, view_name
from datamodules.utils.cache import Cache
from datamodules.utils.keys import code_key, content_key

CLASSES = {0: "negative", 1: "positive", None: "unlabelled"}


@dataclass(frozen=True)
class Audit:
    dataset: str
    marks: list[str]
    # What a model sees: "whole image" or "lesion crop".
    view: str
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
        code_key(__name__),
    )
    stored = Cache("audit").get(key, lambda: asdict(_examine(manifest)))
    stored["dataset"] = manifest.name  # a copy under another name has the same audit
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
        dataset=manifest.name,
        marks=list(manifest.marks),
        view=view_name(manifest, View(1)),
        findings=findings,
        counts=counts | {"all": _count(samples)},
        scaling=dict(scaling),
        clipped_boxes=clipped,
        leaks=leaks,
        shortcuts=shortcuts,
    )


def _count(samples: Sequence[Sample]) -> dict[str, int]:
    return {
        "images": len(samples),
        "patients": len({sample.patient for sample in samples}),
        "groups": len({sample.group for sample in samples}),
    }
