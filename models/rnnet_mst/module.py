"""The LightningModules of the `rnnet_mst` recipe and of its baseline, `resnet50`."""

from functools import partial

from models.classifier import Classifier, train_as_stage
from models.components.backbone import Backbone, BackboneStage
from models.plain import PlainNetwork
from models.rnnet_mst.network import MultiScaleNetwork
from models.training.phase import Phase
from models.training.stages import Stages

TUNED_RESNET = "tuned ResNet"


class TunedResNet(Classifier, cuda_graph_safe=True):
    """A tuned ResNet (Sec. 2.3). It is RNNet-MST's first stage, so the two train it once.

    Args:
        backbone: A timm ResNet with its weights' tag.
        pretrained: Start from ImageNet weights.
        tuning: How it trains.
    """

    phase_name = TUNED_RESNET
    layouts = ("grey", "colour")

    def __init__(self, backbone: str, pretrained: bool = True, tuning: Phase = Phase()) -> None:
        super().__init__(PlainNetwork(backbone, pretrained, outputs=2), tuning)
        self.shared_network = backbone, pretrained


class RnnetMst(Classifier, cuda_graph_safe=True):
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
    layouts = ("grey", "colour")

    def __init__(
        self,
        backbone: str,
        stages: list[BackboneStage],
        pretrained: bool = True,
        attention: bool = True,
        heads: int = 8,
        mlp_ratio: float = 2.0,
        tuning: Phase = Phase(),
        phase: Phase = Phase(),
    ) -> None:
        trunk = Backbone(backbone, pretrained)
        super().__init__(MultiScaleNetwork(trunk, stages, attention, heads, mlp_ratio), phase)
        tuning.refuse_gan()
        self.resnet, self.tuning = (backbone, pretrained), tuning

    def fit_stages(self, stages: Stages) -> None:
        if not self.has_weights:
            build = partial(PlainNetwork, *self.resnet, outputs=2)
            tuned = train_as_stage(stages, TUNED_RESNET, self.resnet, build, self.tuning)
            self.network.start_from(tuned)
