"""The one LightningDataModule that every model shares."""

import copy
import gc
from dataclasses import asdict, replace
from typing import Any, Literal, Self

import cv2
import joblib
import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from datamodules import sources
from datamodules.augment import Augmentation
from datamodules.budget import Budget, capped
from datamodules.errors import InputError
from datamodules.feed import UNLABELLED, Batch, Draws, Feed, Images, resample, smaller_class
from datamodules.manifest import Crop
from datamodules.prepare import View, prepare
from datamodules.splits import Parts, Split, assign
from datamodules.storage import content_key

NO_POSITIONS = np.empty(0, int)
MOST_WORKERS = 8


class NoduleData(LightningDataModule):
    """One split of one data set, as batches of prepared images.

    Args:
        source: A data set's name, NAME=FOLDER, a table, a data card, or a folder a class.
        options: Settings of a data card, which override the data set's own.
        split: How samples are divided into training, validation and test parts.
        image_size: The side of the images that the model sees, in pixels.
        crop: The whole image, a crop around the lesion, or the data set's own default.
        interpolation: How images are resized.
        scaling: Grey levels by the data set's window, or by each image's own range.
        batch_size: Images in a training step.
        augment: Training transforms, each {transform: albumentations class, and its arguments}.
        workers: Loader processes. By default, up to 8 transform images for a GPU.
        new_cases: Put every sample in the test part, and let labels be missing.
        budget: Caps on the image size and the training samples.
    """

    def __init__(
        self,
        source: str = "lidc_sim",
        options: dict[str, Any] | None = None,
        split: Split = Split(),
        image_size: int = 224,
        crop: Crop = "auto",
        interpolation: Literal["linear", "cubic"] = "linear",
        scaling: Literal["dataset", "minmax"] = "dataset",
        batch_size: int = 16,
        augment: list[dict[str, Any]] | None = None,
        workers: int | None = None,
        new_cases: bool = False,
        budget: Budget = Budget(),
    ) -> None:
        super().__init__()
        if min(image_size, batch_size) < 1:
            raise InputError("data.image_size and data.batch_size must be 1 or more.")
        self.source, self.split, self.budget, self.new_cases = source, split, budget, new_cases
        self.batch_size, self.augment, self.workers = batch_size, augment or [], workers
        self.view = View(capped(image_size, budget.image_size), crop, interpolation, scaling)
        self.augmentation = Augmentation(self.augment, shrink=self.view.size / image_size)
        self.options = options
        self.feed = Feed()
        self.predicted_part = "test"

    def setup(self, stage: str = "fit") -> None:
        if hasattr(self, "prepared"):
            return
        self.manifest = sources.load(self.source, not self.new_cases, self.options)
        self.labels = np.array(
            [
                UNLABELLED if sample.label is None else sample.label
                for sample in self.manifest.samples
            ]
        )
        if self.new_cases:
            self.parts = Parts(NO_POSITIONS, NO_POSITIONS, np.arange(len(self.labels)))
        else:
            parts = assign(self.manifest, self.split)
            self.parts = replace(parts, train=self._within_budget(parts.train))
        self.prepared = prepare(self.manifest, self.view, self.parts.used)

    def _within_budget(self, positions: np.ndarray) -> np.ndarray:
        """A stratified subset that follows the split's seed, so that every recipe gets the same."""
        share = capped(len(positions), self.budget.train_samples) / len(positions)
        generator = np.random.default_rng(self.split.seed)
        classes = [generator.permutation(positions[self.labels[positions] == c]) for c in (0, 1)]
        return np.sort(np.concatenate([c[: max(1, round(share * len(c)))] for c in classes]))

    def without_test(self) -> Self:
        """The data that a step may see."""
        data = copy.copy(self)
        data.parts, data.feed = replace(self.parts, test=NO_POSITIONS), Feed()
        return data

    def training_key(self) -> str:
        """The key of the training and validation parts' content, as the model sees it."""
        fingerprints = [self.manifest.fingerprint(p) for p in (self.parts.train, self.parts.val)]
        return content_key(fingerprints, asdict(self.view), self.prepared.view)

    def sampled_labels(self) -> np.ndarray:
        """The labels that one training epoch meets."""
        labels = self._labels_with_synthetic()
        return labels[resample(self.parts.train, labels, self.feed)]

    def train_dataloader(self) -> DataLoader[Batch]:
        positions = resample(self.parts.train, self._labels_with_synthetic(), self.feed)
        draws = Draws(positions, self.feed.seed, self.batch_size, *self._rank())
        if self.trainer:  # on resuming, workers prefetch before Lightning sets the epoch
            draws.set_epoch(self.trainer.fit_loop.epoch_progress.current.processed)  # type: ignore[attr-defined]
        return self._loader(draws, self.batch_size, augmented=bool(self.augment))

    def val_dataloader(self) -> DataLoader[Batch]:
        return self.evaluation_loader(self.parts.val)

    def test_dataloader(self) -> DataLoader[Batch]:
        return self.evaluation_loader(self.parts.test)

    def predict_dataloader(self) -> DataLoader[Batch]:
        return self.evaluation_loader(getattr(self.parts, self.predicted_part))

    def evaluation_loader(self, positions: np.ndarray) -> DataLoader[Batch]:
        """These samples in order, unaugmented. Under DDP each process gets a share."""
        rank, ranks = self._rank()
        share = positions[rank::ranks] if len(positions) > rank else positions
        draws = [(position, None) for position in share.tolist()]
        return self._loader(draws, 2 * self.batch_size, augmented=False)

    def _labels_with_synthetic(self) -> np.ndarray:
        label = smaller_class(self.labels[self.parts.train])
        return np.r_[self.labels, np.full(len(self.feed.synthetic), label)]

    def _rank(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _loader(self, draws: Any, batch_size: int, augmented: bool) -> DataLoader[Batch]:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        workers = self.workers
        if workers is None:
            # Copying from the mapped cache is faster than starting a process to do it.
            would_lag = on_gpu and (augmented or self.feed.enhance)
            workers = min(MOST_WORKERS, joblib.cpu_count() - 1) if would_lag else 0
        return DataLoader(
            Images(self.prepared, self._labels_with_synthetic(), self.feed, self.augmentation),
            batch_size=batch_size,
            sampler=draws,
            num_workers=workers,
            persistent_workers=workers > 0,
            worker_init_fn=_start_worker,
            pin_memory=on_gpu,
            generator=torch.Generator(),  # or making a loader would shift dropout's random stream
        )


def _start_worker(worker: int) -> None:
    cv2.setNumThreads(0)
    gc.freeze()  # freeing the parent's CUDA objects in a forked process would abort it
