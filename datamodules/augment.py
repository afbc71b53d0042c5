"""Training-time augmentation, which a recipe declares as a list of albumentations transforms."""

import os
import warnings
from typing import Any

import numpy as np

from datamodules.utils.errors import InputError

NO_UPDATE_CHECK = "NO_ALBUMENTATIONS_UPDATE"  # or importing it asks a server for its latest version
_was_set = NO_UPDATE_CHECK in os.environ
os.environ[NO_UPDATE_CHECK] = "1"

import albumentations  # noqa: E402

if not _was_set:
    del os.environ[NO_UPDATE_CHECK]


class Augmentation:
    def __init__(self, transforms: list[dict[str, Any]], shrink: float = 1.0) -> None:
        """`shrink` is the image size in use over the size that the recipe was written for."""
        self.transforms, self.shrink = transforms, shrink
        self.pipeline = albumentations.Compose(
            [_transform(dict(settings), shrink) for settings in transforms], strict=True
        )

    def __call__(
        self, image: np.ndarray, mask: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        # albumentations keeps its own generators, which workers and epochs would otherwise share.
        self.pipeline.set_random_seed(seed)
        result = self.pipeline(image=image, mask=mask)
        return result["image"], result["mask"]


def _transform(settings: dict[str, Any], shrink: float) -> albumentations.BasicTransform:
    name = settings.pop("transform", "")
    if name == "ElasticTransform" and {"alpha", "sigma"} <= settings.keys():
        # The displacement goes as alpha / sigma, and both it and sigma are in pixels.
        settings["alpha"] *= shrink**2
        settings["sigma"] = max(1.0, settings["sigma"] * shrink)
    try:
        with warnings.catch_warnings(action="error"):  # an unknown argument only warns
            return getattr(albumentations, name)(**settings)
    except (AttributeError, TypeError, ValueError, UserWarning) as error:
        raise InputError(
            f"data.augment cannot build {name!r}: {error}\n"
            "Each entry is {transform: an albumentations class, and its arguments}."
        ) from error
