"""What the black around a crop or a cube shows, where images were cut to fit their lesions."""

from collections.abc import Iterator, Sequence

import numpy as np

from datamodules.audit.doubts import MOSTLY
from datamodules.manifest import Manifest, Sample
from datamodules.utils.ranks import share_below

# A rank correlation is reported from this many standard errors.
STANDARD_ERRORS = 3
CROP, CUBE = "the padding of a lesion crop", "the padding of the cube for planes and volumes"


def paddings(manifest: Manifest, samples: Sequence[Sample]) -> dict[str, list[float]]:
    """Each case's share of padding, in the views that pad some."""
    found = {}
    # A crop that fits its lesion is padded near the image's edge, which says little of its size.
    if manifest.crop == "lesion" and manifest.has_fixed_crops:
        found[CROP] = [round(sample.facts.crop_padding, 3) for sample in samples]
    if manifest.has_volumes:
        found[CUBE] = [round(sample.facts.cube_padding, 3) for sample in samples]
    return {name: shares for name, shares in found.items() if any(shares)}


def padding_findings(manifest: Manifest, samples: Sequence[Sample]) -> Iterator[str]:
    found = paddings(manifest, samples)
    if mostly := sum(share > MOSTLY for share in found.get(CUBE, ())):
        yield (
            f"Cubes for planes and volumes that are mostly padding: {mostly:,} of "
            f"{len(samples):,}. A card's `field_of_view` sets a smaller side."
        )
    areas = [sample.lesion_area for sample in samples]
    for name, shares in found.items():
        if all(areas) and min(len(set(shares)), len(set(areas))) > 1:
            correlation = np.corrcoef(_ranks(shares), _ranks(areas))[0, 1]
            if abs(correlation) * np.sqrt(len(samples) - 1) >= STANDARD_ERRORS:
                yield (
                    f"{name.capitalize()} follows the lesion's size (rank correlation "
                    f"{correlation:.2f}), so a model that has no mask can tell sizes by it."
                )


def _ranks(values: Sequence[float | None]) -> np.ndarray:
    return share_below(np.array(values), np.array(values))
