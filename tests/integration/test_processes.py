"""Real processes: the installed commands, failing jobs, kills, rivals and DDP."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest

from benchmark.runs import store
from datamodules.utils import hardware
from tests import tiny as runs
from tests.integration.project import BIN, finish, is_alive, start, unbroken, wait_for

side_by_side = pytest.mark.skipif(hardware.cores() < 2, reason="needs two cores")


def test_failed_jobs_leave_the_others_whole_and_two_sweeps_repeat_nothing(cases, project):
    sweeps = [start(cases, "--recipes", "nan.yaml", "sound.yaml", "killed.yaml") for _ in range(2)]
    for sweep in sweeps:
        printed = " ".join(finish(sweep, status=1).split())
        assert "no longer a number" in printed
        assert "running out of memory" in printed
    (run,) = store.find_runs(project / "results")
    assert (run.folder / "log.txt").read_text().count("epoch 1/4") == 1
    results = pd.read_csv(project / "results" / "results.csv").dropna(subset="value")
    assert set(results.recipe) == {"sound"}
    assert runs.logits(run).equals(unbroken(cases, project))


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_sweep_leaves_no_process_and_goes_on(cases, project, blow, status):
    (hold := project / "models" / "hold").touch()
    sweep = start(cases, "--recipes", "sound.yaml")
    wait_for(hold.read_text)
    sweep.send_signal(blow)
    finish(sweep, status)
    wait_for(lambda: not is_alive(hold.read_text()))
    assert not store.find_runs(project / "results")
    hold.unlink()
    finish(start(cases, "--recipes", "sound.yaml"))
    (run,) = store.find_runs(project / "results")
    assert (run.folder / "log.txt").read_text().count("epoch 2/4") == 1
    assert runs.logits(run).equals(unbroken(cases, project))


def test_ddp_gives_one_prediction_a_case_and_runs_steps_once(cases, tmp_path):
    options = "--model.backbone=test_resnet --model.pretrained=false --trainer.devices=2"
    split = "--data.split.test=0.19 --data.batch_size=4"
    command = [BIN / "lightning", "fit", "--config=recipes/rnnet_mst.yaml", "--config", runs.BUDGET]
    command += [f"--data.source={cases}", *options.split(), *split.split()]
    printed = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert printed.count("tuned ResNet, epoch") == 1
    (run,) = store.find_runs(tmp_path / "results")
    tested = pd.read_csv(run.folder / store.SPLIT).query("part == 'test'").id
    assert len(tested) % 2 == 1
    assert sorted(runs.logits(run).index) == sorted(tested)


@side_by_side
def test_a_job_that_is_crowded_out_of_memory_runs_again_alone(cases, project):
    assert "[2/2] cases crowded" in finish(start(cases, "--recipes", "crowded.yaml", "sound.yaml"))
    crowded, sound = store.find_runs(project / "results")
    assert "out of memory" in (crowded.folder / "log.txt").read_text()
    assert runs.logits(crowded).equals(runs.logits(sound))


@side_by_side
def test_jobs_run_side_by_side_and_each_is_the_run_that_fit_gives(cases, project, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    finish(start(cases, "--recipes", "meets.yaml", "--seeds=2"))  # neither ends without the other
    fit = [BIN / "lightning", "fit", "--config=meets.yaml", f"--data.source={cases}", "--out=alone"]
    subprocess.run(fit, check=True, capture_output=True)
    (alone,) = store.find_runs(project / "alone")
    beside = store.Run.open(project / "results" / alone.folder.relative_to(project / "alone"))
    assert runs.equal(runs.weights(beside), runs.weights(alone))


@pytest.mark.parametrize("delay", [0.3, 1.0])
def test_ctrl_c_while_a_sweep_starts_gives_no_traceback(cases, project, delay):
    sweep = start(cases, "--recipes", "sound.yaml")
    wait_for(lambda: handles_ctrl_c(sweep.pid))
    time.sleep(delay)
    os.killpg(sweep.pid, signal.SIGINT)  # as a terminal does
    printed = finish(sweep, status=130)
    assert "Traceback" not in printed
    assert printed.endswith("Stopped. Run the same command to resume.\n")


def handles_ctrl_c(pid):
    """By the time that it loads PyYAML's extension, the command's own code has begun."""
    return "yaml" in Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM])
def test_a_fit_that_is_stopped_does_not_pass_for_a_success(cases, project, blow):
    (hold := project / "models" / "hold").touch()
    command = [BIN / "lightning", "fit", "--config=sound.yaml", f"--data.source={cases}"]
    fit = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    wait_for(hold.read_text)
    fit.send_signal(blow)
    hold.unlink()
    assert "Traceback" not in finish(fit, status=128 + blow)
    assert not store.find_runs(project / "results")
