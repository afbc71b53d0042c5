"""The base of every network's LightningModule: its loss, optimiser and phases."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer, callbacks
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torchvision.transforms.v2 import CutMix

from datamodules.dataset import Batch, LoaderOptions
from datamodules.module import NoduleData
from datamodules.preprocess.views import IN_WORDS
from datamodules.utils.errors import InputError
from models.base import Model
from models.components import cost
from models.components.backbone import backbones, load_pretrained, unfreeze
from models.components.inputs import as_input, input_shape, to_unit_range
from models.training.callbacks import EarlierBest, KeepBest, RecordCurve
from models.training.cpu_tuning import awkward_convolutions_in_fp32
from models.training.cuda_graphs import CudaGraphs, can_capture, kernels_for
from models.training.optimizers import MakeOptimizer, MakeScheduler, optimizer_of, scheduler_of
from models.training.phase import Phase
from models.training.stages import Fitted, Stage, Stages

WEIGHT_AVERAGING = (callbacks.StochasticWeightAveraging, callbacks.WeightAveraging)


class Classifier(Model):
    """Trains a network that maps images in [0, 1] to one logit each.

    A class declared with `cuda_graph_safe=True` promises the same kernels at every step. Its
    subclasses do not inherit the promise, since a replay would skip what they decide in Python.
    """

    uses_gradients = True
    cuda_graph_safe = False
    makes_extra_images = False
    memory_format = torch.channels_last
    # Set where other recipes train the same network: what identifies it among cached stages.
    shared_network: object = None

    def __init_subclass__(cls, cuda_graph_safe: bool = False) -> None:
        super().__init_subclass__()
        cls.cuda_graph_safe = cuda_graph_safe

    def __init__(self, network: nn.Module, phase: Phase) -> None:
        super().__init__()
        if not self.makes_extra_images:
            phase.refuse_gan()
        self.network, self.phase = network.to(memory_format=self.memory_format), phase
        self.network.register_load_state_dict_post_hook(_mark_loaded)
        # These replace the phase's own, as `--optimizer` and `--lr_scheduler` do.
        self.optimizer: MakeOptimizer | None = None
        self.lr_scheduler: MakeScheduler | None = None
        self.extra_images = LoaderOptions().extra_images
        self.class_weights = torch.ones(2)
        self.earlier_best: EarlierBest | None = None
        self.graphs: CudaGraphs | None = None
        self._head_fitted_at: int | None = None

    def forward(self, image: Tensor) -> Tensor:
        return self.network(image)

    def network_input(self, batch: Batch) -> Tensor:
        return as_input(batch.image, batch.layout)

    def training_input(self, batch: Batch) -> Tensor:
        return self.network_input(batch)

    def network_logits(self, image: Tensor) -> Tensor:
        """What trains, and what epochs are compared on. A model with a fitted head overrides it."""
        return self(image)

    def fit_head(self, data: NoduleData) -> None:
        """Fit whatever follows the trained network, such as a calibration or an SVM."""

    @property
    def has_weights(self) -> bool:
        """Whether the network was loaded or trained already, so that a fit continues from there."""
        return getattr(self.network, "is_loaded", False)

    @property
    def epochs(self) -> int:
        return self.phase.epochs

    @property
    def loader_options(self) -> LoaderOptions:
        if self.phase.sampling == "gan":
            return replace(super().loader_options, extra_images=self.extra_images)
        return replace(super().loader_options, sampling=self.phase.sampling)

    def inputs(self, batch: Batch) -> tuple[Tensor, ...]:
        return (self.network_input(batch),)

    def score(self, batch: Batch) -> Tensor:
        if not (self.is_fitting and self.uses_gradients):
            return super().score(batch)
        image = self.network_input(batch)
        with kernels_for(image, self.network, self.data.batch_size):
            return self.graphs.logits(image) if self.graphs else self.network_logits(image)

    def check(self, data: NoduleData) -> None:
        super().check(data)
        size, shape = data.view.size, input_shape(data.view.layout, data.view.size)
        try:
            with torch.no_grad():
                self.eval().network_logits(torch.zeros(2, *shape))
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"The network fails on {size} px images, as {IN_WORDS[data.view.layout]}: {error}\n"
                "Raise data.image_size or budget.image_size, or fix the network."
            ) from error
        self.train()

    def run_stages(self, trainer: Trainer, data: NoduleData) -> Stages:
        stages = super().run_stages(trainer, data)
        if not self.has_weights:
            load_pretrained(self.network)
            _mark_loaded(self.network)
        self._head_fitted_at = None
        return stages

    def fit_as_stage(self, trainer: Trainer, data: NoduleData) -> None:
        """What `trainer.fit` would do, through the cache, so that recipes share the network."""
        stages = self.run_stages(trainer, data)
        weights = train_as_stage(
            stages, self.phase_name, self.shared_network, lambda: self.network, self.phase
        )
        self.network.load_state_dict(weights)
        self.seconds_outside_epochs += sum(row["seconds"] for row in stages.curve)
        self._fit_head(trainer, data)

    def configure_callbacks(self) -> list[Callback]:
        own = super().configure_callbacks()
        if not self.uses_gradients:
            return own
        is_averaged = any(isinstance(one, WEIGHT_AVERAGING) for one in self.trainer.callbacks)
        if self.phase.select == "last" or is_averaged:
            return [*own, RecordCurve()]
        return [*own, RecordCurve(), KeepBest(self.phase)]

    def configure_optimizers(self) -> Any:
        if not self.uses_gradients:
            return None
        can_fuse = not self.trainer.gradient_clip_val  # Lightning cannot clip for a fused one
        optimizer = (self.optimizer or optimizer_of(self.phase, can_fuse))(self.parameters())
        if not (make := self.lr_scheduler or scheduler_of(self.phase, self.planned_epochs)):
            return optimizer
        scheduler = make(optimizer)
        monitor = getattr(scheduler, "monitor", "val_loss")
        schedule = {"scheduler": scheduler, "monitor": monitor, "strict": False}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()

    def on_train_start(self) -> None:
        self.class_weights = torch.ones(2, device=self.device)
        if self.phase.class_weights != "none":
            images, before = self.data.training_images(), self.phase.class_weights == "before"
            labels = images.labels[self.data.parts.train if before else images.positions]
            self.class_weights *= self.class_weights.new_tensor(balanced_weights(labels))
        self._unfreeze()
        known_kernels = all(backbone.is_plain_cnn for backbone in backbones(self.network))
        if self.cuda_graph_safe and known_kernels and can_capture(self.trainer):
            self.graphs = CudaGraphs(self.network, self.network_logits, self.loss_and_logits)

    def on_train_epoch_start(self) -> None:
        self._unfreeze()
        epoch = self.current_epoch
        if self.graphs and self.phase.unfrozen_at(epoch) != self.phase.unfrozen_at(epoch - 1):
            self.graphs.recapture()
        if self.uses_gradients:
            self.log("learning_rate", self.trainer.optimizers[0].param_groups[0]["lr"])

    def _unfreeze(self) -> None:
        unfreeze(self.network, self.phase, self.current_epoch)
        self.train()

    def training_step(self, batch: Batch) -> Tensor | None:
        if not self.uses_gradients:
            return super().training_step(batch)
        image, target = self.training_input(batch), functional.one_hot(batch.label, 2).float()
        if self.phase.cutmix and torch.rand(()) < self.phase.cutmix:
            mixed, target = CutMix(alpha=self.phase.cutmix_alpha)(image.flatten(1, -3), target)
            image = mixed.reshape(image.shape)
        if self.graphs:
            with kernels_for(image, self.network, self.data.batch_size):
                loss, logits = self.graphs.loss_and_logits(image, target)
        else:
            with awkward_convolutions_in_fp32(self.network):
                loss, logits = self.loss_and_logits(image, target)
        self.log_metric("train_loss", loss.detach())
        self.log_metric("train_accuracy", (logits >= 0).long(), target.argmax(1))
        if self.trainer.loggers:
            self.log("train_loss_step", loss.detach(), batch_size=len(image))
        return loss

    def loss_and_logits(self, image: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network_logits(image)
        target = target + self.phase.label_smoothing * (0.5 - target)
        return weighted_cross_entropy(logits, target, self.class_weights), logits

    def validation_step(self, batch: Batch) -> None:
        logits = self.score(batch)
        self._evaluate("val", logits, batch.label)
        if self.is_fitting and self.phase.select == "val_weighted_loss":
            target, weights = functional.one_hot(batch.label, 2), self.class_weights.to(self.device)
            loss = weighted_cross_entropy(logits.float(), target, weights)
            self.log_metric("val_weighted_loss", loss, len(logits))

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if self.graphs:
            self.graphs.backward()
        else:
            super().backward(loss, *args, **kwargs)

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        # Lightning steps a plateau schedule after the epoch's checkpoint, which resuming skips.
        for config in self.trainer.lr_scheduler_configs:
            if config.reduce_on_plateau and config.monitor in self.curve[-1]:
                config.scheduler.step(self.curve[-1][config.monitor])

    def on_train_end(self) -> None:
        self.graphs = None
        self._fit_head(self.trainer, self.data)

    def on_fit_end(self) -> None:
        if not self.curve:  # a limit left no epoch to run, so `on_train_end` never came
            self._fit_head(self.trainer, self.data)
        super().on_fit_end()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """A ModelCheckpoint's file gets the head that goes with its epoch's network."""
        super().on_save_checkpoint(checkpoint)
        is_kept = isinstance(self.trainer.checkpoint_callback, callbacks.ModelCheckpoint)
        if self.is_fitting and is_kept and self._head_fitted_at != self.global_step:
            self._fit_head(self.trainer, self.data)
            self._head_fitted_at = self.global_step
            checkpoint["state_dict"] = self.state_dict()

    def _fit_head(self, trainer: Trainer, data: NoduleData) -> None:
        if not self.uses_gradients:
            return
        started, was_training, was_fitting = time.perf_counter(), self.training, self.is_fitting
        self.to(trainer.strategy.root_device).eval().is_fitting = False
        with torch.no_grad(), trainer.precision_plugin.forward_context():
            self.fit_head(data.without_test().derive(loader_options=self.loader_options))
        self.train(was_training).is_fitting = was_fitting
        self.seconds_outside_epochs += time.perf_counter() - started

    def notes(self) -> list[str]:
        is_short = 0 < len(self.curve) < self.epochs
        if self.stops_when_perfect and is_short and self.phase.cost(self.curve[-1]) <= 0:
            return [*super().notes(), f"Training ended early: {self.phase.when_perfect}"]
        return super().notes()

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        image = np.array(data.prepared.images[data.parts.train[0]])
        image = image.reshape(1, *input_shape(data.view.layout, data.view.size))

        def score_one_image() -> float:
            return self(to_unit_range(torch.tensor(image, device=self.device))).item()

        size = cost.complexity(self.network, data.view.size, data.view.layout)
        return {**size, "latency_ms": cost.latency_ms(score_one_image)}


def _mark_loaded(network: nn.Module, *_: object) -> None:
    vars(network)["is_loaded"] = True


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    """N / (2 n_c) for each class c: Eq. 5 of the RNNet-MST paper."""
    return len(labels) / (2 * np.bincount(labels, minlength=2))


def weighted_cross_entropy(logit: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Eq. 4 of the RNNet-MST paper. `target` is B x 2, and soft under CutMix."""
    log_probability = functional.logsigmoid(torch.stack([-logit, logit], dim=1))
    return -(weights * target * log_probability).sum(1).mean()


class _EarlierPhase(Classifier, cuda_graph_safe=True):
    makes_extra_images = True
    layouts = tuple(IN_WORDS)


def train_as_stage(
    stages: Stages,
    name: str,
    settings: object,
    build: Callable[[], nn.Module],
    phase: Phase,
    extra_images: np.ndarray | None = None,
) -> dict[str, Tensor]:
    """The weights of a network after one phase. `settings` identifies what `build` makes."""
    data, phase = stages.data, replace(phase, epochs=stages.epochs(phase.epochs))

    def compute(stage: Stage) -> Fitted:
        torch.manual_seed(stages.seed)  # as when it is a recipe's own network
        classifier = _EarlierPhase(build(), phase)
        if extra_images is not None:
            classifier.extra_images = extra_images
        stage.train(classifier, phase.epochs)
        return dict(classifier.network.state_dict())

    augmentation = data.augmentation.transforms, data.augmentation.shrink
    return stages.fit(name, [settings, asdict(phase), data.batch_size, augmentation], compute)
