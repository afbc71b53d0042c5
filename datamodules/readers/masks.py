"""Which of a mask file's values are the lesion."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from datamodules.readers import open_layers
from datamodules.readers.values import label_key
from datamodules.readers.volume import Volume
from datamodules.utils.errors import InputError

# A value other than zero is the background where it fills this much of a picture's border.
FRAME_SHARE = 0.9
# Whole numbers up to this are labels. Beyond it, they may be the shades of a soft edge.
MAX_PLAIN_LABEL = 32
# Compression moves a value by less than this share of the lesion's contrast.
RIPPLE = 0.1
# Shades of an edge differ from their neighbours. A label has at least this share of flat pixels.
FLAT_SHARE = 0.2
LABELS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Outline:
    """A lesion's voxels, on the grid of the file that they were drawn in."""

    voxels: np.ndarray
    source: Volume


@dataclass(frozen=True, eq=False)
class _Marks:
    """The box around all that is not background. Values have a last axis of channels."""

    layer: Volume
    box: tuple[slice, ...]
    values: np.ndarray
    background: np.ndarray

    def contrast(self, to: np.ndarray) -> np.ndarray:
        return np.abs(self.values - to).max(axis=-1)

    def outline(self, inside: np.ndarray) -> Outline:
        voxels = np.zeros(self.layer.shape, bool)
        voxels[self.box] = inside
        return Outline(voxels, self.layer)

    def names(self) -> list[str]:
        marked = self.values[self.contrast(self.background) > 0]
        distinct = np.unique(marked)[:, None] if marked.shape[1] == 1 else np.unique(marked, axis=0)
        return list(map(_name, distinct))


def read_outlines(path: Path, labels: Sequence[str] = ()) -> list[Outline]:
    """The lesion in each layer that holds some of it."""
    layers = list(filter(None, (_marks(layer, bool(labels)) for layer in open_layers(path))))
    if not layers:
        raise InputError(f"the mask {path.name} is empty. Draw it again or leave the cell empty")
    if labels:
        chosen = [(marks, _with_labels(marks, labels)) for marks in layers]
        if found := [marks.outline(inside) for marks, inside in chosen if inside.any()]:
            return found
        raise InputError(
            f"the mask {path.name} has no label {' or '.join(labels)}, only {_listed(layers)}. "
            "Correct `mask_label`"
        )
    if len(layers) > 1 or (inside := _only_region(layers[0])) is None:
        raise InputError(
            f"the mask {path.name} has the labels {_listed(layers)}. "
            "Say which is the lesion with `mask_label`, in a data card or a column"
        )
    return [layers[0].outline(inside)]


def _marks(layer: Volume, is_by_label: bool) -> _Marks | None:
    planes = [np.atleast_3d(layer.plane(index)) for index in range(layer.shape[0])]
    if planes[0].dtype.kind in "if":  # resampling fills in NaN or -1024
        planes = [plane if plane.min() >= 0 else np.fmax(plane, 0) for plane in planes]
    background = np.zeros_like(planes[0][0, 0])
    if not is_by_label and (frame := _frame(planes, is_picture=layer.grid is None)) is not None:
        background = frame
    slices = [index for index, plane in enumerate(planes) if (plane != background).any()]
    if not slices:
        return None
    seen = np.any([(planes[index] != background).any(axis=-1) for index in slices], axis=0)
    marked = (slices, np.flatnonzero(seen.any(axis=1)), np.flatnonzero(seen.any(axis=0)))
    box = tuple(slice(max(at[0] - 1, 0), at[-1] + 2) for at in marked)
    values = np.array([plane[box[1:]] for plane in planes[box[0]]], np.float32)
    return _Marks(layer, box, values, background.astype(np.float32))


def _frame(planes: Sequence[np.ndarray], is_picture: bool) -> np.ndarray | None:
    """The background, where it is not zero. A cropped volume's lesion may fill its border."""
    border = np.concatenate([edge for p in planes for edge in (p[0], p[-1], p[:, 0], p[:, -1])])
    usual = np.sort(border, axis=0)[len(border) // 2]
    if not usual.any():
        return None
    spread = max(np.abs(plane.astype(np.float32) - usual).max() for plane in planes)
    has_zero = any(not plane.any(axis=-1).all() for plane in planes)
    is_usual = np.abs(border.astype(np.float32) - usual).max(axis=1) <= RIPPLE * spread
    is_framed = is_picture and is_usual.mean() >= FRAME_SHARE
    return usual if spread and (is_framed or not has_zero) else None


def _only_region(marks: _Marks) -> np.ndarray | None:
    """The pixels that are at least half lit. None if there are several labels."""
    contrast = marks.contrast(marks.background)
    height = _height(contrast)
    from_ink = marks.contrast(marks.values[contrast == height][0])
    between = (contrast > 0) & (from_ink > 0)
    if not between.any():
        return contrast > 0
    shades = marks.values[between]
    is_whole = np.array_equal(shades, np.rint(shades))
    if is_whole and (contrast.max() <= MAX_PLAIN_LABEL or (shades == shades[0]).all()):
        return None
    ripple = RIPPLE * height
    if marks.layer.grid is None and (from_ink[between] < ripple).any():
        between = (contrast > ripple) & (from_ink > ripple)
    is_probability = np.rint(height) <= 1
    if not is_probability and (between & _is_flat(marks.values)).sum() > FLAT_SHARE * between.sum():
        return None
    return contrast >= height / 2


def _height(contrast: np.ndarray) -> float:
    """The lesion's plateau, which cubic resampling overshoots at the edge; else its peak."""
    levels, counts = np.unique(
        contrast[contrast >= (1 - 2 * RIPPLE) * contrast.max()], return_counts=True
    )
    return levels[counts.argmax() if counts.max() > FLAT_SHARE * counts.sum() else -1]


def _is_flat(values: np.ndarray) -> np.ndarray:
    """Whether each voxel equals its neighbours."""
    flat = np.ones(values.shape[:3], bool)
    for axis in range(3):
        same = ~np.diff(np.moveaxis(values, axis, 0), axis=0).any(axis=-1)
        along = np.moveaxis(flat, axis, 0)
        along[1:] &= same
        along[:-1] &= same
    return flat


def _with_labels(marks: _Marks, labels: Sequence[str]) -> np.ndarray:
    """A value counts as the whole number nearest to it."""
    rounded = np.floor(marks.values + 0.5)
    distinct = np.unique(rounded[marks.contrast(marks.background) > 0], axis=0)
    wanted = {label_key(label).removeprefix("#") for label in labels}
    inside = np.zeros(rounded.shape[:3], bool)
    for value in distinct:
        if _name(value) in wanted:
            inside |= (rounded == value).all(axis=-1)
    return inside


def _name(value: np.ndarray) -> str:
    """A number, or a colour in hexadecimal."""
    return f"{value[0]:g}" if len(value) == 1 else value.astype(np.uint8).tobytes().hex()


def _listed(layers: Sequence[_Marks]) -> str:
    names = [name for marks in layers for name in marks.names()]
    more = f" and {len(names) - LABELS_SHOWN} more" if len(names) > LABELS_SHOWN else ""
    return ", ".join(names[:LABELS_SHOWN]) + more
