"""Which images a phase trains on, and in what order. Every draw follows from a seed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from torch import Tensor, as_tensor
from torch.utils.data import Dataset, Sampler

from datamodules.augment import Augmentation
from datamodules.prepare import Prepared

# A number is the negatives kept for each positive.
Sampling = Literal["none", "oversample", "gan"] | float
Enhance = Callable[[np.ndarray], np.ndarray]
UNLABELLED = -1


class Batch(NamedTuple):
    """`position` is the place in the manifest. Images and masks are uint8, B x 1 x S x S."""

    position: Tensor
    image: Tensor
    mask: Tensor
    label: Tensor


@dataclass(frozen=True)
class Feed:
    """What a model asks of the shared DataModule."""

    seed: int = 0
    sampling: Sampling = "none"
    enhance: Enhance | None = None
    # Generated images of the training part's smaller class, numbered after the manifest's own.
    synthetic: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))


def smaller_class(labels: np.ndarray) -> int:
    return int(np.bincount(labels, minlength=2).argmin())


def resample(positions: np.ndarray, labels: np.ndarray, feed: Feed) -> np.ndarray:
    """The positions that make up one epoch. `labels` covers the manifest and synthetic images."""
    generator = np.random.default_rng(feed.seed)
    negatives, positives = (
        generator.permutation(positions[labels[positions] == c]) for c in (0, 1)
    )
    match feed.sampling:
        case "none":
            return positions
        case "gan":
            return np.r_[positions, np.arange(len(labels) - len(feed.synthetic), len(labels))]
        case "oversample":
            count = max(len(negatives), len(positives))
            return np.r_[np.resize(negatives, count), np.resize(positives, count)]
        case ratio:
            return np.r_[
                negatives[: max(1, round(len(positives) * ratio))],
                positives[: max(1, round(len(negatives) / ratio))],
            ]


class Draws(Sampler[tuple[int, int]]):
    """An epoch's shuffled positions, each with the seed of its augmentation."""

    def __init__(
        self, positions: np.ndarray, seed: int, batch_size: int, rank: int = 0, ranks: int = 1
    ) -> None:
        self.positions, self.seed, self.rank, self.ranks = positions, seed, rank, ranks
        self.epoch = 0
        self.count = len(positions) // ranks
        if self.count > 1 and batch_size > 1 and self.count % batch_size == 1:
            self.count -= 1  # BatchNorm cannot train on a last batch of one

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[int, int]]:
        generator = np.random.default_rng([self.seed, self.epoch])
        order = generator.permutation(self.positions).tolist()
        seeds = generator.integers(2**32, size=len(order)).tolist()
        yield from list(zip(order, seeds, strict=True))[self.rank :: self.ranks][: self.count]


class Images(Dataset[Batch]):
    """Prepared images by (position, seed). Without a seed there is no augmentation."""

    def __init__(
        self, prepared: Prepared, labels: np.ndarray, feed: Feed, augmentation: Augmentation
    ) -> None:
        self.prepared, self.labels, self.feed = prepared, labels, feed
        self.augmentation = augmentation

    def __getitem__(self, draw: tuple[int, int | None]) -> Batch:
        position, seed = draw
        real = len(self.labels) - len(self.feed.synthetic)
        if position < real:
            image = np.array(self.prepared.images[position])
            mask = np.array(self.prepared.masks[position])
        else:
            image = self.feed.synthetic[position - real]
            mask = np.zeros_like(image)
        if self.feed.enhance:
            image = self.feed.enhance(image)
        if seed is not None:
            image, mask = self.augmentation(image, mask, seed)
        fields = position, image[None].copy(), mask[None].copy(), self.labels[position]
        return Batch(*map(as_tensor, fields))
