"""What a recipe's `needs` list can ask of a data set or of the install."""

from importlib.util import find_spec
from typing import Literal

from benchmark.config.budget import with_defaults
from benchmark.config.recipes import Config
from datamodules.manifest import Manifest
from datamodules.preprocess.contents import fingerprint
from datamodules.preprocess.views import View, lack_of_volumes, resolve
from datamodules.utils.errors import InputError, UnsupportedError

Need = Literal["regions", "masks", "volumes", "radiomics"]


def unmet(needs: list[Need], manifest: Manifest) -> str:
    """Why the recipe cannot run, or nothing if it can."""
    if "regions" in needs and not manifest.has_regions:
        return "needs a mask or a box for the lesions of both classes"
    if "masks" in needs and not manifest.has_masks:
        return "needs a mask for the lesions of both classes"
    if "volumes" in needs and not manifest.has_volumes:
        return lack_of_volumes(manifest)
    if "radiomics" in needs and not find_spec("radiomics"):
        return 'needs the radiomics extra: pip install ".[radiomics]" in the project folder'
    return ""


def require(config: Config, manifest: Manifest) -> None:
    if reason := unmet(config["needs"], manifest):
        raise UnsupportedError(f"{config['recipe']} {reason}.")


def data_version(config: Config, manifest: Manifest) -> str:
    """The data's fingerprint, which covers other slices or colours where a recipe sees them."""
    data = with_defaults(config)["data"]
    try:
        view = resolve(manifest, View(1, data["crop"], kind=data["view"], colour=data["colour"]))
    except (InputError, TypeError):  # which the job's own check reports
        return manifest.fingerprint()
    return fingerprint(manifest, view)
