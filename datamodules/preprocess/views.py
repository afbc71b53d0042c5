"""What a model sees of each case, and whether a data set can give it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from datamodules.manifest import Crop, Manifest
from datamodules.utils.errors import InputError, UnsupportedError

Kind = Literal["slice", "planes", "volume", "auto"]
Layout = Literal["grey", "colour", "planes", "volume"]
IN_WORDS: dict[Layout, str] = {
    "grey": "grey slices",
    "colour": "slices in colour",
    "planes": "three planes",
    "volume": "volumes",
}
PLANES = ("axial", "coronal", "sagittal")
CUBE_NAMES = {"planes": "three planes through the lesion", "volume": "cube around the lesion"}


@dataclass(frozen=True)
class View:
    """What a model sees of each case.

    Args:
        size: The side of the input, in pixels.
        crop: `whole` image, a crop around the `lesion`, or the data set's own default.
        interpolation: How images are resized.
        scaling: The data set's window, or each image to its own range.
        antialias: Shrink by averaging instead.
        kind: One `slice`, or the three `planes` or the whole `volume` of a cube around the lesion.
            `auto` is the planes where the data can give them, and else the slice.
        colour: Keep a slice's colours.
    """

    size: int
    crop: Crop = "auto"
    interpolation: Literal["linear", "cubic"] = "linear"
    scaling: Literal["dataset", "minmax"] = "dataset"
    antialias: bool = True
    kind: Kind = "slice"
    colour: bool = False

    def __post_init__(self) -> None:
        if self.is_cube and (self.colour or self.crop == "whole"):
            raise InputError(
                f"data.view is {self.kind}, which is a grey cube around the lesion. "
                "Leave out data.colour and data.crop, or use data.view: slice."
            )

    @property
    def is_cube(self) -> bool:
        return self.kind in CUBE_NAMES

    @property
    def layout(self) -> Layout:
        if self.kind == "planes" or self.kind == "volume":
            return self.kind
        return "colour" if self.colour else "grey"

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one prepared image."""
        return (3, self.size, self.size) if self.colour else self.mask_shape

    @property
    def mask_shape(self) -> tuple[int, ...]:
        depth = {"planes": (3,), "volume": (self.size,)}.get(self.kind, ())
        return (*depth, self.size, self.size)

    @property
    def name(self) -> str:
        """Of a resolved view, for readers."""
        flat = "lesion crop" if self.crop == "lesion" else "whole image"
        return CUBE_NAMES.get(self.kind, f"{flat} in colour" if self.colour else flat)


def pictures(array: np.ndarray, layout: Layout) -> list[np.ndarray]:
    """One case's image, mask or heat map as pictures to look at. A volume gives its planes."""
    if layout == "volume":
        middle = len(array) // 2
        return [array[middle], array[::-1, middle], array[::-1, :, middle]]
    if layout == "planes":
        return list(array)
    return [np.moveaxis(array, 0, -1) if array.ndim == 3 else array]


def resolve(manifest: Manifest, view: View) -> View:
    """The view with its kind and crop decided, or why these data cannot give it."""
    crop = manifest.crop if view.crop == "auto" else view.crop
    if view.kind == "auto":
        has_planes = manifest.has_volumes and crop == "lesion" and not view.colour
        view = replace(view, kind="planes" if has_planes and manifest.units != "mixed" else "slice")
    if view.is_cube:
        if not manifest.has_volumes:
            raise UnsupportedError(f"data.view: {view.kind} {lack_of_volumes(manifest)}.")
        return replace(view, crop="lesion")
    if crop == "lesion" and not manifest.has_places:
        raise UnsupportedError(
            f"a lesion crop needs a mask, box or point for every case, and {manifest.name} lacks "
            "some. Use crop: whole."
        )
    if crop == "whole" and manifest.patches:
        raise UnsupportedError(f"{manifest.name} is read as patches. Use crop: lesion.")
    return replace(view, crop=crop)


def has_fixed_side(manifest: Manifest, view: View) -> bool:
    """Whether a resolved view shows a set length, which mm and pixels would make different."""
    return view.is_cube or (view.crop == "lesion" and manifest.has_fixed_crops)


def lack_of_volumes(manifest: Manifest) -> str:
    opened = manifest.opened
    lacking = sum(not sample.facts.has_volume for sample in opened)
    return (
        "needs volumes that state their slices' positions, with each lesion located, and "
        f"{lacking:,} of {len(opened):,} cases have none"
    )
