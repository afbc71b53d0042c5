import numpy as np
import pytest
import torch

from datamodules.utils.errors import InputError
from models.bt_ll import figures
from models.bt_ll.filters import Compensator
from models.bt_ll.network import LagLead, LagLeadNetwork
from models.components.backbone import Backbone
from models.components.cost import complexity
from tests.reference.bt_ll import LiteralLagLead

# Table 3: b0, b1, a0, a1 and, for the lag branch, the pole.
LAG = {
    0.1: (1.04, 0.96, 1.20, 0.80, -0.6667),
    0.2: (1.08, 0.92, 1.40, 0.60, -0.4286),
    0.3: (1.12, 0.88, 1.60, 0.40, -0.2500),
}
EDGE = {
    0.1: (1.20, 0.80, 2.00, 0.00),
    0.2: (1.40, 0.60, 3.00, -1.00),
    0.3: (1.60, 0.40, 4.00, -2.00),
}
# Table 10's parameters and Table 9's GFLOPs.
COST = {
    (): (11_236_400, 4.004),
    (1,): (11_240_080, 4.046),
    (2,): (11_244_224, 4.027),
    (3,): (11_294_472, 4.046),
    (4,): (18_343_472, 5.426),
    (1, 2): (11_247_904, 4.069),
    (2, 3): (11_302_296, 4.069),
    (1, 2, 3): (11_305_976, 4.111),
    (1, 2, 3, 4): (18_413_048, 5.533),
}


def network(stages, placement="taps", backbone="efficientnet_b3"):
    return LagLeadNetwork(Backbone(backbone, False), list(stages), placement, Compensator(), 0.3)


@pytest.mark.parametrize("t1", LAG)
@pytest.mark.parametrize("t2", EDGE)
def test_coefficients_are_table_3(t1, t2):
    settings = Compensator(t1=t1, t2=t2)
    assert (*settings.lag.b, *settings.lag.a, settings.lag.pole) == pytest.approx(LAG[t1], abs=5e-5)
    assert (*settings.lead.b, *settings.lead.a) == pytest.approx(EDGE[t2])


@pytest.mark.parametrize(("t1", "t2"), [(0.2, 0.1), (0.1, 0.3), (0.3, 0.2)])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_values_and_gradients_are_those_of_the_literal_equations(t1, t2, layout):
    torch.manual_seed(0)
    fast, literal = LagLead(5, Compensator(t1=t1, t2=t2)), LiteralLagLead(5, t1, t2)
    literal.load_state_dict(fast.state_dict())
    features = torch.randn(3, 5, 9, 13).contiguous(memory_format=layout).requires_grad_()
    probe = torch.randn(3, 5, 9, 13)

    def value_and_gradients(module):
        value = module(features)
        return value, torch.autograd.grad((value * probe).sum(), [features, *module.parameters()])

    torch.testing.assert_close(
        value_and_gradients(fast), value_and_gradients(literal), atol=5e-5, rtol=1e-4
    )


@pytest.mark.parametrize("stages", COST)
def test_parameters_and_gflops_are_tables_9_and_10(stages):
    measured = complexity(network(stages), 300)
    assert measured["parameters_keras"] == pytest.approx(COST[stages][0], rel=0.002)
    # torch leaves out BatchNorm and SiLU, and counts each recurrence as a dense matrix.
    assert measured["gflops"] == pytest.approx(COST[stages][1], abs=0.15)


def test_block_placement_adds_67_million_parameters_between_depthwise_and_se():
    inside, without = network([1, 2, 3, 4], "blocks"), network([])
    added = complexity(inside, 64)["parameters"] - complexity(without, 64)["parameters"]
    assert added == pytest.approx(67e6, rel=0.01)

    stages, order = network([2], "blocks", "efficientnet_b0").backbone.net.blocks, []
    assert [index for index, stage in enumerate(stages) if isinstance(stage[0].aa, LagLead)] == [2]
    block = stages[2][0]
    for name in ("se", "aa", "conv_dw"):
        getattr(block, name).register_forward_hook(lambda *_, name=name: order.append(name))
    block(torch.rand(2, block.conv_pw.in_channels, 4, 4))
    assert order == ["conv_dw", "aa", "se"]


@pytest.mark.parametrize(
    ("branches", "matters", "idle"), [("lag", "t1", "t2"), ("lead", "t2", "t1")]
)
def test_a_single_branch_follows_its_own_time_constant_only(branches, matters, idle):
    features = torch.randn(2, 4, 8, 8)

    def output(**settings):
        torch.manual_seed(0)
        return LagLead(4, Compensator(branches=branches, **settings))(features)

    assert torch.equal(output(), output(**{idle: 0.3}))
    assert not torch.allclose(output(), output(**{matters: 0.3}), atol=1e-3)


@pytest.mark.parametrize("spatial_filters", [True, False])
@pytest.mark.parametrize("branch", ["lag", "lead"])
def test_the_deployed_response_is_what_the_module_does_to_a_wave(branch, spatial_filters):
    settings = Compensator(t2=0.2, spatial_filters=spatial_filters)
    down, across = np.array([0.7]), np.array([2.1])
    rows, columns = np.mgrid[-30:31, -30:31]
    wave = torch.tensor(np.cos(down * rows + across * columns)).float()[None, None]
    module = LagLead(1, settings)
    output = module.lag(wave) if branch == "lag" else wave + module.lead(wave)
    predicted = figures.deployed(settings, branch, down, across)
    assert output[0, 0, 30, 30].item() == pytest.approx(predicted[0], abs=1e-5)


def test_without_spatial_filters_the_edge_branch_passes_a_flat_map():
    flat = torch.ones(1, 1, 21, 21)
    assert LagLead(1, Compensator()).lead(flat)[0, 0, 10, 10].item() == pytest.approx(0, abs=1e-6)
    unfiltered = LagLead(1, Compensator(spatial_filters=False))
    assert unfiltered.lead(flat)[0, 0, 10, 10].item() == pytest.approx(1)


def test_responses_are_drawn_for_the_branches_in_use(tmp_path):
    drawn = figures.draw_responses(Compensator(branches="lag"), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [
        "Frequency_response_of_the_lag_branch.png"
    ]
    assert drawn[0].stat().st_size > 10_000


def test_tustin_meets_the_prototype_on_the_warped_grid():
    omega, section = np.linspace(0, 3, 20), Compensator().lag
    np.testing.assert_allclose(figures.tustin(section, omega), figures.prototype(section, omega))


@pytest.mark.parametrize("settings", [{"t1": 0.0}, {"t2": -0.05}, {"t1": -0.5}])
def test_an_unstable_pole_is_refused(settings):
    with pytest.raises(InputError, match="unstable"):
        Compensator(**settings)
