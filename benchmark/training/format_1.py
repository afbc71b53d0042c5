"""What a run of format 1 did not record of its data: their orientation, units and thumbnails."""

from typing import Any

from benchmark.config.recipes import Config
from datamodules import sources
from datamodules.audit import overlap
from datamodules.manifest import Manifest
from datamodules.utils.errors import InputError

UNSURE_OF_ORIENTATION = (
    "This run dates from before scans were turned to one orientation, so it reads these as they "
    "are stored. Store them as its training scans were, or train it again."
)
UNSURE_OF_UNITS = (
    "This run does not record whether it measured lesions in mm or in pixels, as version 0.1.0 did "
    "for most ultrasound. Here they are {units}. Train it again if that differs."
)


def complete(saw: dict[str, Any], data: Config) -> dict[str, Any]:
    """From its training data, if they are still there. Else it reads scans as it did: as stored."""
    if "units" in saw:
        return saw
    pictures = set(saw["pictures"])
    for orientation in ("standard", "stored"):
        manifest = _reload(data, orientation)
        if manifest and pictures <= {one.facts.picture for one in manifest.samples}:
            is_ct = all(one.facts.is_ct for one in manifest.samples)
            trained = [one for one in manifest.samples if one.facts.picture in pictures]
            return (
                saw
                | overlap.seen(manifest, trained)
                | {
                    "orientation": orientation,
                    "units": manifest.units,
                    "fixed_crop": saw["crop"] == "lesion" and manifest.has_fixed_crops,
                    "is_sure_of_units": manifest.units == "pixels" or manifest.is_public or is_ct,
                }
            )
    return saw | {"orientation": "stored", "units": None, "is_sure_of_units": False}


def _reload(data: Config, orientation: str) -> Manifest | None:
    try:
        return sources.load(
            data["source"], False, (data["options"] or {}) | {"orientation": orientation}
        )
    except InputError:
        return None
