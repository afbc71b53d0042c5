"""Divide patients among parts so that each part gets its share of each class."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from datamodules.manifest import Sample


def stratified_group_split(
    samples: Sequence[Sample], units: Sequence[str], shares: Sequence[float], seed: int | str
) -> dict[str, int]:
    """Give each unit to the part that is furthest behind its share of that unit's classes.

    scikit-learn has stratified grouped folds, but neither unequal shares nor a result that is
    independent of row order and of its version.
    """
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for sample, unit in zip(samples, units, strict=True):
        if not sample.test_only:
            counts[unit][sample.label or 0] += 1
    # Large units go first so that small ones can even things out; similar sizes are shuffled.
    order = sorted(
        counts,
        key=lambda unit: (
            -sum(counts[unit]).bit_length(),
            hashlib.sha256(f"{seed} {unit}".encode()).digest(),
        ),
    )
    # Counting half of the unit ahead gives the closest shares. With very few units that can
    # starve a small part, and counting none of it serves every empty part first.
    for ahead in (0.5, 0.0):
        held = [[0, 0] for _ in shares]
        part_of = {}
        for unit in order:
            negative, positive = counts[unit]
            fullness = [
                (negative * (has[0] + ahead * negative) + positive * (has[1] + ahead * positive))
                / share
                for has, share in zip(held, shares, strict=True)
            ]
            part_of[unit] = part = fullness.index(min(fullness))
            held[part][0] += negative
            held[part][1] += positive
        if all(all(has) for has in held):
            break
    return part_of
