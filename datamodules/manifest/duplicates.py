"""Which samples show the same thing, and so must stay in one part."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

import numpy as np

from datamodules.manifest import Facts
from datamodules.utils.cache import Cache
from datamodules.utils.keys import content_key, source_key

# Near-identical: thumbnails correlate this well...
ALIKE = 0.98
# ...and still this well without the data set's mean picture, which is all that chest films share.
ALIKE_BEYOND_MEAN = 0.8
# Too few pictures have no mean picture to speak of.
MIN_FOR_MEAN = 20
# Likeness alone never grows a group beyond this share of the data set, kept within these sizes.
LARGEST_SHARE, LARGEST_SIZES = 0.1, (4, 100)
# Links kept for each image, and similarities held at a time: memory grows only with the images.
NEIGHBOURS, BLOCK = 16, 4_000_000


def sets_of_equals(keys: Iterable[Hashable]) -> list[list[int]]:
    """The positions of each key that occurs more than once."""
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    return [members for members in positions.values() if len(members) > 1]


def thumbnails(pictures: Sequence[str]) -> np.ndarray:
    """One row per picture, scaled so that a dot product is a correlation."""
    levels = np.frombuffer(b"".join(map(bytes.fromhex, pictures)), np.uint8)
    rows = levels.reshape(len(pictures), -1).astype(np.float32)
    return _unit(rows - rows.mean(axis=1, keepdims=True))


def near_pairs(facts: Sequence[Facts]) -> list[tuple[int, int]]:
    """Positions of near-identical pictures, most alike first. One stands for its exact copies."""
    position_of = {one.picture: position for position, one in enumerate(facts)}
    pictures = sorted(position_of)  # so that the order of the rows changes nothing
    positions = [position_of[picture] for picture in pictures]
    pairs = Cache("duplicates").get(
        content_key(pictures, source_key(Path(__file__))),
        lambda: similar_rows(thumbnails([facts[at].thumbnail for at in positions])),
    )
    return [(positions[first], positions[second]) for first, second in pairs]


def similar_rows(rows: np.ndarray, known: int = 0) -> list[list[int]]:
    """Pairs of near-identical thumbnails, most alike first.

    With `known`, only pairs of one of the first `known` rows and a later one, as when one data
    set is searched for another's pictures.
    """
    particular = _unit(rows - rows.mean(axis=0)) if len(rows) >= MIN_FOR_MEAN else rows
    links = []
    step = max(1, BLOCK // len(rows))
    for start in range(known, len(rows), step):
        # Each picture looks only at those before it, which halves the work.
        block = rows[start : start + step] @ rows[: known or start + step].T
        for later, likeness in enumerate(block, start):
            alike = np.flatnonzero(likeness[:later] > ALIKE)
            alike = alike[np.argsort(-likeness[alike], kind="stable")[:NEIGHBOURS]]
            alike = alike[particular[alike] @ particular[later] > ALIKE_BEYOND_MEAN]
            links += [(-round(float(likeness[other]), 5), int(other), later) for other in alike]
    return [[first, second] for _, first, second in sorted(links)]


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def find_groups(
    patients: Sequence[str], facts: Sequence[Facts], patients_unknown: bool
) -> list[str]:
    """Each sample's group, named after the first of its patients in alphabetical order."""
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(range(len(patients)))
    together = sets_of_equals(patient.casefold() for patient in patients)
    together += sets_of_equals(one.picture for one in facts)
    if patients_unknown:
        by_header = sets_of_equals(one.header_patient or row for row, one in enumerate(facts))
        # An id that most images share is an anonymiser's, not a patient's.
        together += [members for members in by_header if 2 * len(members) <= len(facts)]
    for first, *others in together:
        for other in others:
            groups.merge(first, other)
    if patients_unknown:
        largest = np.clip(LARGEST_SHARE * len(patients), *LARGEST_SIZES)
        for first, second in near_pairs(facts):
            if groups.subset_size(first) + groups.subset_size(second) <= largest:
                groups.merge(first, second)

    names: dict[int, str] = {}
    for position, patient in enumerate(patients):
        names[groups[position]] = min(patient, names.get(groups[position], patient))
    return [names[groups[position]] for position in range(len(patients))]
