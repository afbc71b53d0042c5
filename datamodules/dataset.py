"""Batches, and which images go into them in what order. Every random choice follows a seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, DistributedSampler

from datamodules.augment import Augmentation, VolumeAugmentation
from datamodules.manifest import Sample, Units
from datamodules.preprocess.prepare import Enhance, Prepared
from datamodules.preprocess.views import Layout

# A number is the negatives kept per positive.
Sampling = Literal["none", "oversample"] | float
UNLABELLED = -1


class Cases:
    """A batch's samples. It is not a list, which Lightning would search for tensors to move."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = list(samples)


class Batch(NamedTuple):
    """All that a model reads.

    Images and masks are uint8. Slices are B x 1 x S x S, planes B x 3 x S x S, and volumes
    B x 1 x S x S x S. Colour gives the images three channels, and the masks still one.
    """

    # The index into the manifest. Extra images are numbered after the manifest's own.
    position: Tensor
    image: Tensor
    mask: Tensor
    label: Tensor
    # In square mm where the file states its spacing, else in pixels. NaN without a mask or box.
    lesion_area: Tensor
    # The real samples, which lead to their covariates and their pixels at full size.
    cases: Cases
    is_enhanced: bool
    layout: Layout = "grey"

    @property
    def units(self) -> list[Units]:
        """What each case's area and other lengths are in."""
        return [sample.facts.units for sample in self.cases.samples]

    @property
    def covariates(self) -> list[Mapping[str, str | float | None]]:
        return [sample.covariates for sample in self.cases.samples]


@dataclass(frozen=True)
class LoaderOptions:
    """What a model asks of the shared DataModule, as its `loader_options` attribute."""

    seed: int = 0
    # Where training resumes. Loader workers fetch batches before Lightning sets the epoch.
    first_epoch: int = 0
    sampling: Sampling = "none"
    # Applied to the whole slice, before any crop or resize.
    enhance: Enhance | None = None
    # Applied to the cropped and resized image.
    enhance_input: Enhance | None = None
    # Further training images of the training part's smaller class.
    extra_images: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))


def smaller_class(labels: np.ndarray) -> int:
    return int(np.bincount(labels, minlength=2).argmin())


def resample(positions: np.ndarray, labels: np.ndarray, options: LoaderOptions) -> np.ndarray:
    """The positions that make up one epoch."""
    if options.sampling == "none":
        return positions
    generator = np.random.default_rng(options.seed)
    negatives, positives = (
        generator.permutation(positions[labels[positions] == c]) for c in (0, 1)
    )
    if options.sampling == "oversample":
        count = max(len(negatives), len(positives))
        return np.r_[np.resize(negatives, count), np.resize(positives, count)]
    return np.r_[
        negatives[: max(1, round(len(positives) * options.sampling))],
        positives[: max(1, round(len(negatives) / options.sampling))],
    ]


class Images(Dataset):
    """The prepared images at some positions. An index that comes with a seed is augmented."""

    def __init__(
        self,
        positions: np.ndarray,
        samples: Sequence[Sample],
        labels: np.ndarray,
        prepared: Prepared,
        options: LoaderOptions,
        augmentation: Augmentation | VolumeAugmentation,
    ) -> None:
        self.positions, self.samples, self.labels = positions, samples, labels
        self.prepared, self.options, self.augmentation = prepared, options, augmentation

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: int | tuple[int, int]) -> tuple[int, np.ndarray, np.ndarray]:
        row, seed = index if isinstance(index, tuple) else (index, None)
        position = int(self.positions[row])
        if position < len(self.samples):
            image = np.array(self.prepared.images[position])
            mask = np.array(self.prepared.masks[position])
        else:
            image = self.options.extra_images[position - len(self.samples)]
            mask = np.zeros_like(image)
        if self.options.enhance_input:
            image = self.options.enhance_input(image)
        if seed is not None:
            image, mask = self.augmentation(image, mask, seed)
        return position, image, mask

    def collate(self, items: Sequence[tuple[int, np.ndarray, np.ndarray]]) -> Batch:
        positions, images, masks = map(np.array, zip(*items, strict=True))
        real = {p: self.samples[p] for p in positions if p < len(self.samples)}
        areas = [(p in real and real[p].lesion_area) or np.nan for p in positions]
        layout = self.prepared.resolved.layout
        image, mask = torch.from_numpy(images), torch.from_numpy(masks)
        return Batch(
            position=torch.from_numpy(positions),
            image=image if layout in ("colour", "planes") else image[:, None],
            mask=mask if layout == "planes" else mask[:, None],
            label=torch.from_numpy(self.labels[positions]),
            lesion_area=torch.tensor(areas, dtype=torch.float32),
            cases=Cases([real[p] for p in positions if p in real]),
            is_enhanced=bool(self.options.enhance or self.options.enhance_input),
            layout=layout,
        )


class SeededSampler(DistributedSampler):
    """Shuffled indices, each with the seed of its augmentation. Every pass is a new epoch.

    Lightning leaves a DistributedSampler as it is, and this one shards by itself.
    """

    def __init__(
        self, dataset: Images, batch_size: int, rank: int = 0, world_size: int = 1
    ) -> None:
        super().__init__(dataset, world_size, rank, seed=dataset.options.seed)
        self.size, self.epoch = len(dataset), dataset.options.first_epoch
        self.num_samples = self.size // world_size
        if self.num_samples > 1 and batch_size > 1 and self.num_samples % batch_size == 1:
            self.num_samples -= 1  # BatchNorm cannot train on a last batch of one

    def __iter__(self) -> Iterator[tuple[int, int]]:
        generator = np.random.default_rng([self.seed, self.epoch])
        self.epoch += 1
        order = generator.permutation(self.size).tolist()
        seeds = generator.integers(2**32, size=self.size).tolist()
        pairs = list(zip(order, seeds, strict=True))
        yield from pairs[self.rank :: self.num_replicas][: self.num_samples]


class OrderedShard(DistributedSampler):
    """One process's share of the indices, without the repeats that would bias a metric."""

    def __init__(self, dataset: Images, rank: int = 0, world_size: int = 1) -> None:
        super().__init__(dataset, world_size, rank, shuffle=False)
        self.indices = range(len(dataset))[rank::world_size] or range(len(dataset))
        self.num_samples = len(self.indices)

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices)
