"""How long a phase will take on one core, from a few timed steps on made-up images."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from datamodules.dataset import LoaderOptions, resample
from datamodules.module import NoduleData
from datamodules.utils import hardware
from datamodules.utils.cache import Cache
from datamodules.utils.keys import content_key, source_key
from models.components.backbone import unfreeze
from models.training.cpu_tuning import awkward_convolutions_in_fp32
from models.training.phase import Phase
from models.workload import PartSizes, Work

CACHE = Cache("timings")
# A step is timed on about this many pixels, and scaled up to the whole batch.
TIMED_PIXELS = 150_000
# The first steps also compile kernels and fill the heap.
STEPS, ROUGH_STEPS = 3, 2
SECONDS_PER_SAVED_BYTE = 1e-9
# Weights are also held as their best copy and a saved one. Those that train have a gradient, two
# moments and a copy in low precision.
COPIES_OF_ALL, COPIES_OF_TRAINED = 3, 3.5
# Freed memory is kept, and the backward pass has tensors of its own.
ACTIVATION_MARGIN = 2


def cpu_seconds(work: Callable[[], object]) -> float:
    """Unlike the clock's, these do not depend on what else the machine is doing."""
    started = time.thread_time()
    work()
    return time.thread_time() - started


@dataclass(frozen=True)
class Step:
    """Seconds and bytes per image, and the optimiser's seconds per step."""

    forward: float
    backward: float
    saved_bytes: float
    update: float


@dataclass(frozen=True)
class Stopwatch:
    """It changes the networks that it is given, so they are not for training afterwards."""

    data: NoduleData
    sizes: PartSizes
    # One input of the model's network.
    image: Tensor
    in_bf16: bool
    # Fewer steps, on two images: enough to order jobs, and to know their memory and time left.
    is_rough: bool

    def phase(self, network: nn.Module, phase: Phase) -> Work:
        """Gradual unfreezing counts as it stands half way through."""
        unfreeze(network, phase, phase.epochs // 2)
        batch, images = self.data.batch_size, self._epoch_length(phase)
        step, (every, trained) = self.step(network, batch), _weight_bytes(network)
        epoch = (
            images * (step.forward + step.backward + self._augmenting())
            + math.ceil(images / batch) * step.update
            + self.sizes.val * step.forward
            + 2 * (every + trained) * SECONDS_PER_SAVED_BYTE
        )
        held = COPIES_OF_ALL * every + COPIES_OF_TRAINED * trained
        held += ACTIVATION_MARGIN * batch * step.saved_bytes
        return Work(phase.epochs * epoch, held / hardware.MEBIBYTE)

    def shared_phase(self, network: nn.Module, phase: Phase, identity: object) -> Work:
        """A phase that other recipes may train too. `identity` is as in `train_as_stage`."""
        augmentation = self.data.augmentation.transforms
        key = content_key(identity, asdict(phase), self.data.batch_size, augmentation)
        return replace(self.phase(network, phase), key=key)

    def step(self, network: nn.Module, batch_size: int) -> Step:
        count = 2 if self.is_rough else min(batch_size, TIMED_PIXELS // self.image.numel())
        images = torch.rand(max(count, 2), *self.image.shape[1:])
        layers = [(type(layer).__name__, layer.training) for layer in network.train().modules()]
        weights = [(weight.shape, weight.requires_grad) for weight in network.parameters()]
        machine = hardware.describe("cpu"), torch.__version__, source_key(Path(__file__))
        key = content_key(layers, weights, images.shape, self.in_bf16, self.is_rough, machine)
        return Step(**CACHE.get(key, lambda: asdict(self._time(network, images))))

    def _time(self, network: nn.Module, images: Tensor) -> Step:
        trained = [weight for weight in network.parameters() if weight.requires_grad]
        optimizer = torch.optim.Adam(trained or [nn.Parameter(torch.zeros(1))], 0, fused=True)
        saved: dict[int, int] = {}
        outputs: list[Tensor] = []

        def note(tensor: Tensor) -> Tensor:
            if tensor.ndim and len(tensor) % len(images) == 0 and not tensor.is_leaf:
                saved[tensor.data_ptr()] = tensor.nbytes
            return tensor.detach()

        def forward() -> None:
            saved.clear()
            with (
                torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor),
                torch.autocast("cpu", enabled=self.in_bf16),
                awkward_convolutions_in_fp32(network),
            ):
                outputs.append(network(images).float().mean())

        def backward() -> None:
            optimizer.zero_grad()
            if (loss := outputs.pop()).requires_grad:
                loss.backward()

        pieces: Any = forward, backward, int if self.is_rough else optimizer.step
        steps = ROUGH_STEPS if self.is_rough else STEPS
        seconds = np.min([list(map(cpu_seconds, pieces)) for _ in range(steps)], axis=0).tolist()
        per_image = (value / len(images) for value in (*seconds[:2], sum(saved.values())))
        return Step(*per_image, update=seconds[2])  # type: ignore[misc]

    def _epoch_length(self, phase: Phase) -> int:
        labels = (np.arange(self.sizes.train) < self.sizes.scarce).astype(int)
        sampling = "oversample" if phase.sampling == "gan" else phase.sampling
        return len(resample(np.arange(len(labels)), labels, LoaderOptions(sampling=sampling)))

    def _augmenting(self) -> float:
        view, seeds = self.data.view, range(8)
        image, mask = (np.zeros(shape, np.uint8) for shape in (view.shape, view.mask_shape))
        augment = partial(self.data.augmentation, image, mask)
        return cpu_seconds(lambda: list(map(augment, seeds))) / len(seeds)


def _weight_bytes(network: nn.Module) -> tuple[int, int]:
    """Of all weights, and of those that train."""
    weights = list(network.parameters())
    return sum(w.nbytes for w in weights), sum(w.nbytes for w in weights if w.requires_grad)
