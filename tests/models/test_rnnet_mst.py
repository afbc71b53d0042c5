import numpy as np
import pytest
import torch
from torch import nn

from models.classifier import balanced_weights, weighted_cross_entropy
from models.components.backbone import Backbone
from models.components.heads import Logit
from models.plain import PlainNetwork
from models.rnnet_mst.network import MultiScaleNetwork, ScaleBlock
from tests import tiny as runs


def network(stages=(1, 2, 3, 4), attention=True):
    return MultiScaleNetwork(Backbone("test_resnet", False), list(stages), attention, 8, 2.0)


def test_it_starts_with_the_logits_of_the_baseline():
    baseline, proposed = PlainNetwork("test_resnet", False, outputs=2).eval(), network().eval()
    nn.init.normal_(baseline.logit.weight)
    proposed.start_from(baseline.state_dict())
    images = torch.rand(3, 1, 64, 64)
    assert baseline(images).std() > 0
    torch.testing.assert_close(proposed(images), baseline(images))


@pytest.mark.parametrize(("side", "tokens"), [(56, 196), (14, 196), (7, 49)])
def test_attention_sees_at_most_14_by_14_and_links_far_corners(side, tokens):
    block, seen = ScaleBlock(16, 8, 2.0), []
    nn.init.normal_(block.mlp.fc2.weight)
    block.attention.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0].shape[1]))
    features = torch.randn(1, 16, side, side, requires_grad=True)
    block(features)[..., 0, 0].sum().backward()
    assert seen == [tokens]
    assert features.grad[..., -1, -1].abs().sum() > 0


def test_blocks_and_attention_switch_off():
    assert [isinstance(b, ScaleBlock) for b in network([2, 4]).blocks] == [False, True, False, True]
    bare = network([], attention=False)
    trained = {name for name, weight in bare.named_parameters() if weight.requires_grad}
    assert trained == {"logit.weight", "logit.bias"}
    assert network([]).attention.convolution.weight.requires_grad


def test_class_weights_are_the_printed_ones():
    labels = np.repeat([0, 1], [2622, 1034])
    assert balanced_weights(labels) == pytest.approx([0.6971, 1.7684], abs=6e-4)


def test_the_loss_is_eq_4_and_two_outputs_give_softmax_cross_entropy():
    logit, label = torch.tensor([2.0, -1.0, 0.5]), torch.tensor([1, 1, 0])
    target, p = nn.functional.one_hot(label).float(), logit.sigmoid()
    literal = -(3.0 * label * p.log() + 0.5 * (1 - label) * (1 - p).log()).mean()
    weighted = weighted_cross_entropy(logit, target, torch.tensor([0.5, 3.0]))
    torch.testing.assert_close(weighted, literal)

    head, features = Logit(4, outputs=2), torch.randn(3, 4)
    nn.init.normal_(head.weight)
    softmax = nn.functional.cross_entropy(features @ head.weight.T, label)
    torch.testing.assert_close(
        weighted_cross_entropy(head(features), target, torch.ones(2)), softmax
    )


def test_the_baseline_trains_once_and_stays_frozen(tiny, cases, tmp_path, capsys):
    options = "--seed_everything=11", "--budget.epochs=2"
    baseline = runs.weights(runs.fit("resnet50", cases, tmp_path, *options))
    assert "tuned ResNet, epoch 2/2" in capsys.readouterr().out
    proposed = runs.weights(runs.fit("rnnet_mst", cases, tmp_path, *options))
    printed = capsys.readouterr().out
    assert "tuned ResNet" not in printed
    assert "training, epoch 2/2" in printed
    backbone = [name for name in baseline if ".backbone." in name]
    assert any("running_mean" in name for name in backbone)
    assert all(torch.equal(baseline[name], proposed[name]) for name in backbone)
    assert proposed["network.blocks.0.mlp.fc2.weight"].any()
