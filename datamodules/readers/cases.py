"""One case's pixels at their own size, and how they become 8-bit grey."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from datamodules.readers.stacks import Stack
from datamodules.utils.errors import InputError

Window = tuple[float, float]
LUNG_WINDOW: Window = (-1000.0, 400.0)
AIR_HU = -1024
# A CT crop has one side in mm, so that a larger nodule looks larger. Nodules end at 30 mm.
CT_FIELD_OF_VIEW = 50.0


class Box(NamedTuple):
    """In pixels, from the top left corner."""

    x: float
    y: float
    width: float
    height: float

    def within(self, shape: tuple[int, ...]) -> "Box":
        left, top = max(self.x, 0), max(self.y, 0)
        right, bottom = min(self.x + self.width, shape[1]), min(self.y + self.height, shape[0])
        return Box(left, top, right - left, bottom - top)

    @property
    def area(self) -> float:
        return max(self.width, 0) * max(self.height, 0)

    def leaves(self, shape: tuple[int, ...]) -> bool:
        beyond = self.x + self.width > shape[1] or self.y + self.height > shape[0]
        return beyond or min(self.x, self.y) < 0

    @classmethod
    def around(cls, mask: np.ndarray) -> "Box":
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        left, top = int(columns[0]), int(rows[0])
        return cls(left, top, int(columns[-1]) + 1 - left, int(rows[-1]) + 1 - top)


def surroundings(mask: np.ndarray, margin: int) -> tuple[slice, slice]:
    """The rows and columns of a mask's box, with a margin as far as the image allows."""
    x, y, width, height = map(int, Box.around(mask))
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


@dataclass(frozen=True)
class Case:
    pixels: np.ndarray  # 2-D float32, in the file's own units
    spacing: tuple[float, float] | None = None  # row, column, in mm; None where it is unknown
    mask: np.ndarray | None = None
    second_mask: np.ndarray | None = None
    boxes: tuple[Box, ...] = ()
    point: tuple[float, float] | None = None  # column, row
    is_ct: bool = False
    from_volume: bool = False
    header_patient: str = ""
    # The file's own, where its range of values would not do.
    window: Window | None = None
    mask_may_be_turned: bool = False
    # Lays out the slices around it, where it is part of a volume.
    stack: Callable[[], Stack] | None = None
    # Decodes its red, green and blue, where the file has them.
    colours: Callable[[], np.ndarray] | None = None

    @property
    def pixel_size(self) -> tuple[float, float]:
        """In the case's unit of length: mm, or else pixels."""
        return self.spacing or (1.0, 1.0)

    def in_colour(self) -> np.ndarray:
        """Rows x columns x 3. A grey picture has three equal channels."""
        return np.asarray(self.colours() if self.colours else np.dstack([self.pixels] * 3), "f4")

    def region(self) -> np.ndarray | None:
        """The mask, else the filled boxes."""
        if self.mask is not None or not self.boxes:
            return self.mask
        filled = np.zeros(self.pixels.shape, bool)
        for box in self.boxes:
            x, y, width, height = box.within(filled.shape)
            filled[int(y) : math.ceil(y + height), int(x) : math.ceil(x + width)] = True
        return filled


class Origin(Protocol):
    """Where a case comes from. Its repr must state all that `read` depends on besides files."""

    def paths(self) -> list[Path]: ...

    def read(self) -> Case: ...


def cube_side(field_of_view: float | None) -> float:
    return field_of_view or CT_FIELD_OF_VIEW


def read_case(origin: Origin) -> Case:
    with reading(origin):
        return origin.read()


@contextmanager
def reading(origin: Origin) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decoder fails on a damaged file in ways of its own
        reason = (str(error).strip().splitlines() or [type(error).__name__])[-1]
        names = " or ".join(path.name for path in origin.paths()[:2])
        raise InputError(f"{names} cannot be read ({reason}). Replace the file") from error


def read_slice(origin: Origin) -> Case:
    """The whole slice, also for an origin that reads a patch and so has a `whole_slice`."""
    return read_case(getattr(origin, "whole_slice", origin))


def grey_range(case: Case, window: Window | None) -> tuple[Window, str]:
    """The values that become black and white, and that rule in words."""
    if window or case.is_ct:
        low, high = window or LUNG_WINDOW
        return (low, high), f"window {low:g} to {high:g}"
    if case.window:
        return case.window, "the file's own window"
    low, high = own_range(case.pixels)
    for step in (1, 257):  # an 8-bit picture, or one widened to 16 bits
        if low >= 0 and high <= 255 * step:
            levels = case.pixels / step
            if np.array_equal(levels, np.rint(levels)):
                return (0, 255 * step), "8-bit values as stored"
    return (low, high), "each image's own range"


def own_range(pixels: np.ndarray) -> Window:
    return float(pixels.min()), float(pixels.max())


def to_levels(pixels: np.ndarray, window: Window) -> np.ndarray:
    low, high = window
    return np.rint(np.clip((pixels - low) * (255 / (high - low or 1)), 0, 255)).astype(np.uint8)


def to_grey(case: Case, window: Window | None) -> np.ndarray:
    return to_levels(case.pixels, grey_range(case, window)[0])
