"""The LightningModule of the `se_hybrid` recipe and of its tables' baselines."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from torch import nn

from datamodules.module import NoduleData
from models.backbone import Backbone
from models.classifier import Classifier, train_as_step
from models.phase import Phase
from models.plain import PlainNetwork
from models.se_hybrid.balancing import synthesise
from models.se_hybrid.network import HybridNetwork, SmallCnn
from models.se_hybrid.settings import Gan
from models.sheet import save_sheet
from models.steps import Fitted, Steps
from models.weights import weights_file


class _GanFed(Classifier, replayable=True):
    makes_synthetic_images = True


class SeHybrid(_GanFed, replayable=True):
    """A head trained on a frozen backbone, then tuned with the backbone's top (Sec. 2.4).

    Args:
        backbone: A timm name with its weights' tag.
        pretrained: Start from ImageNet weights. Without them no layer is frozen.
        architecture: The hybrid, the backbone under one linear layer, or a small CNN.
        se: Add squeeze-and-excitation blocks.
        residual: Add residual refinement modules.
        batch_norm: Use BatchNorm in the added layers. The backbone keeps its own.
        dropout: The dropout rate before the last layer.
        gan: G-RAN, which is trained when a phase's sampling is gan.
        transfer: The first phase.
        phase: The second phase.
    """

    def __init__(
        self,
        backbone: str,
        pretrained: bool = True,
        architecture: Literal["hybrid", "plain", "small_cnn"] = "hybrid",
        se: bool = True,
        residual: bool = True,
        batch_norm: bool = True,
        dropout: float = 0.4,
        gan: Gan = Gan(),
        transfer: Phase = Phase(),
        phase: Phase = Phase(),
    ) -> None:
        self.design = backbone, pretrained, architecture, se, residual, batch_norm, dropout
        super().__init__(_network(*self.design), phase)
        self.transfer = transfer
        self.gan = gan if "gan" in (transfer.sampling, phase.sampling) else None
        self.generated: Fitted = {}

    def check(self, data: NoduleData) -> None:
        super().check(data)
        if self.gan and self.gan.pretrained:
            weights_file(self.gan.feature_network)

    def fit_steps(self, steps: Steps) -> None:
        labels = steps.data.labels[steps.data.parts.train]
        if self.gan and 2 * labels.sum() != len(labels):
            self.generated = synthesise(steps, self.gan)
            self.synthetic = self.generated["images"].numpy()

        def build() -> Classifier:
            classifier = _GanFed(_network(*self.design), self.transfer)
            classifier.synthetic = self.synthetic
            return classifier

        settings = self.design, self.gan and asdict(self.gan), steps.data.budget.gan_epochs
        self.network.load_state_dict(
            train_as_step(steps, "transfer", settings, build, self.transfer)
        )

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        figures = super().measurements(data)
        if self.generated:
            figures |= {"fid": self.generated["fid"], "synthetic_images": len(self.synthetic)}
        return figures

    def notes(self) -> list[str]:
        if not self.gan:
            return []
        if not self.generated:
            return ["The training part is balanced already, so G-RAN was not trained."]
        return [f"FID uses {self.gan.feature_network}: it is not comparable with published values."]

    def draw(self, data: NoduleData, folder: Path) -> None:
        if self.generated:
            first, second = self.generated["samples"]
            rows = {"real": self.generated["sources"], "sample": first, "another": second}
            sheet = {label: list(images.numpy()) for label, images in rows.items()}
            save_sheet(sheet, folder / "pictures" / "gan_samples.png")


def _network(
    backbone: str,
    pretrained: bool,
    architecture: str,
    se: bool,
    residual: bool,
    batch_norm: bool,
    dropout: float,
) -> nn.Module:
    if architecture == "small_cnn":
        return SmallCnn(dropout)
    if architecture == "plain":
        return PlainNetwork(backbone, pretrained, dropout)
    return HybridNetwork(Backbone(backbone, pretrained), se, residual, batch_norm, dropout)
