"""How well a feature repeats when the lesion is outlined a second time."""

import zlib

import numpy as np
from scipy import ndimage

from datamodules.readers.cases import surroundings

# The standard deviation and the grain of an outline's displacement, in radii of the lesion.
WOBBLE, GRAIN = 0.1, 0.5
LEAST_WOBBLE_PIXELS = 0.5


def icc(ratings: np.ndarray) -> np.ndarray:
    """ICC(2,1) of Shrout and Fleiss (1979), for ratings of subjects x readers x features."""
    subjects, readers = ratings.shape[:2]
    centred = ratings - ratings.mean(axis=(0, 1))
    by_subject, by_reader = centred.mean(1, keepdims=True), centred.mean(0, keepdims=True)
    between = readers * (by_subject**2).sum((0, 1)) / (subjects - 1)
    bias = subjects * (by_reader**2).sum((0, 1)) / (readers - 1)
    error = ((centred - by_subject - by_reader) ** 2).sum((0, 1)) / (subjects - 1) / (readers - 1)
    total = between + (readers - 1) * error + readers * (bias - error) / subjects
    with np.errstate(divide="ignore", invalid="ignore"):
        return (between - error) / total


def perturb(mask: np.ndarray) -> np.ndarray:
    """A stand-in for a second reader: the outline moved smoothly in and out."""
    radius = np.sqrt(mask.sum() / np.pi)
    near = surroundings(mask, margin=int(radius) + 2)
    lesion = mask[near]
    inward, outward = map(ndimage.distance_transform_edt, (lesion, ~lesion))
    depth = np.where(lesion, inward - 0.5, 0.5 - outward)
    seed = zlib.crc32(lesion.tobytes())
    noise = np.fft.fft2(np.random.default_rng(seed).standard_normal(lesion.shape))
    waves = np.fft.ifft2(ndimage.fourier_gaussian(noise, GRAIN * radius)).real
    shift = (waves - waves.mean()) / waves.std() * max(WOBBLE * radius, LEAST_WOBBLE_PIXELS)
    moved = np.zeros_like(mask)
    moved[near] = depth + shift > 0
    return moved if moved.any() else mask
