"""Training-time augmentation: albumentations' transforms for pictures, and MONAI's for volumes."""

import os
import warnings
from typing import Any

import numpy as np

from datamodules.readers.cases import to_levels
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
        # Colours and planes are its channels, which it wants last.
        result = self.pipeline(image=_moved(image, 0, -1), mask=_moved(mask, 0, -1))
        return _moved(result["image"], -1, 0), _moved(result["mask"], -1, 0)


class VolumeAugmentation:
    """Transforms that move voxels get the mask too. The others see the image, from 0 to 1."""

    shrink = 1.0

    def __init__(self, transforms: list[dict[str, Any]]) -> None:
        self.transforms = transforms
        self.steps = [_volume_transform(dict(settings)) for settings in transforms]

    def __call__(
        self, image: np.ndarray, mask: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        from monai.transforms import Compose

        given = {"image": image[None] / np.float32(255), "mask": mask[None].astype(np.float32)}
        result: Any = Compose(self.steps).set_random_state(seed)(given)
        levels, cover = (np.asarray(result[name])[0] for name in given)
        if levels.shape != image.shape:
            raise InputError(f"data.augment must keep a volume's shape, and gave {levels.shape}.")
        return to_levels(levels, (0, 1)), (cover >= 0.5).astype(np.uint8)


def _moved(array: np.ndarray, source: int, destination: int) -> np.ndarray:
    is_flat = array.ndim == 2
    return array if is_flat else np.ascontiguousarray(np.moveaxis(array, source, destination))


def _volume_transform(settings: dict[str, Any]) -> Any:
    from monai import transforms

    name = settings.pop("transform", "")
    try:
        kind = getattr(transforms, f"{name}d")
        moves = kind.__module__.split(".")[2] in ("spatial", "croppad") or "Deform" in name
        return kind(keys=["image", "mask"] if moves else ["image"], **settings)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"data.augment cannot build {name!r}: {error}\n"
            "For volumes, each entry is {transform: a MONAI class such as RandFlip, and its "
            "arguments}."
        ) from error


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
