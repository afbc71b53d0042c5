import numpy as np
import pandas as pd
import pytest
import torch
from scipy.linalg import sqrtm
from timm.layers import SEModule
from torch import nn

from models.components.backbone import Backbone
from models.se_hybrid.gran import Generator, frechet_distance
from models.se_hybrid.network import HybridNetwork, Refinement, SmallCnn
from tests import tiny as runs

NO_GAN = ["--model.transfer.sampling=oversample", "--model.phase.sampling=oversample"]


def hybrid(backbone="test_efficientnet", **switches):
    settings = {"se": True, "residual": True, "batch_norm": True, "dropout": 0.4} | switches
    return HybridNetwork(Backbone(backbone, False), **settings)


def added(network, kind):
    return sum(isinstance(x, kind) for x in [*network.refine.modules(), *network.head.modules()])


def test_sizes_are_table_6():
    for network, millions in ((hybrid("efficientnet_b3"), 14.3), (SmallCnn(0.4), 4.5)):
        count = sum(weight.numel() for weight in network.parameters())
        assert count / 1e6 == pytest.approx(millions, rel=0.01)


def test_each_switch_removes_its_layers_and_no_others():
    kinds = {"se": SEModule, "residual": Refinement, "batch_norm": nn.modules.batchnorm._BatchNorm}
    for switch in kinds:
        present = {name: added(hybrid(**{switch: False}), kind) > 0 for name, kind in kinds.items()}
        assert present == {name: name != switch for name in kinds}


@pytest.mark.parametrize(("dropout", "repeats"), [(0.4, False), (0.0, True)])
def test_dropout_switches_off(dropout, repeats):
    head, features = hybrid(dropout=dropout).head, torch.randn(4, 256)
    nn.init.normal_(head[-1].weight)
    assert torch.equal(head(features), head(features)) == repeats


@pytest.mark.parametrize("side", [32, 75, 300])
def test_the_generator_gets_noise_and_no_fine_detail_to_copy(side):
    torch.manual_seed(0)
    generator = Generator(4).eval()
    nn.init.normal_(generator.to_grey.weight)
    flat = torch.full((1, 1, side, side), 0.5)
    speckle = 0.2 * (-1.0) ** (torch.arange(side)[:, None] + torch.arange(side))

    def sample(image, seed):
        torch.manual_seed(seed)
        return generator(image)

    assert sample(flat, 0).shape == flat.shape
    by_detail = (sample(flat, 0) - sample(flat + speckle, 0)).abs().mean()
    by_noise = (sample(flat, 0) - sample(flat, 1)).abs().mean()
    assert by_noise > 20 * by_detail


def test_fid_is_the_textbook_formula():
    one, other = torch.randn(50, 6).double(), 2 * torch.randn(40, 6).double() + 1
    a, b = np.cov(one.T), np.cov(other.T)
    shift = (one.mean(0) - other.mean(0)).square().sum().item()
    assert frechet_distance(one, other) == pytest.approx(shift + np.trace(a + b - 2 * sqrtm(a @ b)))


def test_one_gan_balances_the_training_part_for_every_row(tiny, cases, tmp_path, capsys):
    run = runs.fit("se_hybrid", cases, tmp_path, "--seed_everything=12")
    assert "G-RAN, epoch 1/1" in capsys.readouterr().out
    split = pd.read_csv(run.folder / "split.csv")
    benign, malignant = split[split.part == "train"].label.value_counts().sort_index()
    assert run.measurements()["synthetic_images"] == benign - malignant > 0
    assert run.measurements()["fid"] > 0
    assert (run.folder / "pictures" / "gan_samples.png").is_file()
    assert set(runs.logits(run).index) == set(split[split.part == "test"].id)

    ablation = ["--model.se=false", "--data.augment=[]", "--data.batch_size=8"]
    other = runs.fit("se_hybrid", cases, tmp_path, "--seed_everything=12", *ablation)
    assert "G-RAN" not in capsys.readouterr().out
    assert other.measurements()["fid"] == run.measurements()["fid"]
    assert "fid" not in runs.fit("se_hybrid", cases, tmp_path, *NO_GAN).measurements()


def test_only_the_top_of_the_backbone_moves(tiny, cases, tmp_path):
    last_epoch = '--model.phase={"patience": null, "select": "last"}'
    trained = runs.weights(runs.fit("se_hybrid", cases, tmp_path, *NO_GAN, last_epoch))
    start = Backbone("efficientnet_b3.ra2_in1k", True)
    start.load_pretrained()
    moved = {
        name.rsplit(".", 1)[0][:8]
        for name, value in start.net.state_dict().items()
        if not torch.equal(value, trained[f"network.backbone.net.{name}"])
    }
    assert moved == {"conv_hea", "bn2", f"blocks.{len(start.net.blocks) - 1}"}


def test_a_second_phase_that_does_worse_gives_way_to_the_first(tiny, cases, tmp_path):
    harmful = ["--model.phase.learning_rate=0.5", "--model.phase.select=val_loss"]
    harmful += ["--model.phase.class_weights=none", "--model.phase.sampling=0.01"]
    run = runs.fit("se_hybrid", cases, tmp_path, *NO_GAN, *harmful)
    first, second = pd.read_csv(run.folder / "curves.csv").val_loss
    saved = pd.read_csv(run.folder / "predictions.csv").query("part == 'val'")
    assert second > first
    assert np.logaddexp(0, (1 - 2 * saved.label) * saved.logit).mean() == pytest.approx(first, 1e-4)


def test_removing_batch_norm_changes_no_initial_weight():
    def dense(**switches):
        torch.manual_seed(0)
        return hybrid(residual=False, **switches).head[0].weight

    assert torch.equal(dense(batch_norm=False), dense())
    assert torch.equal(dense(dense_scale=0.1), 0.1 * dense())
