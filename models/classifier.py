"""What the networks' LightningModules share: loss, optimiser, schedule and phases."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler, ReduceLROnPlateau
from torchvision.transforms.v2 import CutMix

from datamodules.budget import Budget, capped
from datamodules.errors import InputError
from datamodules.feed import Batch, Feed
from datamodules.module import NoduleData
from models import cost
from models.backbone import backbones, load_pretrained
from models.gpu_steps import GpuSteps
from models.phase import Phase
from models.selection import KeepBest
from models.steps import Fitted, Step, Steps


def to_unit_range(image: Tensor) -> Tensor:
    return image.float() / 255


class Classifier(GpuSteps):
    """Trains a network that maps grey images in [0, 1] to one logit each."""

    makes_synthetic_images = False
    layout = torch.channels_last

    def __init__(self, network: nn.Module, phase: Phase) -> None:
        super().__init__(network.to(memory_format=self.layout))
        if phase.sampling == "gan" and not self.makes_synthetic_images:
            raise InputError(
                "Only se_hybrid has a GAN. Set sampling to none, oversample or a ratio."
            )
        self.phase = phase
        self.synthetic = Feed().synthetic
        self.losses: list[Tensor] = []
        self.schedule: LRScheduler | None = None
        self.resumed_schedule: dict[str, Any] | None = None

    def forward(self, image: Tensor) -> Tensor:
        return self.network(image)

    def score(self, batch: Batch) -> Tensor:
        return self.run_logits(to_unit_range(batch.image))

    def check(self, data: NoduleData) -> None:
        super().check(data)
        size = data.view.size
        try:
            with torch.no_grad():
                self.eval()(torch.zeros(2, 1, size, size))
        except RuntimeError as error:
            raise InputError(
                f"The network fails on {size} px images: {error}\n"
                "Raise data.image_size or budget.image_size, or mend the network."
            ) from error
        self.train()

    def fit_steps(self, steps: Steps) -> None:
        load_pretrained(self.network)

    def epochs(self, budget: Budget) -> int:
        return capped(self.phase.epochs, budget.epochs)

    def feed(self) -> Feed:
        return replace(super().feed(), sampling=self.phase.sampling, synthetic=self.synthetic)

    def configure_callbacks(self) -> list[Callback]:
        return [] if self.phase.select == "last" else [KeepBest(self.phase)]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        kind = torch.optim.AdamW if self.phase.optimizer == "adamw" else torch.optim.Adam
        optimizer = kind(
            self.network.parameters(),
            lr=self.phase.learning_rate,
            weight_decay=self.phase.weight_decay,
            fused=not self.trainer.gradient_clip_val,  # Lightning cannot clip for a fused one
        )
        # Stepped here: Lightning would step a plateau schedule after the epoch's checkpoint.
        if self.phase.schedule == "cosine":
            self.schedule = CosineAnnealingLR(optimizer, self.trainer.max_epochs or 1)
        elif self.phase.schedule == "plateau":
            # torch acts one epoch after its patience has run out.
            self.schedule = ReduceLROnPlateau(
                optimizer, factor=0.5, patience=self.phase.plateau_epochs - 1
            )
        if self.schedule and self.resumed_schedule:
            self.schedule.load_state_dict(self.resumed_schedule)
        return optimizer

    def on_train_start(self) -> None:
        self.class_weights = torch.ones(2, device=self.device)
        if self.phase.class_weights != "none":
            before = self.phase.class_weights == "before"
            labels = (
                self.data.labels[self.data.parts.train] if before else self.data.sampled_labels()
            )
            self.class_weights *= self.class_weights.new_tensor(balanced_weights(labels))
        self.record_anew()

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        unfrozen = self.phase.unfrozen_at(self.current_epoch)
        for backbone in backbones(self.network):
            if backbone.pretrained:  # random weights are not worth keeping
                backbone.fixed_statistics = self.phase.fixed_statistics
                if unfrozen is not None:
                    backbone.train_top(unfrozen)
        self.train()
        if unfrozen != self.phase.unfrozen_at(self.current_epoch - 1):
            self.record_anew()

    def training_step(self, batch: Batch) -> Tensor:
        image, target = to_unit_range(batch.image), functional.one_hot(batch.label, 2).float()
        if self.phase.cutmix and torch.rand(()) < self.phase.cutmix:
            image, target = CutMix(alpha=self.phase.cutmix_alpha)(image, target)
        loss = self.run_loss(image, target)
        self.losses.append(loss.detach())
        return loss

    def batch_loss(self, image: Tensor, target: Tensor) -> Tensor:
        target = target + self.phase.label_smoothing * (0.5 - target)
        return weighted_cross_entropy(self(image), target, self.class_weights)

    def on_train_epoch_end(self) -> None:
        self.record_epoch(
            train_loss=torch.stack(self.losses).mean().item(),
            **self.figures,
            learning_rate=self.trainer.optimizers[0].param_groups[0]["lr"],
        )
        self.losses = []
        if isinstance(self.schedule, ReduceLROnPlateau):
            self.schedule.step(self.figures["val_loss"])
        elif self.schedule:
            self.schedule.step()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["schedule"] = self.schedule and self.schedule.state_dict()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.resumed_schedule = checkpoint["schedule"]

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        image = np.array(data.prepared.images[data.parts.train[0]])
        enhance = self.feed().enhance or np.asarray

        def score_one_image() -> float:
            return self(
                to_unit_range(torch.tensor(enhance(image)).to(self.device))[None, None]
            ).item()

        figures = cost.complexity(self.network, data.view.size)
        return {**figures, "latency_ms": cost.latency_ms(score_one_image)}


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    """N / (2 n_c) for each class c: Eq. 5 of the RNNet-MST paper."""
    return len(labels) / (2 * np.bincount(labels, minlength=2))


def weighted_cross_entropy(logit: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Eq. 4 of the RNNet-MST paper. `target` is B x 2, and soft under CutMix."""
    log_probability = functional.logsigmoid(torch.stack([-logit, logit], dim=1))
    return -(weights * target * log_probability).sum(1).mean()


def train_as_step(
    steps: Steps, name: str, settings: object, build: Callable[[], Classifier], phase: Phase
) -> dict[str, Tensor]:
    """The weights that an earlier phase ends with. `settings` describes what `build` makes."""
    data = steps.data
    epochs = capped(phase.epochs, data.budget.epochs)

    def compute(step: Step) -> Fitted:
        classifier = build()
        load_pretrained(classifier.network)
        step.train(classifier, epochs)
        return dict(classifier.network.state_dict())

    training = asdict(replace(phase, epochs=epochs)), data.batch_size, data.augment
    return steps.fit(name, [settings, training, data.augmentation.shrink], compute)
