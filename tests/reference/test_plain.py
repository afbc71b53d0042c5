import pytest
import timm

from models.components.backbone import Backbone
from tests.reference.plain import Student


def trainable(network):
    return {name for name, weight in network.named_parameters() if weight.requires_grad}


@pytest.mark.parametrize("name", ["resnet18", "efficientnet_b0", "inception_v3"])
def test_the_speed_baseline_trains_the_layers_that_the_product_does(name):
    ours, stock = Backbone(name, False), timm.create_model(name, num_classes=1)
    head = {f"{stock.pretrained_cfg['classifier']}.{part}" for part in ("weight", "bias")}
    for unfrozen in (0, 1, 3):
        ours.train_top(unfrozen)
        Student(stock, stock, {"unfrozen": unfrozen}, tuned=False)
        assert trainable(stock) == trainable(ours.net) | head
