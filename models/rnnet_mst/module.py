"""The LightningModules of the `rnnet_mst` recipe and of its baseline, `resnet50`."""

from torch import Tensor

from datamodules.budget import Budget
from models.backbone import Backbone
from models.classifier import Classifier, train_as_step
from models.phase import Phase
from models.plain import PlainNetwork
from models.rnnet_mst.network import MultiScaleNetwork, Stage
from models.steps import Steps


def _tuned_resnet(steps: Steps, backbone: str, pretrained: bool, phase: Phase) -> dict[str, Tensor]:
    def build() -> Classifier:
        return TunedResNet(backbone, pretrained, phase)

    return train_as_step(steps, "tuned ResNet", [backbone, pretrained], build, phase)


class TunedResNet(Classifier, replayable=True):
    """The baseline of Sec. 2.3. It is RNNet-MST's first step, so the two train it once.

    Args:
        backbone: A timm ResNet with its weights' tag.
        pretrained: Start from ImageNet weights.
        tuning: How it trains.
    """

    def __init__(self, backbone: str, pretrained: bool = True, tuning: Phase = Phase()) -> None:
        super().__init__(PlainNetwork(backbone, pretrained, outputs=2), tuning)
        self.start = backbone, pretrained, tuning

    def fit_steps(self, steps: Steps) -> None:
        self.network.load_state_dict(_tuned_resnet(steps, *self.start))

    def epochs(self, budget: Budget) -> int:
        return 0


class RnnetMst(Classifier, replayable=True):
    """Transformer blocks and a head, trained on the frozen baseline (Sec. 2.4 and 2.5).

    Args:
        backbone: A timm ResNet with its weights' tag.
        stages: The stages that are followed by a block.
        pretrained: Start from ImageNet weights.
        attention: Gate the last map by spatial attention.
        heads: Attention heads in a block.
        mlp_ratio: The width of a block's MLP over that of its stage.
        tuning: How the plain ResNet trains first.
        phase: How the blocks and the head train.
    """

    network: MultiScaleNetwork

    def __init__(
        self,
        backbone: str,
        stages: list[Stage],
        pretrained: bool = True,
        attention: bool = True,
        heads: int = 8,
        mlp_ratio: float = 2.0,
        tuning: Phase = Phase(),
        phase: Phase = Phase(),
    ) -> None:
        trunk = Backbone(backbone, pretrained)
        super().__init__(MultiScaleNetwork(trunk, stages, attention, heads, mlp_ratio), phase)
        self.start = backbone, pretrained, tuning

    def fit_steps(self, steps: Steps) -> None:
        self.network.start_from(_tuned_resnet(steps, *self.start))
