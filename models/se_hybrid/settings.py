"""G-RAN's settings, kept apart from the GAN so that a run that reuses one does not import MONAI."""

from dataclasses import dataclass

from datamodules.utils.errors import InputError


@dataclass(frozen=True)
class Gan:
    """How G-RAN is built and trained.

    Args:
        epochs: Passes over the training part's smaller class.
        learning_rate: Adam's rate, for both networks.
        beta1: Adam's first momentum.
        batch_size: Images per step.
        width: The channels of both networks' first layers.
        perceptual_weight: The weight of the perceptual loss beside the adversarial one.
        feature_network: The timm network behind the perceptual loss and FID.
        pretrained: Give that network its ImageNet weights.
    """

    epochs: int = 150
    learning_rate: float = 2e-4
    beta1: float = 0.5
    batch_size: int = 4
    width: int = 16
    perceptual_weight: float = 1.0
    feature_network: str = "resnet18.a1_in1k"
    pretrained: bool = True

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch_size, self.width) < 1:
            raise InputError("model.gan needs epochs, batch_size and width of 1 or more.")
