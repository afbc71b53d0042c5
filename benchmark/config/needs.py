"""What a recipe's `needs` list can ask of a data set or of the install."""

from importlib.util import find_spec
from typing import Literal

from benchmark.config.recipes import Config
from datamodules.manifest import Manifest
from datamodules.utils.errors import UnsupportedError

Need = Literal["regions", "masks", "radiomics"]


def unmet(needs: list[Need], manifest: Manifest) -> str:
    """Why the recipe cannot run, or nothing if it can."""
    if "regions" in needs and not manifest.has_regions:
        return "needs a mask or a box for the lesions of both classes"
    if "masks" in needs and not manifest.has_masks:
        return "needs a mask for the lesions of both classes"
    if "radiomics" in needs and not find_spec("radiomics"):
        return 'needs the radiomics extra: pip install ".[radiomics]" in the project folder'
    return ""


def require(config: Config, manifest: Manifest) -> None:
    if reason := unmet(config["needs"], manifest):
        raise UnsupportedError(f"{config['recipe']} {reason}.")
