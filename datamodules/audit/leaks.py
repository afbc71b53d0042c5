"""Copies of an image, and whatever lies on both sides of a split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from datamodules import splits
from datamodules.manifest import Manifest, Sample
from datamodules.manifest.checking import conflicts
from datamodules.manifest.duplicates import near_pairs, sets_of_equals, thumbnails
from datamodules.utils.errors import InputError

# A picture that was resized and saved again correlates this well with itself. Below it, pictures
# of two named patients are lookalikes, as patches of chest wall often are.
RESAVED = 0.994
PAIRS_NAMED = 10


@dataclass(frozen=True)
class Leaks:
    """Sets and pairs are lists of ids."""

    # Which parts "across parts" refers to.
    parts: str
    distinct_images: int
    identical: list[list[str]]
    identical_across_parts: list[list[str]]
    near_identical: list[list[str]]
    near_identical_across_parts: list[list[str]]
    conflicting_labels: list[list[str]]
    # Near-identical pairs under opposite labels, each with the negative first.
    near_conflicts: list[list[str]]
    patients_across_parts: list[str]
    findings: list[str]


def find_leaks(manifest: Manifest) -> Leaks:
    samples = manifest.opened
    facts = [sample.facts for sample in samples]
    name, parts = _parts(replace(manifest, samples=tuple(samples)))
    # Two lesions marked in one patient's image are two cases, not an image and its copy.
    identical = [
        members
        for members in sets_of_equals(one.picture for one in facts)
        if len({facts[m].place for m in members}) < len(members)
        or len({samples[m].patient for m in members}) > 1
    ]
    near = near_pairs(facts)

    def ids(sets: Sequence[Sequence[int]], across: bool = False) -> list[list[str]]:
        chosen = [rows for rows in sets if not across or len({parts[row] for row in rows}) > 1]
        return [[samples[row].id for row in rows] for rows in chosen]

    leaks = Leaks(
        parts=name,
        distinct_images=len({one.picture for one in facts}),
        identical=ids(identical),
        identical_across_parts=ids(identical, across=True),
        near_identical=ids(near),
        near_identical_across_parts=ids(near, across=True),
        conflicting_labels=ids(conflicts(samples, facts)),
        near_conflicts=ids(_near_conflicts(samples, near)),
        patients_across_parts=splits.patients_across(samples, parts),
        findings=[],
    )
    pictures = thumbnails([one.thumbnail for one in facts])
    ungrouped = sum(
        samples[first].group != samples[second].group
        and (not manifest.patients_known or bool(pictures[first] @ pictures[second] > RESAVED))
        for first, second in near
    )
    leaks.findings.extend(_in_words(leaks, samples, manifest, ungrouped))
    return leaks


def _near_conflicts(samples: Sequence[Sample], pairs: Sequence[tuple[int, int]]) -> list[list[int]]:
    rows_of: dict[tuple[str, int | None], int] = {}
    for row, sample in enumerate(samples):
        rows_of.setdefault((sample.facts.picture, sample.label), row)
    found = []
    for pair in pairs:  # whose members each stand for their exact copies
        for sides in (pair, pair[::-1]):
            keys = [(samples[row].facts.picture, label) for label, row in enumerate(sides)]
            if all(key in rows_of for key in keys):
                found.append([rows_of[key] for key in keys])
    return [rows for rows in found if not _are_lesions_of_one_scan(*(samples[r] for r in rows))]


def _are_lesions_of_one_scan(first: Sample, second: Sample) -> bool:
    """Neighbouring slices look alike, and may well show one lesion of each kind."""
    return first.patient == second.patient and first.facts.place != second.facts.place


def _parts(manifest: Manifest) -> tuple[str, Sequence[object]]:
    """The data set's own parts as they were given, or else those of the default protocol."""
    samples = manifest.samples
    if splits.has_own_split(manifest):
        return "the given parts", [sample.part or sample.fold for sample in samples]
    try:
        return "holdout", splits.part_names(
            manifest, splits.assign(manifest, splits.Split())
        ).tolist()
    except InputError:
        return "none: too few cases of a class to divide", [""] * len(samples)


def _in_words(
    leaks: Leaks, samples: Sequence[Sample], manifest: Manifest, ungrouped: int
) -> Iterator[str]:
    patients_known = manifest.patients_known
    if copies := sum(len(members) - 1 for members in leaks.identical):
        yield (
            f"Exact copies of another image: {copies:,} of {len(samples):,}, which leaves "
            f"{len(samples) - copies:,}. Copies stay in one part."
        )
    if leaks.conflicting_labels:
        yield f"Images under both labels, which stops training: {len(leaks.conflicting_labels):,}."
    if leaks.near_conflicts:
        # A public data set's ids name nobody.
        named = "; ".join(" = ".join(pair) for pair in leaks.near_conflicts[:PAIRS_NAMED])
        more = "; ..." if len(leaks.near_conflicts) > PAIRS_NAMED else ""
        which = f" ({named}{more})" if manifest.is_public else ""
        yield f"Near-identical pairs under opposite labels: {len(leaks.near_conflicts):,}{which}."
    if not patients_known:
        sizes = Counter(sample.group for sample in samples).values()
        yield (
            f"Patients are unknown. Keeping near-identical images together gives {len(sizes):,} "
            f"groups, the largest of {max(sizes):,}; a patient may still be in two parts."
        )
    if ungrouped:
        cause = "have different patients" if patients_known else "would make too large a group"
        yield f"Near-identical pairs that {cause}, and so may cross parts: {ungrouped:,}."
    if leaks.patients_across_parts:
        yield f"Patients in two of {leaks.parts}: {len(leaks.patients_across_parts):,}."
    exact, near = len(leaks.identical_across_parts), len(leaks.near_identical_across_parts)
    if leaks.parts != "holdout" and (exact or (near and not patients_known)):
        yield (
            f"{exact:,} sets of identical images and {near:,} near-identical pairs cross "
            f"{leaks.parts}. With those parts, a held-out image's group is not trained on."
        )
