"""G-RAN (Sec. 2.2.4): a U-Net generator and a PatchGAN, trained on the smaller class."""

from typing import Any, cast

import torch
from monai.losses import PatchAdversarialLoss
from monai.networks.nets import PatchDiscriminator, UNet
from pytorch_lightning import Callback, LightningModule
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import Metric

from datamodules.dataset import Batch, LoaderOptions
from datamodules.utils.keys import derive_seed
from models.components.backbone import Backbone
from models.components.inputs import to_unit_range
from models.se_hybrid.settings import Gan
from models.training.callbacks import Curve, RecordCurve, SeedEpochs
from models.training.cuda_graphs import Captured, can_capture
from models.training.metrics import mean_metric

STATISTICS_WEIGHT = 4
LOSSES = ("generator_loss", "discriminator_loss")
FID_EVERY = 10
LAYOUT_STRIDE = 4
PADDED_TO = 8


class Generator(nn.Module):
    """Paints new texture, from noise, over a real image's coarse layout.

    Given the whole image, a U-Net under a perceptual loss would learn to copy it.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(4)]
        self.unet = UNet(2, 2, width, widths, strides=(2, 2, 2), num_res_units=1)
        self.to_grey = nn.Conv2d(width, 1, 3, padding=1)
        for weight in self.to_grey.parameters():
            nn.init.zeros_(weight)

    def forward(self, image: Tensor) -> Tensor:
        side = image.shape[-1]
        coarse = functional.adaptive_avg_pool2d(image, -(-side // LAYOUT_STRIDE))
        layout = functional.interpolate(coarse, side, mode="bicubic")
        inputs = torch.cat([2 * layout - 1, torch.randn_like(layout)], dim=1)
        margin = -side % PADDED_TO
        inputs = functional.pad(inputs, (0, margin, 0, margin), mode="reflect")
        return layout + self.to_grey(self.unet(inputs))[..., :side, :side].float()


def _perceptual_distance(made: Tensor, wanted: Tensor) -> Tensor:
    """Features place by place, which alone reward blur, and their statistics, which do not."""
    ours, theirs = (torch.stack(torch.std_mean(x.float(), dim=(2, 3))) for x in (made, wanted))
    return functional.l1_loss(made, wanted) + STATISTICS_WEIGHT * functional.l1_loss(ours, theirs)


def frechet_distance(one: Tensor, other: Tensor) -> float:
    """Through singular values, which is exact even with fewer images than features."""
    a, b = ((x.double() - x.double().mean(0)) / max(len(x) - 1, 1) ** 0.5 for x in (one, other))
    shift = (one.double().mean(0) - other.double().mean(0)).square().sum()
    return float(
        shift + a.square().sum() + b.square().sum() - 2 * torch.linalg.norm(a @ b.T, "nuc")
    )


class _AdversarialLoss(PatchAdversarialLoss):
    def get_target_tensor(self, input: Tensor, target_is_real: bool) -> Tensor:
        """MONAI's own copies it from the CPU, which a CUDA graph cannot capture."""
        return torch.full_like(input, self.real_label if target_is_real else self.fake_label)


class GRan(LightningModule):
    """`Stage.train` sets its seed, its name and the Trainer's `optimisation` settings."""

    seed: int
    optimisation: dict[str, Any]

    def __init__(self, settings: Gan, real: Tensor, sources: Tensor) -> None:
        """FID compares the uint8 images `real` with those generated from `sources`."""
        super().__init__()
        self.automatic_optimization = False
        self.settings, self.real, self.sources = settings, real, sources
        self.generator = Generator(settings.width)
        self.discriminator = PatchDiscriminator(2, settings.width, 1, num_layers_d=2)
        self.adversarial_loss = _AdversarialLoss(criterion="bce")
        self.judge = Backbone(settings.feature_network, settings.pretrained)
        self.judge.train_top(0)
        self.losses = nn.ModuleDict({name: mean_metric(distributed=False) for name in LOSSES})
        self.curve: Curve = []

    @property
    def loader_options(self) -> LoaderOptions:
        return LoaderOptions(derive_seed(self.seed, "G-RAN"), first_epoch=len(self.curve))

    @property
    def uses_graphs(self) -> bool:
        return can_capture(self.trainer) and self.optimisation["accumulate_grad_batches"] == 1

    def configure_callbacks(self) -> list[Callback]:
        return [SeedEpochs(), RecordCurve()]

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        rate, betas = self.settings.learning_rate, (self.settings.beta1, 0.999)
        networks = self.generator, self.discriminator
        can_fuse = not self.optimisation["gradient_clip_val"]
        options: dict[str, Any] = {"fused": can_fuse, "capturable": self.uses_graphs}
        return [torch.optim.Adam(n.parameters(), rate, betas, **options) for n in networks]

    def on_train_start(self) -> None:
        self.gan_step = Captured(self._gan_step) if self.uses_graphs else self._gan_step

    def teardown(self, stage: str) -> None:
        self.gan_step = self._gan_step  # frees the graphs

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        is_last = batch_idx + 1 == self.trainer.num_training_batches
        self.updates = (
            is_last or (batch_idx + 1) % self.optimisation["accumulate_grad_batches"] == 0
        )
        values = self.gan_step(to_unit_range(batch.image)).clone()
        for (name, metric), value in zip(self.losses.items(), values, strict=True):
            cast(Metric, metric).update(value)
            self.log(name, cast(Metric, metric), on_step=False, on_epoch=True, batch_size=1)
        epoch = self.current_epoch + 1
        if is_last and (epoch in (1, self.trainer.max_epochs) or epoch % FID_EVERY == 0):
            with torch.autocast(self.device.type, enabled=False):
                self.log("fid", self.fid(), on_step=False, on_epoch=True, batch_size=1)

    def _gan_step(self, real: Tensor) -> Tensor:
        """One step of each network. Returns their losses."""
        for_generator, for_discriminator = cast(list[Any], self.optimizers())
        fake = self.generator(real)

        critic_loss = (self._adversarial(real, True) + self._adversarial(fake.detach(), False)) / 2
        self._descend(for_discriminator, critic_loss)

        with self.toggled_optimizer(for_generator):
            perceptual = sum(
                _perceptual_distance(made, wanted)
                for made, wanted in zip(self._layers(fake), self._layers(real), strict=True)
            )
            loss = self._adversarial(fake, True) + self.settings.perceptual_weight * perceptual
            self._descend(for_generator, loss)
        return torch.stack([loss, critic_loss]).detach()

    def _adversarial(self, images: Tensor, as_real: bool) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):  # it may cache weights over a step
            logits = self.discriminator(2 * images - 1)[-1]
            return self.adversarial_loss(logits, as_real, for_discriminator=True)

    def _layers(self, images: Tensor) -> list[Tensor]:
        return self.judge.net.forward_intermediates(
            self.judge.normalise(images),
            indices=[0, 1, 2],
            stop_early=True,
            intermediates_only=True,
        )

    def _descend(self, optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
        self.manual_backward(loss / self.optimisation["accumulate_grad_batches"])
        if self.updates:
            optimizer.step()
            optimizer.zero_grad()

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if limit := self.optimisation["gradient_clip_val"]:
            self.clip_gradients(optimizer, limit, self.optimisation["gradient_clip_algorithm"])

    @torch.no_grad()
    def generate(self, sources: Tensor) -> Tensor:
        """One uint8 image for each uint8 source."""
        made = [
            self.generator(to_unit_range(part.to(self.device))) for part in self._split(sources)
        ]
        return (255 * torch.cat(made)).round().clamp(0, 255).byte().cpu()

    @torch.no_grad()
    def fid(self) -> float:
        """On `feature_network`'s features, so not comparable with published values."""

        def features(images: Tensor) -> Tensor:
            parts = (to_unit_range(part.to(self.device)) for part in self._split(images))
            return torch.cat([self.judge.pool(self.judge(part)) for part in parts]).cpu()

        return frechet_distance(features(self.generate(self.sources)), features(self.real))

    def _split(self, images: Tensor) -> tuple[Tensor, ...]:
        return images.split(self.settings.batch_size)
