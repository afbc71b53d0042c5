"""What the hybrid fits before its last phase."""

from dataclasses import asdict

import torch
from torch import Tensor, nn

from datamodules.utils.keys import content_key
from models.components.stopwatch import Stopwatch
from models.se_hybrid.module import SeHybrid
from models.se_hybrid.settings import Gan
from models.workload import Work

IMPORTING_MONAI = 2.0


class _GanPasses(nn.Module):
    """The passes through G-RAN's three networks that one of its steps makes."""

    def __init__(self, settings: Gan) -> None:
        from models.se_hybrid.gran import GRan

        super().__init__()
        self.gan = GRan(settings, torch.empty(0), torch.empty(0))

    def forward(self, real: Tensor) -> Tensor:
        fake = self.gan.generator(real)
        verdicts = [self.gan._adversarial(images, True) for images in (real, fake.detach(), fake)]
        layers = [*self.gan._layers(fake), *self.gan._layers(real)]
        return torch.stack([one.float().std() for one in layers] + verdicts)


def further_work(model: SeHybrid, watch: Stopwatch) -> list[Work]:
    work, sizes = [watch.phase(model.network, model.transfer)], watch.sizes
    if model.gan and 2 * sizes.scarce != sizes.train:
        step = watch.step(_GanPasses(model.gan), model.gan.batch_size)
        training = model.gan.epochs * sizes.scarce * (step.forward + step.backward)
        seconds = IMPORTING_MONAI + training + sizes.train * step.forward
        work.append(Work(seconds, key=content_key(asdict(model.gan))))
    return work
