import json

import pytest
import torch
from torch import nn

from benchmark.cli import main
from models.components.heat_maps import heat_maps, share_in_lesion
from models.plain import PlainNetwork
from tests import tiny as runs


def brightness_detector():
    """Its logit is the mean brightness, so a lone bright square is all the evidence there is."""
    network = nn.Sequential(
        nn.Conv2d(1, 1, 4, stride=4, bias=False),
        nn.ReLU(inplace=True),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(0),
    )
    nn.init.ones_(network[0].weight)
    return network


def test_heat_is_highest_on_the_lesion_where_it_must_be():
    masks = torch.zeros(2, 32, 32)
    masks[0, 4:12, 20:28] = masks[1, 20:28, 8:16] = 1
    maps = heat_maps(brightness_detector(), masks[:, None], torch.tensor([True, True]))
    for heat in maps.values():
        assert masks.flatten(1).gather(1, heat.flatten(1).argmax(1, keepdim=True)).all()
        assert (share_in_lesion(heat, masks) > 0.7).all()
    against = heat_maps(brightness_detector(), masks[:, None], torch.tensor([False, False]))
    assert share_in_lesion(against["Grad-CAM"], masks).tolist() == [0, 0]
    assert share_in_lesion(0 * masks, masks).isnan().all()


def test_a_positive_call_with_a_negative_logit_still_has_heat_on_its_lesion():
    network = nn.Sequential(nn.Conv2d(1, 1, 4, stride=4), nn.AdaptiveAvgPool2d(1), nn.Flatten(0))
    nn.init.constant_(network[0].weight, 1 / 16)
    nn.init.constant_(network[0].bias, -2)
    mask = torch.zeros(1, 32, 32)
    mask[0, 4:12, 20:28] = 1
    heat = heat_maps(network, mask[:, None], torch.tensor([True]))["Grad-CAM"]
    assert share_in_lesion(heat, mask) > 0.7


@pytest.mark.parametrize("backbone", ["test_resnet", "test_vit", "test_convnext"])
def test_any_kind_of_timm_network_gives_a_map_that_varies(backbone):
    torch.manual_seed(0)
    network = PlainNetwork(backbone, False)
    nn.init.normal_(network.logit.weight)
    images = torch.rand(1, 1, 96, 96).repeat(2, 1, 1, 1)
    heat = heat_maps(network, images, torch.tensor([True, False]))["Grad-CAM"]
    assert heat.shape == (2, 96, 96)
    assert heat.sum(0).std() > 0


@pytest.mark.parametrize("recipe", ["rnnet_mst", "bt_ll", "clahe_resnet50"])
def test_explain_draws_a_sheet_and_reports_shares(tiny, cases, tmp_path, capsys, recipe):
    run = runs.fit(recipe, cases, tmp_path, "--data.split.folds=5", "--data.split.fold=3")
    assert main(["explain", str(run.folder)]) == 0
    printed = capsys.readouterr().out
    assert ("Attention" in printed) == (recipe == "rnnet_mst")
    assert (run.folder / "pictures" / "heat_maps.png").is_file()
    found = json.loads((run.folder / "measurements.json").read_text())
    assert f"Uniform map  {found['heat_in_lesion_uniform']:.3f}" in printed
    assert 0 < found["heat_in_lesion"] < 1
    assert ("heat_in_lesion_attention" in found) == (recipe == "rnnet_mst")
    assert found["parameters"] > 0
    run.verify()


def test_explain_refuses_what_has_no_network(tiny, cases, tmp_path, capsys):
    assert main(["explain", str(runs.fit("lesion_size", cases, tmp_path).folder)]) == 2
    assert "has no network" in capsys.readouterr().err
    assert main(["explain", str(cases.parent)]) == 2
    assert "not a finished run" in capsys.readouterr().err
