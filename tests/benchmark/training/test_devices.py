"""Hardware and systems that cannot be used, and Slurm's variables around a job."""

import pytest
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment

from benchmark.cli import main
from benchmark.config.compose import compose
from benchmark.training.devices import accelerator_for, has_kernels
from benchmark.training.parser import RecipeCLI
from datamodules.utils import hardware

BUILD = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "compute_100"]


def test_a_card_needs_kernels_of_its_generation_or_ptx_of_an_earlier_one():
    cards = {6.0: False, 7.0: False, 7.5: True, 8.9: True, 9.0: True, 9.1: False, 12.0: True}
    assert {card: has_kernels(card, BUILD) for card in cards} == cards
    assert not has_kernels(12.0, BUILD[:-1])


@pytest.mark.usefixtures("tiny")
@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("has_driver", "message"),
    [(True, "no kernels for the Tesla V100"), (False, "cannot use the Tesla V100")],
)
def test_a_card_that_torch_cannot_use_stops_a_sweep_before_any_job(
    cases, tmp_path, monkeypatch, capsys, has_driver, message, dry_run
):
    monkeypatch.setattr(hardware, "gpus", lambda: [hardware.Gpu("0", "", "Tesla V100", 7.0, 0)])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_driver)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: BUILD)
    sweep = ["bench", "--recipes=lesion_size", f"--data={cases}", f"--out={tmp_path}", *dry_run]
    assert main(sweep) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.rglob("config.yaml"))
    assert main([*sweep, "--set=trainer.accelerator=cpu"]) == 0


def test_apples_mps_is_neither_picked_nor_accepted(cases, monkeypatch, capsys):
    monkeypatch.setattr(hardware, "gpus", tuple)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert accelerator_for("auto") == "cpu"
    assert (
        main(["fit", "--config=lesion_size", f"--data.source={cases}", "--trainer.accelerator=mps"])
        == 2
    )
    assert "Use auto, cpu or cuda" in capsys.readouterr().err


def test_windows_is_refused_with_the_remedy(monkeypatch, capsys):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert main(["bench"]) == 2
    assert "WSL" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("tasks", "started", "devices", "kind"),
    [
        (4, "", 1, LightningEnvironment),
        (1, "1", 2, LightningEnvironment),
        (2, "2", 2, SLURMEnvironment),
    ],
)
def test_slurm_provides_the_processes_only_where_srun_started_one_per_device(
    monkeypatch, tasks, started, devices, kind
):
    variables = {"NTASKS": tasks, "NTASKS_PER_NODE": tasks, "STEP_NUM_TASKS": started}
    for name, value in (
        variables | {"JOB_NAME": "mine", "PROCID": 0, "NODEID": 0, "LOCALID": 0}
    ).items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    config = compose("lesion_size", "lidc_sim", "quick", settings={"trainer.devices": devices})
    connector = RecipeCLI([config]).build_trainer()._accelerator_connector
    assert type(connector.cluster_environment) is kind
