"""Signs that a case was not read as its author meant it."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from datamodules.manifest import Facts, Manifest, Sample

MIN_LESION_PIXELS = 4
MAX_IMAGE_SHARE = 0.9
DIAMETERS_MM = (1, 200)
# Healthy lung is about -850 HU, and even ground glass is denser than this.
AIR_LIKE_HU = -800
MOSTLY = 0.5
# As 2.02301E+11; or, in a workbook, with zeros after the fifteenth digit.
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d{2}|\d{15}0{2,}", re.IGNORECASE)


@dataclass(frozen=True)
class Doubt:
    finding: str
    ids: list[str]


def _is_tiny(facts: Facts) -> bool:
    return 0 < facts.lesion_pixels < MIN_LESION_PIXELS


def _fills_image(facts: Facts) -> bool:
    return facts.lesion_pixels > MAX_IMAGE_SHARE * facts.rows * facts.columns


def _has_odd_diameter(facts: Facts) -> bool:
    if not (facts.spacing and facts.lesion_area):
        return False
    return not DIAMETERS_MM[0] <= 2 * math.sqrt(facts.lesion_area / math.pi) <= DIAMETERS_MM[1]


def _is_air(facts: Facts) -> bool:
    return facts.is_ct and facts.has_mask and (facts.lesion_mean or 0) < AIR_LIKE_HU


CHECKS: dict[str, Callable[[Facts], bool]] = {
    f"Implausible lesions, of fewer than {MIN_LESION_PIXELS} pixels": _is_tiny,
    f"Implausible lesions, which fill over {MAX_IMAGE_SHARE:.0%} of their image": _fills_image,
    f"Implausible lesions, under {DIAMETERS_MM[0]} mm or over {DIAMETERS_MM[1]} mm across": (
        _has_odd_diameter
    ),
    f"Implausible lesions, as dark as air or healthy lung (under {AIR_LIKE_HU} HU)": _is_air,
    "Masks that fit their picture both before and after its EXIF turn, and were taken to be "
    "drawn after it": lambda facts: facts.mask_may_be_turned,
}


def find_doubts(manifest: Manifest, samples: Sequence[Sample]) -> list[Doubt]:
    found = {
        text: [sample.id for sample in samples if check(sample.facts)]
        for text, check in CHECKS.items()
    }
    rounded = "Cases whose id or patient a spreadsheet has rounded, which merges different ones"
    found[rounded] = [s.id for s in samples if any(map(ROUNDED_ID.fullmatch, (s.id, s.patient)))]
    doubts = [Doubt(f"{text}: {len(ids):,}.", ids) for text, ids in found.items() if ids]
    if manifest.crop == "lesion":
        doubts += _padded_crops(samples, manifest.has_fixed_crops)
    return doubts


def _padded_crops(samples: Sequence[Sample], has_fixed_crops: bool) -> list[Doubt]:
    ids = [sample.id for sample in samples if sample.facts.crop_padding > MOSTLY]
    mean = sum(sample.facts.crop_padding for sample in samples) / len(samples)
    finding = (
        f"Lesion crops that are mostly padding: {len(ids):,} of {len(samples):,}. "
        f"The average crop is {mean:.0%} padding."
    )
    remedy = " A card's `field_of_view` sets a smaller side." if has_fixed_crops else ""
    return [Doubt(finding + remedy, ids)] if ids else []
