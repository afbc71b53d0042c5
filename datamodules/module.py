"""The one LightningDataModule that every model shares."""

import copy
import gc
from dataclasses import asdict, is_dataclass, replace
from typing import Any, Literal, Self

import cv2
import joblib
import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Sampler

from datamodules import sources
from datamodules.audit import overlap
from datamodules.augment import Augmentation, VolumeAugmentation
from datamodules.dataset import (
    UNLABELLED,
    Batch,
    Images,
    LoaderOptions,
    OrderedShard,
    SeededSampler,
    resample,
    smaller_class,
)
from datamodules.manifest import Crop, Sample
from datamodules.preprocess.contents import contents
from datamodules.preprocess.prepare import prepare
from datamodules.preprocess.views import Kind, View, has_fixed_side, resolve
from datamodules.readers.cases import CT_FIELD_OF_VIEW
from datamodules.splits import Parts, Split, assign
from datamodules.utils.errors import InputError
from datamodules.utils.keys import content_key

NO_POSITIONS = np.empty(0, int)
MAX_WORKERS = 8


def as_plain(arguments: dict[str, Any]) -> dict[str, Any]:
    """Hyperparameters as values that load with `weights_only=True`."""
    return {
        name: asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
        for name, value in arguments.items()
    }


class NoduleData(LightningDataModule):
    """One split of one data set, as batches of prepared images.

    Args:
        source: A data set's name, NAME=FOLDER, a table, a data card, or one folder per class.
        options: Settings of a data card, which override the data set's own.
        split: How samples are divided into training, validation and test parts.
        image_size: The side of the images that the model sees, in pixels.
        crop: The whole image, a crop around the lesion, or the data set's own default.
        interpolation: How images are resized.
        antialias: Shrink images by averaging, whatever the interpolation.
        scaling: Grey levels by the data set's window, or by each image's own range.
        batch_size: Images per training step.
        augment: Training transforms, each {transform: albumentations class, and its arguments}.
            For volumes the classes are MONAI's.
        workers: Loader processes. By default, up to 8 transform images for a GPU.
        new_cases: Put every sample in the test part, and allow missing labels.
        max_image_size: A cap on image_size. Elastic deformations shrink with the image.
        max_train_samples: A cap on the training part. Every recipe keeps the same samples.
        view: One slice, or three planes or the whole volume of a cube around the lesion. auto is
            the planes where there are volumes, and else the slice.
        colour: Keep a slice's colours, as of Doppler ultrasound.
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
        max_image_size: int | None = None,
        max_train_samples: int | None = None,
        antialias: bool = True,
        view: Kind = "slice",
        colour: bool = False,
    ) -> None:
        super().__init__()
        source = str(source)
        self.save_hyperparameters(logger=False)
        self.save_hyperparameters(as_plain(dict(self.hparams)), logger=False)
        if min(image_size, batch_size) < 1:
            raise InputError("data.image_size and data.batch_size must be 1 or more.")
        self.source, self.options, self.new_cases = source, options, new_cases
        self.split = Split(**self.hparams["split"])
        self.batch_size, self.workers = batch_size, workers
        self.max_train_samples = max_train_samples
        size = min(image_size, max_image_size or image_size)
        self.view = View(size, crop, interpolation, scaling, antialias, view, colour)
        self.augmentation = (
            VolumeAugmentation(augment or [])
            if view == "volume"
            else Augmentation(augment or [], shrink=size / image_size)
        )
        self.loader_options: LoaderOptions | None = None

    def setup(self, stage: str = "fit") -> None:
        if hasattr(self, "prepared"):
            return
        self.manifest = sources.load(self.source, not self.new_cases, self.options)
        labels = (sample.label for sample in self.manifest.samples)
        self.labels = np.array([UNLABELLED if label is None else label for label in labels])
        if self.new_cases:
            self.parts = Parts(NO_POSITIONS, NO_POSITIONS, np.arange(len(self.labels)))
        else:
            parts = assign(self.manifest, self.split)
            self.uncapped_train_size = len(parts.train)
            self.parts = replace(parts, train=self._capped(parts.train))
        self.view = resolve(self.manifest, self.view)
        self.prepared = prepare(self.manifest, self.view, self.parts.used)

    def _capped(self, positions: np.ndarray) -> np.ndarray:
        """A stratified subset that follows the split's seed, so that every recipe gets the same."""
        share = min(1, (self.max_train_samples or len(positions)) / len(positions))
        generator = np.random.default_rng(self.split.seed)
        classes = [generator.permutation(positions[self.labels[positions] == c]) for c in (0, 1)]
        return np.sort(np.concatenate([c[: max(1, round(share * len(c)))] for c in classes]))

    def derive(self, **changes: Any) -> Self:
        """A copy with other `parts`, `batch_size`, `augmentation` or `loader_options`.

        It shares the prepared images, and belongs to no Trainer.
        """
        self.setup()
        derived = copy.copy(self)
        vars(derived).update(changes, trainer=None)
        return derived

    def without_test(self) -> Self:
        """The data that a stage may see."""
        self.setup()
        return self.derive(parts=replace(self.parts, test=NO_POSITIONS))

    def samples(self, positions: np.ndarray) -> list[Sample]:
        return [self.manifest.samples[position] for position in positions]

    def training_key(self) -> str:
        """The key of the training and validation parts' content, as the model sees it."""
        parts, shown = (self.parts.train, self.parts.val), contents(self.manifest, self.view)
        seen = [(self.manifest.fingerprint(part), [shown[p] for p in part]) for part in parts]
        return content_key(seen, asdict(self.view))

    def describe_training(self) -> dict[str, Any]:
        """What a checkpoint keeps of its data, to prepare new cases alike and know old ones."""
        manifest = self.manifest
        seen = self.samples(np.r_[self.parts.train, self.parts.val])
        crop = self.view.crop
        # CT's own side also holds for new cases that do not look like CT, such as exported PNGs.
        is_fixed = crop == "lesion" and all(sample.facts.has_fixed_crop for sample in seen)
        is_fixed |= self.view.is_cube
        side = manifest.options.get("field_of_view") or (CT_FIELD_OF_VIEW if is_fixed else None)
        return {
            **overlap.seen(manifest, seen),
            "crop": crop,
            "view": self.view.kind,
            "fixed_crop": has_fixed_side(manifest, self.view),
            "units": manifest.units,
            "orientation": manifest.options.get("orientation"),
            "window": manifest.options.get("window"),
            "field_of_view": side,
            "scalings": sorted({sample.facts.scaling for sample in seen}),
        }

    def train_dataloader(self) -> DataLoader[Batch]:
        images = self.training_images()
        sampler = SeededSampler(images, self.batch_size, *self._rank())
        return self._loader(images, sampler, self.batch_size)

    def val_dataloader(self) -> DataLoader[Batch]:
        return self.evaluation_loader(self.parts.val)

    def test_dataloader(self) -> DataLoader[Batch]:
        return self.evaluation_loader(self.parts.test)

    def predict_dataloader(self) -> DataLoader[Batch]:
        return self.evaluation_loader(self.parts.test)

    def evaluation_loader(self, positions: np.ndarray) -> DataLoader[Batch]:
        """These samples in order, unaugmented. Under DDP each process gets a share."""
        images = self._images(positions, self.labels)
        return self._loader(images, OrderedShard(images, *self._rank()), 2 * self.batch_size)

    def training_images(self) -> Images:
        """One epoch: the training part and any extra images, resampled as the model asks."""
        options, train = self._options(), self.parts.train
        extra = np.arange(len(options.extra_images))
        labels = np.r_[self.labels, np.full_like(extra, smaller_class(self.labels[train]))]
        positions = np.r_[train, len(self.labels) + extra]
        return self._images(resample(positions, labels, options), labels)

    def _images(self, positions: np.ndarray, labels: np.ndarray) -> Images:
        samples, options = self.manifest.samples, self._options()
        prepared = self.prepared
        if options.enhance:
            prepared = prepare(self.manifest, self.view, self.parts.used, options.enhance)
        return Images(positions, samples, labels, prepared, options, self.augmentation)

    def _options(self) -> LoaderOptions:
        """Its own if it was derived with some, else those of the model that its Trainer runs."""
        model = self.trainer and self.trainer.lightning_module
        return self.loader_options or getattr(model, "loader_options", LoaderOptions())

    def _rank(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _loader(self, images: Images, sampler: Sampler, batch_size: int) -> DataLoader[Batch]:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        workers = self.workers
        if workers is None:
            # Copying from the mapped cache is faster than starting a process to do it.
            augments = isinstance(sampler, SeededSampler) and self.augmentation.transforms
            workers = min(MAX_WORKERS, joblib.cpu_count() - 1) if on_gpu and augments else 0
        return DataLoader(
            images,
            batch_size=batch_size,
            sampler=sampler,
            collate_fn=images.collate,
            num_workers=workers,
            persistent_workers=workers > 0,
            worker_init_fn=_start_worker,
            pin_memory=on_gpu,
            generator=torch.Generator(),  # or making a loader would shift dropout's random stream
        )


def _start_worker(worker: int) -> None:
    cv2.setNumThreads(0)
    gc.freeze()  # freeing the parent's CUDA objects in a forked process would abort it
