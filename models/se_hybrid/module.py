"""The LightningModule of the `se_hybrid` recipe and of its tables' baselines."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Literal

from torch import nn

from datamodules.module import NoduleData
from datamodules.utils.image_sheet import Tile, save_sheet
from models.classifier import Classifier, train_as_stage
from models.components.backbone import Backbone
from models.components.weights import weights_file
from models.plain import PlainNetwork
from models.se_hybrid.balancing import synthesise
from models.se_hybrid.network import HybridNetwork, SmallCnn
from models.se_hybrid.settings import Gan
from models.training.callbacks import EarlierBest
from models.training.phase import Phase
from models.training.stages import Fitted, Stages


class SeHybrid(Classifier, cuda_graph_safe=True):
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
        phase: The second phase. If no epoch of it beats the first phase, that one's best is kept.
        dense_scale: A factor on the dense layer's initial weights. Small ones learn in fewer steps.
    """

    makes_extra_images = True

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
        dense_scale: float = 1.0,
    ) -> None:
        layers = se, residual, batch_norm, dropout, dense_scale
        self.design = backbone, pretrained, architecture, *layers
        super().__init__(_network(*self.design), phase)
        self.transfer = transfer
        self.gan = gan if "gan" in (transfer.sampling, phase.sampling) else None
        self.generated: Fitted = {}

    def check(self, data: NoduleData) -> None:
        super().check(data)
        if self.gan and self.gan.pretrained:
            weights_file(self.gan.feature_network)

    def fit_stages(self, stages: Stages) -> None:
        labels = stages.data.labels[stages.data.parts.train]
        self.generated, self.extra_images = {}, self.extra_images[:0]
        if self.gan and 2 * labels.sum() != len(labels):
            self.generated = synthesise(stages, self.gan)
            self.extra_images = self.generated["images"].numpy()
        self.earlier_best = None
        if not self.has_weights:
            settings = self.design, self.gan and asdict(self.gan), stages.max_epochs
            build = partial(_network, *self.design)
            weights = train_as_stage(
                stages, "transfer", settings, build, self.transfer, self.extra_images
            )
            self.network.load_state_dict(weights)
            if epochs := [row for row in stages.curve if self.transfer.select in row]:
                self.earlier_best = EarlierBest(min(epochs, key=self.transfer.cost), weights)

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        found = super().measurements(data)
        if self.generated:
            found |= {"fid": self.generated["fid"], "synthetic_images": len(self.extra_images)}
        return found

    def remarks(self) -> list[str]:
        if not (self.gan and self.generated):
            return []
        return [f"FID uses {self.gan.feature_network}: it is not comparable with published values."]

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.gan and not self.generated:
            notes.append("The training part is balanced already, so G-RAN was not trained.")
        return notes

    def draw(self, data: NoduleData, folder: Path) -> None:
        if self.generated:
            first, second = self.generated["samples"]
            rows = {"real": self.generated["sources"], "sample": first, "another": second}
            sheet = {label: list(map(Tile, images.numpy())) for label, images in rows.items()}
            save_sheet(sheet, folder / "pictures" / "gan_samples.png")


def _network(
    backbone: str,
    pretrained: bool,
    architecture: str,
    se: bool,
    residual: bool,
    batch_norm: bool,
    dropout: float,
    dense_scale: float,
) -> nn.Module:
    if architecture == "small_cnn":
        return SmallCnn(dropout)
    if architecture == "plain":
        return PlainNetwork(backbone, pretrained, dropout)
    return HybridNetwork(
        Backbone(backbone, pretrained), se, residual, batch_norm, dropout, dense_scale
    )
