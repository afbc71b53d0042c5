"""The base of every recipe's LightningModule: batches in, one logit per case out."""

import inspect
import time
from functools import partial
from pathlib import Path
from typing import IO, Any, Self, cast

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor
from torch.nn import functional

from datamodules.dataset import UNLABELLED, Batch, LoaderOptions
from datamodules.manifest import IN_UNITS
from datamodules.module import NoduleData, as_plain
from datamodules.preprocess.views import IN_WORDS, Layout
from datamodules.utils.errors import InputError, UnsupportedError
from datamodules.utils.keys import derive_seed
from models.components.backbone import backbones
from models.components.inputs import as_input, input_shape
from models.components.weights import weights_file
from models.training import checkpoints
from models.training.callbacks import Curve, SeedEpochs
from models.training.metrics import make_metrics
from models.training.stages import Stages


class Model(LightningModule):
    """A model without gradients needs only `fit_stages` and `forward`.

    Its `fit` runs the stages, and then one epoch that logs metrics and lets callbacks save it.
    """

    uses_gradients = False
    # Whether it reads a lesion's outline or size, beyond centring a crop on it.
    uses_mask = False
    # Whether it cannot do without lengths, which must then all be in mm or all in pixels.
    needs_lengths = False
    # The kinds of input that it can take.
    layouts: tuple[Layout, ...] = ("grey",)
    # What curves and messages call the epochs that the Trainer itself runs.
    phase_name = "training"

    def __init__(self) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="network")
        for name in set(self.hparams) - set(inspect.signature(type(self)).parameters):
            del self.hparams[name]  # a base class's argument
        self.save_hyperparameters(as_plain(dict(self.hparams)))
        self.metrics = make_metrics()
        # Accuracy counts a logit at or above this as positive.
        self.logit_threshold = 0.0
        self.image_size, self.layout = 224, self.layouts[0]
        # By default, the seed that torch was last given, as by `seed_everything`.
        self.seed: int | None = None
        self.prints_epochs = False
        # Set where nothing watches the epochs: those after a perfect validation cannot be kept.
        self.stops_when_perfect = False
        # The whole config, where `lightning fit` has one, for checkpoints to carry.
        self.run_config: dict[str, Any] | None = None
        self.training_record: dict[str, Any] = {}
        self.stage_curve: Curve = []
        self.curve: Curve = []
        self.seconds_outside_epochs = 0.0
        self.is_fitting = False
        self._was_given_length = True

    def fit_stages(self, stages: Stages) -> None:
        """Fit whatever comes before the epochs. What prediction needs goes in the state dict."""

    def inputs(self, batch: Batch) -> tuple[Tensor, ...]:
        """The arguments of `forward`."""
        return (as_input(batch.image, batch.layout),)

    def example_inputs(self) -> tuple[Tensor, ...]:
        """Inputs of the right shapes, for export."""
        return (torch.rand(2, *input_shape(self.layout, self.image_size)),)

    def score(self, batch: Batch) -> Tensor:
        """Each case's log-odds of the positive class."""
        return self(*self.inputs(batch))

    def check(self, data: NoduleData) -> None:
        """Raise InputError for what would stop training later. Sweeps call this before any job."""
        self.check_view(data)
        self.check_units(data)
        for backbone in backbones(self):
            if backbone.pretrained:
                weights_file(backbone.name)

    def check_external(self, trained_on: NoduleData, data: NoduleData) -> None:
        """Before training: raise UnsupportedError if the trained model could not score `data`."""

    def check_view(self, data: NoduleData, is_trained: bool = False) -> None:
        """Refuse an input of a kind that it cannot take, or that it was not trained on."""
        given = data.view.layout
        if given not in self.layouts:
            taken = " or ".join(IN_WORDS[layout] for layout in self.layouts)
            raise UnsupportedError(
                f"This model takes {taken}, not {IN_WORDS[given]}. See data.view and data.colour."
            )
        # A model that scores each plane by itself can score a slice too.
        is_fallback = data.hparams["view"] == "auto" and self.layout == "planes"
        if is_trained and self.training_record and given != self.layout and not is_fallback:
            raise InputError(
                f"This model was trained on {IN_WORDS[self.layout]}, and these data give "
                f"{IN_WORDS[given]}. Set data.view and data.colour as they were in training."
            )

    def check_units(self, data: NoduleData, is_trained: bool = False) -> None:
        """Refuse to mix pixels with mm, within these data or between them and its training data."""
        name, units = data.manifest.name, data.manifest.units
        if self.needs_lengths and units == "mixed":
            raise UnsupportedError(
                f"This model measures lesions, and only some images of {name} state a pixel "
                "spacing. Exclude the others, or name a `pixel_mm` column in a data card."
            )
        has_fixed_crop = self.training_record.get("saw", {}).get("fixed_crop")
        is_mismatched = is_trained and self.trained_units not in (None, units)
        if is_mismatched and (self.needs_lengths or has_fixed_crop):
            what = "measures lesions" if self.needs_lengths else "sees crops of a set side"
            remedy = "Train it on data in mm" if units == "mm" else "Name a `pixel_mm` column"
            raise UnsupportedError(
                f"This model {what}. Lengths were {IN_UNITS[self.trained_units]} in its training "
                f"data, and are {IN_UNITS[units]} in {name}. {remedy}, or use another recipe."
            )

    @property
    def trained_units(self) -> Any:
        """The units of its training data's lengths, or None where they were not recorded."""
        return self.training_record.get("saw", {}).get("units")

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        """The contents of measurements.json."""
        return {}

    def notes(self) -> list[str]:
        """What a reader of this run's results must be told."""
        return [
            f"{backbone.name} has a fixed input size, so images are resized to {size[0]} px."
            for backbone in backbones(self)
            if (size := backbone.resize_to) and size[0] != self.image_size
        ]

    def remarks(self) -> list[str]:
        """What the method has to say of its own workings, for the report's details."""
        return []

    def draw(self, data: NoduleData, folder: Path) -> None:
        """Write figures/*.png, and pictures/*.png for those that show the user's images."""

    @property
    def epochs(self) -> int:
        """The recipe's own number of epochs, which a Trainer without a limit runs."""
        return 1

    @property
    def loader_options(self) -> LoaderOptions:
        return LoaderOptions(derive_seed(self.seed, self.phase_name), first_epoch=len(self.curve))

    @property
    def data(self) -> NoduleData:
        data = self.trainer.datamodule
        if not isinstance(data, NoduleData):
            raise InputError(
                f"{type(self).__name__} needs its DataModule: trainer.fit(model, datamodule=data)."
            )
        return data

    def _attach(self, trainer: Trainer | None) -> None:
        LightningModule.trainer.fset(self, trainer)  # type: ignore[attr-defined]
        if trainer is not None:  # by the first hook, Lightning has replaced no limit by 1,000
            self._was_given_length = trainer.max_epochs is not None or trainer.max_steps != -1

    trainer = property(LightningModule.trainer.fget, _attach)  # type: ignore[attr-defined]

    @property
    def planned_epochs(self) -> int:
        limit = self.trainer.max_epochs if self._was_given_length else None
        return limit if limit and limit > 0 else self.epochs

    def setup(self, stage: str) -> None:
        self.is_fitting = stage == "fit"
        metric: Any
        for metric in self.metrics.values():  # a stage trains alone, even beside DDP's processes
            metric.distributed_available_fn = partial(bool, self.trainer.world_size > 1)
        if isinstance(self.trainer.datamodule, NoduleData):
            self.check_view(self.data, is_trained=not self.is_fitting)
            self.check_units(self.data, is_trained=not self.is_fitting)
        if self.is_fitting:
            self.run_stages(self.trainer, self.data)

    def run_stages(self, trainer: Trainer, data: NoduleData) -> Stages:
        """All that `fit` does before its first epoch."""
        if self.seed is None:
            self.seed = trainer.strategy.broadcast(torch.initial_seed() % 2**32)
        self.image_size, self.layout, self.curve = data.view.size, data.view.layout, []
        self.training_record = checkpoints.record_training(self, trainer, data)
        stages = Stages(self, trainer, data)
        started = time.perf_counter()
        with torch.random.fork_rng(devices=[]):
            self.fit_stages(stages)
        self.stage_curve = stages.curve
        self.seconds_outside_epochs = time.perf_counter() - started + stages.seconds_saved
        return stages

    def configure_callbacks(self) -> list[Callback]:
        return [SeedEpochs()]

    def configure_optimizers(self) -> Any:
        return None

    def training_step(self, batch: Batch) -> Tensor | None:
        self._evaluate("train", self.score(batch), batch.label)
        return None

    def on_train_epoch_end(self) -> None:
        is_ours_to_end = not (self._was_given_length and self.uses_gradients)
        if is_ours_to_end and self.current_epoch + 1 >= self.epochs:
            self.trainer.should_stop = True

    def on_fit_end(self) -> None:
        self.is_fitting = False

    def validation_step(self, batch: Batch) -> None:
        self._evaluate("val", self.score(batch), batch.label)

    def test_step(self, batch: Batch) -> None:
        self._evaluate("test", self.score(batch), batch.label)

    def predict_step(self, batch: Batch) -> Tensor:
        return self.score(batch).float()

    def _evaluate(self, part: str, logits: Tensor, labels: Tensor) -> None:
        logits, labels = logits[labels != UNLABELLED].float(), labels[labels != UNLABELLED]
        losses = functional.binary_cross_entropy_with_logits(
            logits, labels.float(), reduction="none"
        )
        self.log_metric(f"{part}_loss", losses)
        self.log_metric(f"{part}_accuracy", (logits >= self.logit_threshold).long(), labels)
        if part != "train":
            self.log_metric(f"{part}_auroc", logits, labels)

    def log_metric(self, name: str, *values: Tensor | float) -> None:
        metric: Any = self.metrics[name]
        metric.update(*values)
        self.log(name, metric, on_step=False, on_epoch=True, batch_size=1)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= checkpoints.describe(self)
        checkpoint["resizes_input"] = any(backbone.resize_to for backbone in backbones(self))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint = checkpoints.migrate(checkpoint)
        self.training_record = {name: checkpoint.get(name, {}) for name in ("config", "saw")}
        self.image_size = checkpoint["image_size"]
        self.layout = checkpoint.get("layout", "grey")
        for backbone in backbones(self):
            backbone.resize_to = backbone.native_size if checkpoint["resizes_input"] else None

    @classmethod
    def load_from_checkpoint(
        cls, checkpoint_path: str | Path | IO, *args: Any, **kwargs: Any
    ) -> Self:
        """The model that a checkpoint holds, of its own class. Keywords replace its arguments."""
        kind, arguments = checkpoints.class_and_arguments(checkpoint_path, cls, kwargs)
        settings = {"weights_only": True, **kwargs, **arguments}
        return cast(
            Self, super(Model, kind).load_from_checkpoint(checkpoint_path, *args, **settings)
        )

    def to_onnx(self, file_path: Any = None, input_sample: Any = None, **kwargs: Any) -> Any:
        """Export `forward` in eval mode. Without a sample, for batches of any size."""
        if input_sample is None and self.example_input_array is None:
            input_sample = self.example_inputs()
            if kwargs.get("dynamo", True):
                batch_axes = [{0: torch.export.Dim.DYNAMIC} for _ in input_sample]
                kwargs.setdefault("dynamic_shapes", tuple(batch_axes))
        was_training = self.training
        try:
            return super(Model, self.eval()).to_onnx(file_path, input_sample, **kwargs)
        finally:
            self.train(was_training)
