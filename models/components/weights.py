"""ImageNet weights by exact timm tag: from a folder, the local hub cache, or the hub."""

import os
from pathlib import Path

import timm
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from datamodules.utils.errors import InputError

FOLDER_VARIABLE = "NODULEBENCH_WEIGHTS"
HUB_FILE = "model.safetensors"


def weights_file(name: str) -> Path:
    config = timm.get_pretrained_cfg(name)
    repository = config.hf_hub_id if config else None
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder) / f"{name}.safetensors"
        if path.is_file():
            return path
        raise InputError(f"{path} does not exist. {_remedy(name, repository)}")
    if not repository:
        raise InputError(f"timm has no weights for {name}. Set model.pretrained=false.")
    if isinstance(cached := try_to_load_from_cache(repository, HUB_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, HUB_FILE))
    except Exception as error:  # the hub client's failures share no narrower base
        raise InputError(
            f"The weights of {name} could not be downloaded ({type(error).__name__}). "
            + _remedy(name, repository)
        ) from error


def _remedy(name: str, repository: str | None) -> str:
    return (
        f"Save https://huggingface.co/{repository}/resolve/main/{HUB_FILE} as "
        f"{name}.safetensors in a folder, and set {FOLDER_VARIABLE} to that folder. "
        "docs/installing.md fetches all that the shipped recipes need."
    )
